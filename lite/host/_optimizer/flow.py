"""What is known at each instruction of a function: the stack's depth, the `try` blocks, the live locals."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from lite.host._optimizer.code import JUMPS, LOCALS, Function, Instruction, Op

SETUPS = Op.SETUP_WITH, Op.SETUP_EXCEPT, Op.SETUP_FINALLY
ENDS = frozenset(  # the next instruction does not follow these
    (Op.JUMP, Op.UNWIND_JUMP, Op.POP_EXCEPT_JUMP, Op.RETURN, Op.RAISE, Op.RAISE_LAST, Op.RAISE_FROM)
)

_ITERATOR = 4  # words that a `for` loop keeps on the stack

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
    places = {each: index for index, each in enumerate(code)}
    found: dict[Instruction, State] = {}
    pending: list[tuple[int, int, tuple[Instruction, ...]]] = [(0, 0, ())]
    while pending:
        index, depth, blocks = pending.pop()
        while (each := code[index]) not in found or found[each].depth < depth:
            found[each] = State(depth, blocks)
            op = each.op
            taken, given = effect(each)
            after = depth - taken + given
            if op in SETUPS:  # the handler finds the exception on the stack
                blocks += (each.arg,)
                pending.append((places[each.arg], after + (op is not Op.SETUP_WITH), blocks))
            elif op in (Op.END_FINALLY, Op.POP_EXCEPT_JUMP):
                blocks = blocks[:-1]
            elif op is Op.UNWIND_JUMP:
                blocks = blocks[: len(blocks) - (each.extra & 127)]
                after -= _ITERATOR * (each.extra >> 7)
            if op in JUMPS and op not in SETUPS:
                kept = op in (Op.JUMP_IF_TRUE_OR_POP, Op.JUMP_IF_FALSE_OR_POP)
                there = depth - _ITERATOR if op is Op.FOR_ITER else after + kept
                pending.append((places[each.arg], there, blocks))
            if op in ENDS or index + 1 == len(code):
                break
            index, depth = index + 1, after
    return found


def count_locals(function: Function) -> int:
    return max(
        function.arguments,
        *(slot + 1 for slot in function.cells),
        0,
        *(each.arg + 1 for each in function.code if each.op in LOCALS),
    )


def fit_frame(function: Function) -> None:
    """Give `function` the frame that its code needs."""
    stack = function.handlers = 0
    for each, (depth, blocks) in states(function.code).items():
        # While it unwinds, the interpreter keeps a word more in each `finally`, and two at these.
        stack = max(stack, depth + len(blocks) + 2 * (each.op in (Op.UNWIND_JUMP, Op.WITH_CLEANUP)))
        function.handlers = max(function.handlers, len(blocks))
    function.frame = count_locals(function) + max(stack, 1)


def has_small_frame(function: Function) -> bool:
    """Whether a call keeps its frame on the machine's stack. A larger one is much slower to get."""
    return function.frame + 3 * function.handlers <= 11


def successors(code: list[Instruction]) -> list[list[int]]:
    """For each instruction, the places of those that may run next, also if it raises."""
    places = {each: index for index, each in enumerate(code)}
    unwound = [places[each.arg] for each in code if each.op is Op.UNWIND_JUMP]  # after `finally` blocks
    handlers: list[int] = []
    found = []
    for index, each in enumerate(code):
        if handlers:  # as in the interpreter, a `try` guards what lies before its handler
            handlers = [place for place in handlers if place > index]
        following = [index + 1] if each.op not in ENDS and index + 1 < len(code) else []
        if each.op in JUMPS:
            (handlers if each.op in SETUPS else following).append(places[each.arg])
        found.append(following + handlers + unwound * (each.op is Op.END_FINALLY))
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


def liveness(code: list[Instruction]) -> tuple[int, list[int]]:
    """The locals whose values may yet be read, as bits: at the start, and after each instruction."""
    paths = successors(code)
    before, after = [0] * len(code), [0] * len(code)
    changed = True
    while changed:
        changed = False
        for index in reversed(range(len(code))):
            live = 0
            for place in paths[index]:
                live |= before[place]
            after[index] = live
            each = code[index]
            if each.op in LOCALS:
                live = live & ~(1 << each.arg) if each.op is Op.STORE_FAST else live | 1 << each.arg
            if live != before[index]:
                before[index], changed = live, True
    return before[0], after
