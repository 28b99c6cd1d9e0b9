"""Compares the entity histories of `kripke simulate` and of Home Assistant."""

import itertools
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from instance.recording import Recording

# Timers on the virtual clock drift by less than this many seconds.
TIME_TOLERANCE = 0.1

type History = list[tuple[float, Any]]


class Difference(NamedTuple):
    time: float
    description: str


def remove_transients(history: History, initial: Any) -> History:
    """Keeps the last change of each instant, if it differs from the value before that instant."""
    settled: History = []
    for (time, value), following in itertools.zip_longest(history, history[1:]):
        is_last = following is None or following[0] - time > 0.005
        if is_last and value != (settled[-1][1] if settled else initial):
            settled.append((time, value))
    return settled


def find_level_mismatch(simulated: History, observed: History, initial: Any) -> float | None:
    """The first time at which an attribute differs. kripke's null stands for any level, as for a light that is
    switched on without one."""

    def get_value(history: History, time: float) -> Any:
        return next((value for changed, value in reversed(history) if changed <= time + TIME_TOLERANCE), None)

    for time in sorted(time for time, _ in simulated + observed):
        level = get_value(simulated, time)
        if level is not None and level != get_value([(-1, initial), *observed], time):
            return time
    return None


def find_state_mismatch(simulated: History, observed: History) -> float | None:
    for left, right in itertools.zip_longest(simulated, observed):
        if not (left and right and abs(left[0] - right[0]) <= TIME_TOLERANCE and str(left[1]) == str(right[1])):
            return min(change[0] for change in (left, right) if change)
    return None


def find_difference(
    simulation: Any, recording: Recording, names: Iterable[str], computed_ids: Collection[str] = ()
) -> Difference | None:
    """The earliest difference in `names`. Transient values of `computed_ids` and of scripts are not compared."""
    end_time = min(simulation["replay"]["until"], recording.end_time) + TIME_TOLERANCE / 10
    differences = []
    for name in sorted(set(names)):
        initial = recording.initial.get(name)
        simulated, observed = (
            [(round(time, 3), value) for time, changed, value in history if changed == name and time <= end_time]
            for history in (simulation["history"], recording.history)
        )
        if name in computed_ids or name.startswith("script."):
            simulated, observed = remove_transients(simulated, initial), remove_transients(observed, initial)
        time = (
            find_level_mismatch(simulated, observed, initial)
            if "[" in name
            else find_state_mismatch(simulated, observed)
        )
        if time is not None:
            left, right = (
                [change for change in history if change[0] >= time - TIME_TOLERANCE][:3]
                for history in (simulated, observed)
            )
            differences.append(Difference(time, f"{name}: kripke has {left}, Home Assistant {right}"))
    return min(differences, default=None)
