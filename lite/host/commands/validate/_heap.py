"""What a script holds, allocates and leaks."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from lite.host.device.script import Cost

_STRETCHES = 8  # of calls; a leak shows in most of them
_BLOCK = 16  # bytes; the heap hands out no less


@dataclass
class Heap:
    """A script's use of the heap, in bytes."""

    script: int  # held after its import
    call: int  # the most that one call allocated
    is_exact: bool  # False if the collector ran during a call, which makes `call` too low
    leak: int  # what each call leaves behind for good
    free: int  # the least before a call

    @property
    def allocation(self) -> str:
        """`call` in words."""
        if self.is_exact:
            return f"a call allocates {self.call:,} B" if self.call else "a call allocates nothing"
        if self.call:
            return f"a call allocates at least {self.call:,} B"
        return "what a call allocates is not known, as the collector ran in it"


def _leak(used: Sequence[int]) -> int:
    """How fast the heap's floor keeps rising. Stale pointers and the first calls raise it only once."""
    calls = (len(used) - 1) // _STRETCHES  # in each
    if not calls:
        return 0
    floors = [min(used[stretch * calls :]) for stretch in range(_STRETCHES + 1)]
    rate = statistics.median_low(after - before for before, after in zip(floors, floors[1:])) // calls
    return rate if rate >= _BLOCK else 0


def heap_of(costs: Sequence[Cost], idle: int) -> Heap:
    """Over all calls. `idle` is what was in use without the script."""
    return Heap(
        script=max(costs[0].used - idle, 0),
        call=max(cost.grown if cost.allocated is None else cost.allocated for cost in costs),
        is_exact=all(cost.allocated is not None for cost in costs),
        leak=_leak([cost.used for cost in costs]),
        free=min(cost.free for cost in costs),
    )
