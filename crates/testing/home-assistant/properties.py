"""The properties that come with random homes, and their text in a `.rules` file."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any


@dataclass(frozen=True)
class Predicate:
    """`name` is an entity id or `entity_id[attribute]`. `relation` is "", "not", "above" or "below"."""

    name: str
    value: Any
    relation: str = ""

    def format(self, verb: str = "is") -> str:
        return " ".join(filter(None, [self.name, verb, self.relation, str(self.value)]))

    def evaluate(self, values: dict[str, Any]) -> bool:
        actual = values.get(self.name)
        if self.relation in ("", "not"):
            return (actual == self.value) == (self.relation == "")
        try:
            number = float(actual)  # type: ignore[arg-type]
        except TypeError, ValueError:
            return False
        return bool(number > self.value if self.relation == "above" else number < self.value)


class PropertyKind(Enum):
    NEVER = auto()
    NEVER_BECOMES = auto()
    AT_MOST = auto()
    AT_LEAST = auto()
    RESPONDS = auto()


@dataclass(frozen=True)
class Property:
    kind: PropertyKind
    subject: Predicate
    # The `while` part, or the cause of a response.
    context: Predicate | None = None
    seconds: float = 0

    def format(self) -> str:
        duration = f"{round(self.seconds * 1000)}ms"
        context = f" while {self.context.format()}" if self.context else ""
        match self.kind:
            case PropertyKind.NEVER:
                return f"never {self.subject.format()}{context}"
            case PropertyKind.NEVER_BECOMES:
                return f"never {self.subject.format('becomes')}{context}"
            case PropertyKind.AT_MOST:
                return f"never {self.subject.format()} for more than {duration}"
            case PropertyKind.AT_LEAST:
                return f"always {self.subject.format()} for at least {duration}"
            case PropertyKind.RESPONDS:
                assert self.context is not None
                return (
                    f"always {self.subject.format('becomes')} within {duration} after {self.context.format('becomes')}"
                )
