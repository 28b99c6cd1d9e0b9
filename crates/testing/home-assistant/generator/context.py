"""The random source, the entities and the constants of the home that is being generated."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from properties import Property

# Each home uses a few of these, so that homes stay small and a disagreement points at its cause.
FEATURES = [
    "templates", "variables", "scripts", "blueprints", "groups", "template_entities", "timers", "helpers", "scenes",
    "registry", "purpose", "time", "patterns", "sun", "levels", "covers", "invalid", "duplicates", "failures", "events",
    "waits", "includes", "people", "numbers", "switching", "start", "restart", "responses",
]  # fmt: skip
FEATURE_PROBABILITY = 0.2

DEVICE_CLASSES = {
    "binary_sensor.motion": "motion", "binary_sensor.stairs": "motion", "binary_sensor.door": "door",
    "binary_sensor.window": "window", "binary_sensor.smoke": "smoke", "binary_sensor.leak": "moisture",
    "sensor.temperature": "temperature", "sensor.humidity": "humidity", "cover.blind": "blind",
}  # fmt: skip
UNITS = {"sensor.temperature": "°C", "sensor.humidity": "%"}
THRESHOLDS = [10, 20, 25.5]
NUMBERS = ["15", "5", "10", "10.1", "19.9", "20", "20.0", "22", "25.5", "26", "40", "0", "-3"]

# The idle state comes first, then the active one.
STATES_BY_DOMAIN = {
    "person": ["home", "not_home", "work"],
    "lock": ["locked", "unlocked", "open", "jammed", "locking"],
    "climate": ["off", "heat", "cool", "auto"],
    "media_player": ["off", "playing", "paused", "idle"],
    "cover": ["closed", "open"],
    "timer": ["idle", "active", "paused"],
    "input_select": ["day", "night", "away"],
    "input_number": ["10.0", "20.0", "0.0", "30.0", "15.0"],
    "input_datetime": ["00:00:00", "07:10:00", "19:40:00", "12:20:00"],
    "input_text": ["", "go", "12"],
    "counter": ["0", "1", "2", "3"],
    "sensor": NUMBERS,
    "sun": ["below_horizon", "above_horizon"],
}
STATES_BY_NAME = {
    "sensor.programme": ["idle", "wash", "3", "Done"],
    "sensor.programme[remaining]": [15, 0, 10, 20, 30, None],
    "group.family": ["home", "not_home"],
    "group.locks": ["locked", "unlocked"],
}

type Option[T] = tuple[str, float, Callable[[], T]]


def get_domain(entity_id: str) -> str:
    return entity_id.partition(".")[0]


def get_states(name: str) -> list[Any]:
    return STATES_BY_NAME.get(name) or STATES_BY_DOMAIN.get(get_domain(name), ["off", "on"])


def format_time(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


@dataclass
class GeneratedHome:
    # The YAML or JSON tree of each file, by relative path.
    files: dict[str, Any] = field(default_factory=dict)
    properties: list[Property] = field(default_factory=list)
    # What the environment may change, and the other entities that are fake devices.
    input_names: list[str] = field(default_factory=list)
    device_ids: list[str] = field(default_factory=list)
    # The entities that Home Assistant computes from others.
    computed_ids: list[str] = field(default_factory=list)
    # Timeline steps without their time: events, and runs of scripts that nothing calls.
    events: list[dict[str, Any]] = field(default_factory=list)
    # The constants that timelines aim at, in seconds.
    durations: list[float] = field(default_factory=list)
    times_of_day: list[int] = field(default_factory=list)
    features: list[str] = field(default_factory=list)


class Context:
    """Automations are layered so that they cannot loop: one of layer n listens below n, and writes from n on."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        features = [feature for feature in FEATURES if self.chance(FEATURE_PROBABILITY)]
        self.home = GeneratedHome(features=features)
        self.config: dict[str, Any] = {}
        self.layer = 0
        self.name_count = 0
        # The variables in scope, each with its possible values.
        self.variables: dict[str, list[Any]] = {}
        self.trigger_ids: list[str] = []
        self.written_ids: set[str] = set()
        self.automation_layers: dict[str, int] = {}
        # Triggers on inputs, which another automation may share.
        self.input_triggers: list[Any] = []
        self.shared_scripts: list[str] = []
        self.binary_sensors = self.random.sample([name for name in DEVICE_CLASSES if name.startswith("binary")], 3)
        self.numeric_sensors = ["sensor.temperature", "sensor.humidity"][: self.random.randint(1, 2)]
        self.inputs = self.binary_sensors + self.select_names({
            "people": ["person.ann", "person.bob", "lock.gate", "climate.hall", "media_player.tv"],
            "helpers": ["input_boolean.guest", "input_select.house", "input_text.note"],
            "numbers": ["sensor.programme"],
        })  # fmt: skip
        optional_outputs = [
            {"helpers": ["input_select.phase", "counter.visits", "input_number.level"], "timers": ["timer.countdown"]},
            {"covers": ["cover.blind", "lock.front"], "levels": ["fan.attic", "climate.room"]},
        ]
        self.outputs = [
            [self.pick("input_boolean.flag", "switch.relay"), *self.select_names(optional_outputs[0])],
            ["light.hall", self.pick("light.desk", "switch.pump"), *self.select_names(optional_outputs[1])],
            [self.pick("switch.indicator", "input_boolean.seen")],
        ]
        # Filled in by the declarations: computed entities of inputs, and the members of groups of outputs.
        self.computed_inputs: list[str] = []
        self.computed_numbers: list[str] = []
        self.output_groups: dict[str, list[str]] = {}
        self.registry: Any = None

    def has(self, feature: str) -> bool:
        return all(name in self.home.features for name in feature.split())

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick[T](self, *choices: T) -> T:
        return self.random.choice(choices)

    def choose[T](self, *options: Option[T]) -> T:
        """Calls one of the options whose features the home has, by weight."""
        enabled = [(weight, create) for feature, weight, create in options if weight and self.has(feature)]
        return self.random.choices(enabled, [weight for weight, _ in enabled])[0][1]()

    def select_names(self, names_by_feature: dict[str, list[str]]) -> list[str]:
        groups = [names for feature, names in names_by_feature.items() if self.has(feature)]
        return [name for names in groups for name in self.random.sample(names, min(len(names), 2))]

    def create_name(self, prefix: str) -> str:
        self.name_count += 1
        return f"{prefix}_{self.name_count}"

    def add_events(self, *events: dict[str, Any]) -> None:
        self.home.events += [event for event in events if event not in self.home.events]

    def pick_input(self) -> str:
        return self.pick(*self.inputs, *self.computed_inputs * 2)

    def pick_watched(self) -> str:
        lower_outputs = [name for names in self.outputs[: self.layer] for name in names]
        return self.pick(*lower_outputs) if lower_outputs and self.chance(0.6) else self.pick_input()

    def pick_readable(self) -> str:
        outputs = [name for names in self.outputs for name in names]
        return self.pick(*outputs, *self.output_groups) if self.chance(0.35) else self.pick_input()

    def pick_writable(self) -> str:
        return self.pick(*[name for names in self.outputs[self.layer :] for name in names])

    def pick_state(self, name: str) -> Any:
        states = get_states(name)
        if self.chance(0.06):
            return self.pick("unavailable", "unknown")
        return self.pick(*states[:2]) if self.chance(0.7) else self.pick(*states)

    def create_seconds(self) -> int:
        seconds = self.pick(self.random.randint(2, 20), self.random.randint(20, 400), 60 * self.random.randint(1, 30))
        self.home.durations.append(seconds)
        return seconds

    def format_duration(self, seconds: int, allows_template: bool = True) -> Any:
        return self.choose(
            ("", 2, lambda: {"seconds": seconds}),
            ("", 2, lambda: format_time(seconds)),
            ("", 1, lambda: seconds),
            ("", 1, lambda: {"minutes": seconds // 60, "milliseconds": seconds % 60 * 1000}),
            ("templates", allows_template, lambda: {"seconds": f"{{{{ {seconds - 1} + 1 }}}}"}),
            ("templates", allows_template, lambda: f"{{{{ {seconds} }}}}"),
        )

    def create_duration(self, allows_template: bool = True) -> Any:
        return self.format_duration(self.create_seconds(), allows_template)

    def create_time_of_day(self) -> str:
        known = self.home.times_of_day
        seconds = (
            self.pick(*known) if known and self.chance(0.2) else self.random.randrange(0, 86400, self.pick(1800, 60))
        )
        known.append(seconds)
        return format_time(seconds)
