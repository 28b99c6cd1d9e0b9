"""Compares kripke's validation of automations and scripts with Home Assistant's."""

import copy
import datetime
import logging
import random
from collections import Counter
from pathlib import Path
from typing import Any

from homeassistant.components.automation import config as automation_config
from homeassistant.components.script import config as script_config

import clock
from generator.files import format_yaml
from generator.home import generate_home
from generator.mutations import mutate
from instance.boot import create_instance
from instance.configuration import find_values, read_automations, read_scripts
from kripke_cli import Kripke

BATCH_SIZE = 250
# kripke accepts what depends on an integration's own schema, or on registries that it may not have.
MIN_REJECTED_SHARE = 0.95

# The domain and the configuration.
type Rule = tuple[str, Any]


def to_plain_tree(node: Any) -> Any:
    """Drops the loader's subclasses, which the YAML writer does not know."""
    if isinstance(node, dict):
        return {to_plain_tree(key): to_plain_tree(value) for key, value in node.items()}
    if isinstance(node, list):
        return [to_plain_tree(item) for item in node]
    return str(node) if isinstance(node, str) else node


def collect_rules(paths: list[Path], generator: random.Random) -> list[Rule]:
    """The rules of the homes at `paths` and of some random homes, apart from instances of blueprints."""
    rules: list[Rule] = []
    for path in paths:
        rules += [("automation", to_plain_tree(item)) for item in read_automations(path)]
        rules += [("script", to_plain_tree(item)) for item in read_scripts(path)]
    for home in (generate_home(generator.randrange(10**6)) for _ in range(300)):
        if "includes" not in home.features:
            config = home.files["configuration.yaml"]
            rules += [("automation", item) for item in config["automation"]]
            rules += [("script", item) for item in config.get("script", {}).values()]
    return [(domain, item) for domain, item in rules if item and "use_blueprint" not in item]


def validate_in_home_assistant(rules: list[Rule], directory: Path) -> list[str | None]:
    """The error of each rule."""

    async def validate_rules() -> list[str | None]:
        hass = await create_instance(directory, {})
        errors: list[str | None] = []
        for domain, item in rules:
            module = automation_config if domain == "automation" else script_config
            try:
                await module.async_validate_config_item(hass, "rule", copy.deepcopy(item))
                errors.append(None)
            except Exception as error:  # noqa: BLE001 - any exception keeps the rule from being set up
                errors.append(" ".join(str(error).split())[:200])
        return errors

    logging.getLogger().handlers = [logging.NullHandler()]
    return clock.run(validate_rules(), datetime.datetime.now(datetime.UTC))


def validate_in_kripke(kripke: Kripke, rules: list[Rule], directory: Path) -> list[str | None]:
    """The message of each rule's rejection. Every rule gets a file, since an invalid one may have no name."""
    lines = {"automation": ["automation:"], "script": ["script:"]}
    for index, (domain, item) in enumerate(rules):
        (directory / f"{index}.yaml").write_text(format_yaml(item))
        lines[domain].append(f"  {'-' if domain == 'automation' else f'rule_{index}:'} !include {index}.yaml")
    (directory / "configuration.yaml").write_text("\n".join(lines["automation"] + lines["script"]))
    # Findings that need no search are reported whatever the time limit.
    findings = kripke.run("check", directory, "--threads", 1, "--timeout", 1)["findings"]
    messages = {
        Path(finding["file"]).stem: finding["message"]
        for finding in findings
        if finding["message"].endswith("Home Assistant disables it")
    }
    return [messages.get(str(index)) for index in range(len(rules))]


def is_stubbed(item: Any) -> bool:
    """Whether the rule has a trigger or a device automation for which the instance has a stub that accepts anything."""
    kinds = find_values(item, "trigger") + find_values(item, "platform")
    return bool(find_values(item, "domain")) or any(kind in ("mqtt", "webhook", "tag", "device") for kind in kinds)


def compare_validation(kripke: Kripke, seed: int, mutant_count: int, paths: list[Path], directory: Path) -> bool:
    generator = random.Random(seed)
    originals = collect_rules(paths, generator)
    sources = generator.choices([rule for rule in originals if not is_stubbed(rule[1])], k=mutant_count)
    mutants = [(domain, mutate(generator, item)) for domain, item in sources]
    rules = originals + [(domain, item) for domain, item in mutants if item and not is_stubbed(item)]
    counts: Counter[str] = Counter()
    for start in range(0, len(rules), BATCH_SIZE):
        batch = rules[start : start + BATCH_SIZE]
        errors, messages = validate_in_home_assistant(batch, directory), validate_in_kripke(kripke, batch, directory)
        for error, message in zip(errors, messages, strict=True):
            outcome = ["accepted by both", "wrongly rejected", "wrongly accepted", "rejected by both"][
                2 * (error is not None) + (message is not None)
            ]
            counts[outcome] += 1
            if outcome.startswith("wrongly"):
                print(f"{outcome}: {message or error}", flush=True)
    print(f"{len(originals)} rules and {len(rules) - len(originals)} mutants: {dict(counts)}")
    invalid_count = counts["rejected by both"] + counts["wrongly accepted"]
    return not counts["wrongly rejected"] and counts["rejected by both"] >= MIN_REJECTED_SHARE * invalid_count > 0
