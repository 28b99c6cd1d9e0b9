"""An event loop on virtual time: the clock advances to the next deadline whenever no callback is ready."""

import asyncio
import datetime
import random
import selectors
from collections.abc import Callable, Coroutine
from typing import Any

import time_machine

# Timers fire at least this late, as real ones do. Otherwise a `for:` condition fails when an equal `for:` trigger fires.
TIMER_RESOLUTION = 2e-5
# The upper limit of the random lateness that reorders timers with equal deadlines.
MAX_TIMER_JITTER = 2e-3


class VirtualSelector(selectors.SelectSelector):
    def __init__(self, advance_time: Callable[[float], None]) -> None:
        super().__init__()
        self.advance_time = advance_time

    def select(self, timeout: float | None = None) -> list[Any]:
        if timeout is None:
            raise RuntimeError("deadlock: no callback is ready and no timer is pending")
        if timeout > 0:
            self.advance_time(timeout)
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    """Single-threaded and deterministic. Timers with equal deadlines fire in FIFO order, unless `jitter` is set."""

    def __init__(self, start: datetime.datetime, traveller: Any) -> None:
        self.elapsed = 0.0
        self.start_timestamp = start.timestamp()
        self.traveller = traveller
        self.used_ticks: set[int] = set()
        self.jitter: random.Random | None = None
        # Called with the length of each idle period, before it passes.
        self.on_idle: Callable[[float], None] = lambda _: None
        super().__init__(VirtualSelector(self.advance_time))

    def time(self) -> float:
        return self.elapsed

    def advance_time(self, seconds: float) -> None:
        self.on_idle(seconds)
        self.elapsed += seconds + 1e-8
        self.traveller.move_to(self.start_timestamp + self.elapsed)

    def call_at(self, when: float, callback: Any, *args: Any, context: Any = None) -> asyncio.TimerHandle:
        lateness = self.jitter.uniform(0, MAX_TIMER_JITTER) if self.jitter else 0
        tick = round((max(when, self.elapsed) + lateness) / TIMER_RESOLUTION) + 1
        while tick in self.used_ticks:
            tick += 1
        self.used_ticks.add(tick)
        return super().call_at(tick * TIMER_RESOLUTION, callback, *args, context=context)

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> asyncio.Future[Any]:
        """Runs `func` on the loop's own thread, in the next iteration."""
        future = self.create_future()

        def run_job() -> None:
            if not future.cancelled():
                try:
                    future.set_result(func(*args))
                except Exception as error:  # noqa: BLE001 - the future carries it to the caller
                    future.set_exception(error)

        self.call_soon(run_job)
        return future


def run[T](main: Coroutine[Any, Any, T], start: datetime.datetime) -> T:
    with time_machine.travel(start.timestamp(), tick=False) as traveller:
        return asyncio.run(main, loop_factory=lambda: VirtualLoop(start, traveller))
