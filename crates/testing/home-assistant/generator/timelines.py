"""Random timelines for a generated home, aimed at its constants, within the environment that proofs cover."""

import datetime
import random
from typing import Any

from .context import GeneratedHome, format_time, get_domain, get_states

DAY = 86400
FIRST_DAY = datetime.datetime(2026, 3, 2, tzinfo=datetime.UTC)
SENSOR_DOMAINS = ("binary_sensor", "sensor", "person")


def get_idle_values(home: GeneratedHome) -> dict[str, Any]:
    return {entity_id: get_states(entity_id)[0] for entity_id in home.device_ids}


class TimelineGenerator:
    def __init__(self, home: GeneratedHome, seed: str) -> None:
        self.home, self.random = home, random.Random(seed)
        self.sun_times = [60 * self.random.randint(270, 540), 60 * self.random.randint(930, 1320)]
        self.times_of_day = home.times_of_day + self.sun_times * ("sun" in home.features)
        self.durations = home.durations + [claim.seconds for claim in home.properties if 0 < claim.seconds < 4000]
        self.values = get_idle_values(home)
        # Each tick of a time pattern or of a template that reads the clock costs processor time.
        text = repr(home.files)
        is_ticking = "time_pattern" in text or "now()" in text
        self.max_length = DAY / 4 if is_ticking else 3 * DAY

    def pick_pause(self, time_of_day: float, is_racing: bool) -> float:
        """The time until the next step. A racing timeline also has steps inside a device's latency."""
        generator = self.random
        deviation = generator.choice([-1, 1]) * generator.uniform(0.05, 0.45 if is_racing else 3)
        kind = generator.random()
        if kind < 0.12 and self.times_of_day:
            pause = min(
                (time - time_of_day + deviation * generator.choice([1, 20])) % DAY
                for time in generator.sample(self.times_of_day, min(2, len(self.times_of_day)))
            )
            return max(pause if pause < self.max_length / 2 else 1.3, 0.05)
        if kind < 0.45 and self.durations:
            return max(generator.choice(self.durations) * generator.choice([1, 1, 0.5, 2]) + deviation, 0.05)
        if kind < 0.6 and is_racing:
            return generator.uniform(0.03, 0.19)
        return generator.uniform(0.45, generator.choice([2, 2, 10, 100]))

    def pick_input(self) -> dict[str, Any]:
        generator, home = self.random, self.home
        if home.events and (not home.input_names or generator.random() < 0.3):
            return dict(generator.choice(home.events))
        name = generator.choice(home.input_names)
        states = get_states(name)
        candidates = [
            state for state in (states[:2] if generator.random() < 0.4 else states) if state != self.values.get(name)
        ]
        if get_domain(name) in SENSOR_DOMAINS and "[" not in name and generator.random() < 0.15:
            candidates = [
                state for state in ("unavailable", "unavailable", "unknown") if state != self.values.get(name)
            ]
        self.values[name] = generator.choice(candidates)
        return {"entity": name, "state": self.values[name]}

    def generate(self, step_count: int, is_racing: bool) -> dict[str, Any]:
        generator = self.random
        start = generator.randrange(DAY)
        if self.times_of_day:
            start = (generator.choice(self.times_of_day) - generator.randint(5, 2000)) % DAY
        steps: list[dict[str, Any]] = [{"t": 0, "restart": True}] if "start" in self.home.features else []
        time = 0.0
        for _ in range(step_count if self.home.input_names or self.home.events else 0):
            time = round(time + self.pick_pause(start + time, is_racing), 3)
            # Schedules and timers fire on whole seconds, and their reports 0.2 s later.
            if min(abs(time % 1 - fraction) for fraction in (0, 0.2, 0.4, 1)) < 0.015:
                time = round(time + 0.031, 3)
            if time > self.max_length:
                break
            steps.append({"t": time} | self.pick_input())
        has_schedule = self.times_of_day or "patterns" in self.home.features
        tail = 2 * max(self.durations, default=5) + (self.max_length / 2 if has_schedule else 0)
        return {
            "start": (FIRST_DAY + datetime.timedelta(generator.randrange(7), start)).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "latency": generator.choice([0, 0.2]),
            "travel": generator.choice([0, 7.3]) if "covers" in self.home.features else 0,
            "sunrise": format_time(self.sun_times[0]),
            "sunset": format_time(self.sun_times[1]),
            "initial": {},
            "steps": steps,
            "until": round((steps[-1]["t"] if steps else 0) + tail + 0.777, 3),
        }
