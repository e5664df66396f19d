"""What is known at each instruction of a function: the stack's depth, the `try` blocks, the live locals."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from lite.host.bundle._optimizer.code import JUMPS, LOCALS, Function, Instruction, Op, places_of

SETUPS = Op.SETUP_WITH, Op.SETUP_EXCEPT, Op.SETUP_FINALLY
ENDS = frozenset(  # the next instruction does not follow these
    (Op.JUMP, Op.UNWIND_JUMP, Op.POP_EXCEPT_JUMP, Op.RETURN, Op.RAISE, Op.RAISE_LAST, Op.RAISE_FROM)
)
BOUNDS = JUMPS | ENDS | {Op.LABEL, Op.END_FINALLY, Op.WITH_CLEANUP}  # of code that runs straight through
_BLOCK_ENDS = Op.END_FINALLY, Op.POP_EXCEPT_JUMP
_WRITES = frozenset([Op.STORE_FAST])
_READS = LOCALS - _WRITES  # a store to a cell reads the local that holds the cell

_ITERATOR = 4  # words that a `for` loop keeps on the stack
_HANDLER = 3  # words that a `try` block adds to a frame
_SMALL_FRAME = 11  # the most words that the interpreter takes from the machine's stack

# (values taken from the stack, values put on it) when an instruction does not jump.
_EFFECTS = {
    Op[name]: effect
    for effect, names in {
        (0, 0): "LABEL JUMP UNWIND_JUMP POP_EXCEPT_JUMP SETUP_EXCEPT SETUP_FINALLY RAISE_LAST "
        "DELETE_NAME DELETE_GLOBAL DELETE_FAST DELETE_CELL",
        (0, 1): "LOAD_STRING LOAD_NAME LOAD_GLOBAL LOAD_INT LOAD_OBJECT LOAD_FAST LOAD_CELL LOAD_FALSE "
        "LOAD_NONE LOAD_TRUE LOAD_NULL LOAD_BUILD_CLASS BUILD_MAP MAKE_FUNCTION",
        (1, 0): "STORE_NAME STORE_GLOBAL STORE_FAST STORE_CELL POP RETURN RAISE END_FINALLY IMPORT_STAR "
        "JUMP_IF_TRUE JUMP_IF_FALSE JUMP_IF_TRUE_OR_POP JUMP_IF_FALSE_OR_POP",
        (1, 1): "LOAD_ATTR UNARY GET_ITER YIELD",
        (1, 2): "LOAD_METHOD IMPORT_FROM DUP",
        (1, 3): "SETUP_WITH",
        (1, _ITERATOR): "GET_ITER_STACK",
        (2, 0): "STORE_ATTR RAISE_FROM",
        (2, 1): "BINARY LOAD_ITEM IMPORT_NAME YIELD_FROM MAKE_FUNCTION_DEFAULTS",
        (2, 2): "ROT_TWO",
        (2, 4): "DUP_TWO",
        (3, 0): "STORE_ITEM",
        (3, 1): "STORE_MAP WITH_CLEANUP",
        (3, 2): "LOAD_SUPER_METHOD",
        (3, 3): "ROT_THREE",
        (_ITERATOR, _ITERATOR + 1): "FOR_ITER",
    }.items()
    for name in names.split()
}
# How much deeper the stack is where an instruction jumps to. A handler finds the exception on it.
_AT_TARGET = {
    Op.JUMP_IF_TRUE_OR_POP: 1,
    Op.JUMP_IF_FALSE_OR_POP: 1,
    Op.SETUP_EXCEPT: 1,
    Op.SETUP_FINALLY: 1,
    Op.FOR_ITER: -_ITERATOR - 1,
}
_CALLS = {Op.CALL: 1, Op.CALL_STARRED: 2, Op.CALL_METHOD: 2, Op.CALL_METHOD_STARRED: 3}  # beside arguments


def effect(each: Instruction) -> tuple[int, int]:
    """How many values `each` takes from the stack, and how many it then puts there."""
    op, arg = each.op, each.arg
    if op in _EFFECTS:
        return _EFFECTS[op]
    if op in _CALLS:
        return _CALLS[op] + (arg & 255) + 2 * (arg >> 8), 1
    if op in (Op.MAKE_CLOSURE, Op.MAKE_CLOSURE_DEFAULTS):
        return each.extra + 2 * (op is Op.MAKE_CLOSURE_DEFAULTS), 1
    if op is Op.UNPACK:
        return 1, arg
    if op is Op.UNPACK_STARRED:
        return 1, (arg & 255) + 1 + (arg >> 8)
    if op is Op.STORE_COMPREHENSION:  # it reaches down to the collection, and drops a value or a pair
        return (arg >> 2) + 1, (arg >> 2) - (arg & 3 == 1)
    return arg, 1  # it builds a tuple, a list, a set or a slice


class State(NamedTuple):
    """Before an instruction."""

    depth: int
    blocks: tuple[Instruction, ...]  # the handler of each `try` that has begun and not ended


def states(code: list[Instruction]) -> dict[Instruction, State]:
    """The state of each instruction that can be reached. Where depths differ, that of the deepest."""
    places = places_of(code)
    found: dict[Instruction, State] = {}
    outside: dict[Instruction, int] = {}  # for each handler, the depth once its block is left
    pending: list[tuple[int, int, tuple[Instruction, ...]]] = [(0, 0, ())]
    while pending:
        index, depth, blocks = pending.pop()
        while (each := code[index]) not in found or found[each].depth < depth:
            found[each] = State(depth, blocks)
            op = each.op
            taken, given = effect(each)
            depth += given - taken
            if op in _BLOCK_ENDS:
                blocks = blocks[:-1]
            if op in JUMPS:
                there = depth + _AT_TARGET.get(op, 0)
                if op in SETUPS:
                    outside[each.arg] = depth - given
                    blocks += (each.arg,)
                elif op is Op.UNWIND_JUMP:
                    count, leaves_for = each.extra & 127, each.extra >> 7
                    there = outside[blocks[-count]] - _ITERATOR * leaves_for
                    blocks = blocks[:-count]
                pending.append((places[each.arg], there, blocks))
            index += 1
            if op in ENDS or index == len(code):
                break
    return found


def reachable(code: list[Instruction]) -> set[Instruction]:
    """The keys of `states`, but sooner."""
    places = places_of(code)
    seen: set[Instruction] = set()
    pending = [0]
    while pending:
        for each in itertools.islice(code, pending.pop(), None):
            if each in seen:
                break
            seen.add(each)
            if each.op in JUMPS:
                pending.append(places[each.arg])
            if each.op in ENDS:
                break
    return seen


def is_understood(function: Function) -> bool:
    """Whether `states` is right about it. `async with` moves values from under its own block."""
    return not any(each.arg == "__aenter__" for each in function.code)


def count_locals(function: Function) -> int:
    slots = [*function.cells, *(each.arg for each in function.code if each.op in LOCALS)]
    return max(function.arguments, max(slots, default=-1) + 1)


def fit_frame(function: Function) -> None:
    """Give `function` the frame that its code needs."""
    code, places = function.code, places_of(function.code)
    finals = {each.arg for each in code if each.op is Op.SETUP_FINALLY}
    stack, function.handlers = 1, 0  # an exception leaves by the stack's first word
    for each, (depth, blocks) in states(code).items():
        if blocks:
            # A `finally` that interrupts a return or a jump keeps a word more: the value, or the target.
            depth += sum(handler in finals and places[handler] <= places[each] for handler in blocks)
            depth += 2 * (each.op in (Op.UNWIND_JUMP, Op.WITH_CLEANUP))  # their scratch space
            function.handlers = max(function.handlers, len(blocks))
        stack = max(stack, depth)
    function.frame = count_locals(function) + stack


def has_small_frame(function: Function) -> bool:
    """Whether a call keeps its frame on the machine's stack. A larger one is much slower to get."""
    return function.frame + _HANDLER * function.handlers <= _SMALL_FRAME


