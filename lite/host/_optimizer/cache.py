"""Keep in a local a constant or a global that a function loads many times: a local takes one byte to load."""

from __future__ import annotations

from collections.abc import Container

from lite.host._optimizer.code import Function, Instruction, Op
from lite.host._optimizer.flow import count_locals, reached, successors
from lite.host._optimizer.mpy import size_of
from lite.host._optimizer.names import Name

_LOADS = Op.LOAD_INT, Op.LOAD_STRING, Op.LOAD_OBJECT, Op.LOAD_GLOBAL
_SHORT_SLOTS = 16


def cache(function: Function, variable: Container[Name]) -> None:
    """`variable` are the globals that may change."""
    code = function.code
    loads: dict[tuple[Op, object], list[int]] = {}
    for index, each in enumerate(code):
        if each.op in _LOADS and not (each.op is Op.LOAD_GLOBAL and each.arg in variable):
            loads.setdefault((each.op, each.arg), []).append(index)
    paths = successors(code)
    plans = []
    for places in loads.values():
        saving = size_of(code[places[0]]) - 1
        while (len(places) - 1) * saving > 2:  # what it takes to keep the first
            first = places[0]
            avoidable = reached(paths, [0], barrier=first)
            later = [place for place in places if place not in avoidable]
            if len(later) * saving > 2:
                plans.append((len(later) * saving, first, later))
                places = [place for place in places if place not in later]
            places = places[1:]

    kept = {}
    for slot, (_, first, later) in zip(
        range(count_locals(function), _SHORT_SLOTS), sorted(plans, reverse=True)
    ):
        kept[code[first]] = [Instruction(Op.DUP), Instruction(Op.STORE_FAST, slot)]
        for place in later:
            code[place] = Instruction(Op.LOAD_FAST, slot)
    function.code = [one for each in code for one in (each, *kept.get(each, ()))]
