"""A real Home Assistant with fake devices, a virtual clock and no network."""

# It must precede the packages that import voluptuous, which it replaces.
import homeassistant  # noqa: F401