def successors(code: list[Instruction]) -> list[list[int]]:
    """For each instruction, the places of those that may run next, also if it raises."""
    places = places_of(code)
    unwound = [places[each.arg] for each in code if each.op is Op.UNWIND_JUMP]  # after `finally` blocks
    found = [[] if each.op in ENDS else [index] for index, each in enumerate(code, 1)]
    found[-1] = []
    for index, each in enumerate(code):
        if each.op in SETUPS:  # as in the interpreter, a `try` guards what lies before its handler
            for following in found[index : places[each.arg]]:
                following.append(places[each.arg])
        elif each.op in JUMPS:
            found[index].append(places[each.arg])
        elif unwound and each.op is Op.END_FINALLY:
            found[index] += unwound
    return found


def reached(paths: list[list[int]], starts: Iterable[int], barrier: int = -1) -> set[int]:
    """The places that `paths` lead to from `starts`, without passing through `barrier`."""
    seen = set(starts)
    pending = list(seen - {barrier})
    while pending:
        for place in paths[pending.pop()]:
            if place not in seen:
                seen.add(place)
                if place != barrier:
                    pending.append(place)
    return seen


def in_loop(paths: list[list[int]], place: int) -> bool:
    return place in reached(paths, paths[place])


def is_sealed(code: list[Instruction], start: int, end: int) -> bool:
    """Whether no jump enters or leaves `code[start:end]`."""
    inside = set(code[start:end])
    return all((each in inside) == (each.arg in inside) for each in code if each.op in JUMPS)


def liveness(code: list[Instruction]) -> tuple[int, list[int]]:
    """The locals whose values may yet be read, as bits: at the start, and after each instruction."""
    paths = successors(code)
    read = [1 << each.arg if each.op in _READS else 0 for each in code]
    kept = [~(1 << each.arg) if each.op in _WRITES else -1 for each in code]
    before, after = [0] * len(code), [0] * len(code)
    changed = any(read)
    while changed:
        changed = False
        for index in reversed(range(len(code))):
            live = 0
            for place in paths[index]:
                live |= before[place]
            after[index] = live
            live = live & kept[index] | read[index]
            if live != before[index]:
                before[index], changed = live, True
    return before[0], after


def maybe_unbound(function: Function) -> set[int]:
    """The locals that may have no value when they are read, which raises NameError."""
    at_start, _ = liveness(function.code)
    unset = {slot for slot in range(function.arguments, at_start.bit_length()) if at_start >> slot & 1}
    return unset | {each.arg for each in function.code if each.op is Op.DELETE_FAST}
