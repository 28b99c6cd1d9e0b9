"""The commands of `compare.py`."""
