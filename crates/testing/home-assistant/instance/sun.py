"""A sun that rises and sets at the times of the timeline."""

import datetime
from typing import Any

import astral.sun
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers import sun as sun_helper
from homeassistant.helpers.event import async_track_point_in_utc_time

DEFAULT_SUN_TIMES = {"sunrise": "06:37:00", "sunset": "18:23:00"}
# The real `sun.sun` follows the elevation, and changes about this long after each event.
STATE_OFFSETS = {"sunrise": datetime.timedelta(minutes=-1), "sunset": datetime.timedelta(minutes=3)}


def set_sun_times(timeline: Any) -> None:
    for event, default in DEFAULT_SUN_TIMES.items():
        time = datetime.time.fromisoformat(timeline.get(event, default))

        def get_event_time(_: Any, date: datetime.date, time: datetime.time = time, **__: Any) -> datetime.datetime:
            return datetime.datetime.combine(date, time, datetime.UTC)

        setattr(astral.sun, event, get_event_time)


def track_sun(hass: HomeAssistant) -> None:
    @callback
    def update_state(_: Any = None) -> None:
        rising, setting = (
            sun_helper.get_astral_event_next(hass, event, offset=offset) for event, offset in STATE_OFFSETS.items()
        )
        old_state = hass.states.get("sun.sun")
        attributes = dict(old_state.attributes if old_state else {})
        for attribute, event in (("next_rising", "sunrise"), ("next_setting", "sunset")):
            attributes[attribute] = sun_helper.get_astral_event_next(hass, event).isoformat()
        hass.states.async_set("sun.sun", "above_horizon" if setting < rising else "below_horizon", attributes)
        async_track_point_in_utc_time(hass, update_state, min(rising, setting))

    update_state()
