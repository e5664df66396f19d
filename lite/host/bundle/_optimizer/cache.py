"""Keep in a local a constant or a global that a function loads many times: a local takes one byte to load."""

from __future__ import annotations

from collections.abc import Container, Iterator

from lite.host.bundle._optimizer.code import Function, Instruction, Load, Op
from lite.host.bundle._optimizer.flow import count_locals, reached, successors
from lite.host.bundle._optimizer.mpy import size_of

_LOADS = Op.LOAD_INT, Op.LOAD_STRING, Op.LOAD_OBJECT, Op.LOAD_GLOBAL
_SHORT_SLOTS = 16
_COST = 2  # bytes, to keep a value


def _plans(places: list[int], saving: int, paths: list[list[int]]) -> Iterator[tuple[int, int, list[int]]]:
    """For the loads of one value: (bytes saved, a load, the loads that always come after that one)."""
    while (len(places) - 1) * saving > _COST:
        first, *places = places
        avoidable = reached(paths, [0], barrier=first)
        later = [place for place in places if place not in avoidable]
        if len(later) * saving > _COST:
            yield len(later) * saving, first, later
            places = [place for place in places if place in avoidable]


def cache(function: Function, changing: Container[Load]) -> None:
    """`changing` are the loads that must be repeated."""
    code, paths = function.code, successors(function.code)
    loads: dict[Load, list[int]] = {}
    for index, each in enumerate(code):
        if each.op in _LOADS and each.key not in changing:
            loads.setdefault(each.key, []).append(index)
    plans = [
        plan for places in loads.values() for plan in _plans(places, size_of(code[places[0]]) - 1, paths)
    ]

    kept = {}
    free = range(count_locals(function), _SHORT_SLOTS)
    for slot, (_, first, later) in zip(free, sorted(plans, reverse=True)):
        kept[code[first]] = [Instruction(Op.DUP), Instruction(Op.STORE_FAST, slot)]
        for place in later:
            code[place] = Instruction(Op.LOAD_FAST, slot)
    function.code = [one for each in code for one in (each, *kept.get(each, ()))]
