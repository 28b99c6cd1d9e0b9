"""What is observed during one timeline."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple


class Change(NamedTuple):
    """`name` is an entity id, or `entity_id[attribute]`."""

    time: float
    name: str
    value: Any


class EventKind(Enum):
    # An automation or script sets a device or a helper.
    COMMAND = auto()
    # Any other change of state, apart from a device's report of a command.
    CHANGE = auto()
    # No callback is ready and no report is pending. The value is the length of the idle period.
    IDLE = auto()
    # An input arrives while a device has two reports pending, which proofs exclude.
    OVERLOAD = auto()


class TraceEvent(NamedTuple):
    time: float
    kind: EventKind
    name: str = ""
    value: Any = None


@dataclass
class Recording:
    initial: dict[str, Any] = field(default_factory=dict)
    # The changes of the state machine.
    history: list[Change] = field(default_factory=list)
    # The view that properties are judged in: a device changes when it is commanded, not when it reports.
    trace: list[TraceEvent] = field(default_factory=list)
    service_calls: list[str] = field(default_factory=list)
    # The aliases of the automations that passed their conditions, and the ids of those that then called an action.
    triggered_automations: set[str] = field(default_factory=set)
    acting_automations: set[str] = field(default_factory=set)
    log: list[str] = field(default_factory=list)
    end_time: float = 0.0
    # Whether the run was aborted because the automations loop.
    diverged: bool = False
