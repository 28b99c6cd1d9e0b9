"""Entities of Home Assistant's own platforms on top of fake devices, so that its services run unchanged."""

from typing import Any

from homeassistant.components.climate import ClimateEntity, ClimateEntityFeature, HVACMode
from homeassistant.components.cover import CoverEntity, CoverEntityFeature
from homeassistant.components.fan import FanEntity, FanEntityFeature
from homeassistant.components.light import ColorMode, LightEntity
from homeassistant.components.lock import LockEntity, LockEntityFeature
from homeassistant.components.switch import SwitchEntity
from homeassistant.helpers.entity import Entity

from .devices import Device


class AnyMode(list[Any]):
    """A list of supported modes that accepts every mode, since the real device's list is not in the files."""

    def __contains__(self, _: object) -> bool:
        return True


class FakeEntity(Entity):
    _attr_should_poll = False
    # The keys of the device's values that the platform itself turns into state and attributes.
    platform_keys: tuple[str, ...] = ()

    def __init__(self, device: Device) -> None:
        self.entity_id, self.device = device.entity_id, device
        device.write_state = self.async_write_ha_state

    def has_state(self, state: str) -> bool | None:
        return None if self.device.reported["state"] == "unknown" else self.device.reported["state"] == state

    @property
    def available(self) -> bool:
        return bool(self.device.reported["state"] != "unavailable")

    @property
    def extra_state_attributes(self) -> dict[str, Any]:
        return {key: value for key, value in self.device.reported.items() if key not in ("state", *self.platform_keys)}


class FakeToggleEntity(FakeEntity):
    @property
    def is_on(self) -> bool | None:
        return self.has_state("on")

    async def async_turn_on(self, **_: Any) -> None:
        self.device.command(state="on")

    async def async_turn_off(self, **_: Any) -> None:
        self.device.command(state="off")


class FakeSwitch(FakeToggleEntity, SwitchEntity):
    pass


class FakeLight(FakeToggleEntity, LightEntity):
    """Without a brightness in the command, it returns to its last one."""

    _attr_color_mode = ColorMode.BRIGHTNESS
    _attr_supported_color_modes = {ColorMode.BRIGHTNESS}  # noqa: RUF012
    platform_keys = ("brightness",)

    @property
    def brightness(self) -> Any:
        return self.device.reported.get("brightness")

    async def async_turn_on(self, **data: Any) -> None:
        self.device.command(
            state="on", brightness=data.get("brightness", self.device.commanded.get("brightness") or 255)
        )


class FakeFan(FakeToggleEntity, FanEntity):
    _attr_supported_features = ~FanEntityFeature(0)
    _attr_preset_modes = AnyMode(["auto"])
    platform_keys = ("percentage",)

    @property
    def percentage(self) -> Any:
        return self.device.reported.get("percentage")

    async def async_turn_on(self, percentage: int | None = None, preset_mode: str | None = None, **_: Any) -> None:
        await self.async_set_percentage(
            self.device.commanded.get("percentage") or 100 if percentage is None else percentage
        )

    async def async_turn_off(self, **_: Any) -> None:
        await self.async_set_percentage(0)

    async def async_set_percentage(self, percentage: int) -> None:
        self.device.command(state="on" if percentage else "off", percentage=percentage)

    async def async_set_preset_mode(self, preset_mode: str) -> None:
        self.device.command(preset_mode=preset_mode)

    async def async_oscillate(self, oscillating: bool) -> None:
        self.device.command(oscillating=oscillating)

    async def async_set_direction(self, direction: str) -> None:
        self.device.command(direction=direction)


class FakeCover(FakeEntity, CoverEntity):
    _attr_supported_features = (
        CoverEntityFeature.OPEN | CoverEntityFeature.CLOSE | CoverEntityFeature.SET_POSITION | CoverEntityFeature.STOP
    )

    @property
    def is_closed(self) -> bool | None:
        return self.has_state("closed")

    @property
    def is_opening(self) -> bool | None:
        return self.has_state("opening")

    @property
    def is_closing(self) -> bool | None:
        return self.has_state("closing")

    async def async_open_cover(self, **_: Any) -> None:
        await self.async_set_cover_position(position=100)

    async def async_close_cover(self, **_: Any) -> None:
        await self.async_set_cover_position(position=0)

    async def async_set_cover_position(self, **data: Any) -> None:
        self.device.command(state="open" if data["position"] else "closed", current_position=data["position"])

    async def async_stop_cover(self, **_: Any) -> None:
        pass


class FakeLock(FakeEntity, LockEntity):
    _attr_supported_features = LockEntityFeature.OPEN

    @property
    def is_locked(self) -> bool | None:
        # A state that no lock has is shown as `unknown`.
        return {"locked": True, "unlocked": False}.get(self.device.reported["state"])

    @property
    def is_open(self) -> bool | None:
        return self.has_state("open")

    @property
    def is_jammed(self) -> bool | None:
        return self.has_state("jammed")

    @property
    def is_locking(self) -> bool | None:
        return self.has_state("locking")

    @property
    def is_unlocking(self) -> bool | None:
        return self.has_state("unlocking")

    @property
    def is_opening(self) -> bool | None:
        return self.has_state("opening")

    async def async_lock(self, **_: Any) -> None:
        self.device.command(state="locked")

    async def async_unlock(self, **_: Any) -> None:
        self.device.command(state="unlocked")

    async def async_open(self, **_: Any) -> None:
        self.device.command(state="unlocked")


class FakeClimate(FakeEntity, ClimateEntity):
    _attr_native_temperature_unit = "°C"
    _attr_min_temp, _attr_max_temp = -100, 200
    _attr_hvac_modes = list(HVACMode)  # noqa: RUF012
    _attr_preset_modes = _attr_fan_modes = AnyMode(["auto"])
    _attr_preset_mode = _attr_fan_mode = None
    _attr_supported_features = (
        ClimateEntityFeature.TARGET_TEMPERATURE
        | ClimateEntityFeature.PRESET_MODE
        | ClimateEntityFeature.FAN_MODE
        | ClimateEntityFeature.TURN_ON
        | ClimateEntityFeature.TURN_OFF
    )

    @property
    def hvac_mode(self) -> HVACMode | None:
        state = self.device.reported["state"]
        return HVACMode(state) if state in HVACMode else None

    async def async_turn_on(self) -> None:
        self.device.command(state="heat")

    async def async_set_hvac_mode(self, hvac_mode: HVACMode) -> None:
        self.device.command(state=str(hvac_mode))

    async def async_set_temperature(self, **data: Any) -> None:
        mode = {"state": str(data["hvac_mode"])} if "hvac_mode" in data else {}
        self.device.command(temperature=data.get("temperature"), **mode)

    async def async_set_preset_mode(self, preset_mode: str) -> None:
        self.device.command(preset_mode=preset_mode)

    async def async_set_fan_mode(self, fan_mode: str) -> None:
        self.device.command(fan_mode=fan_mode)


ENTITY_CLASSES: dict[str, type[FakeEntity]] = {
    "light": FakeLight,
    "switch": FakeSwitch,
    "fan": FakeFan,
    "cover": FakeCover,
    "lock": FakeLock,
    "climate": FakeClimate,
}
