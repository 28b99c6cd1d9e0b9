"""Permutes the orders that Home Assistant leaves unspecified, or that depend on how it was started."""

import random
from typing import Any

from homeassistant.core import callback
from homeassistant.helpers import event as event_helper
from homeassistant.helpers import service as service_helper

from clock import VirtualLoop

dispatch_event = event_helper._async_dispatch_entity_id_event
resolve_entities = service_helper._resolve_entity_service_call_entities


def get_listener_class(job: Any) -> Any:
    """Listeners of one class run in the order of the files. A template re-subscribes, so each is its own class."""
    owner = getattr(job.target, "__self__", None)
    return id(owner) if owner is not None else getattr(job.target, "__qualname__", None)


def set_order(loop: VirtualLoop, seed: int | None) -> None:
    """With no `seed`, listeners run in Home Assistant's own order, targets by name, and time triggers punctually."""
    generator = random.Random(seed)
    ranks: dict[Any, float] = {}

    def get_rank(key: Any) -> float:
        return 0 if seed is None else ranks.setdefault(key, generator.random())

    @callback
    def dispatch_in_order(hass: Any, callbacks: Any, event: Any) -> None:
        entity_id = event.data["entity_id"]
        jobs = sorted(callbacks.get(entity_id, []), key=lambda job: get_rank(get_listener_class(job)))
        dispatch_event(hass, {entity_id: jobs}, event)

    async def resolve_in_order(*args: Any, **kwargs: Any) -> Any:
        entities = await resolve_entities(*args, **kwargs)
        return entities and sorted(entities, key=lambda entity: (get_rank(entity.entity_id), entity.entity_id))

    loop.jitter = None if seed is None else generator
    event_helper.randint = lambda *_: 0
    service_helper._resolve_entity_service_call_entities = resolve_in_order
    # The tracker is a frozen dataclass.
    object.__setattr__(event_helper._KEYED_TRACK_STATE_CHANGE, "dispatcher_callable", dispatch_in_order)
