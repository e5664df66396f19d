"""Leave an unwanted value on the stack, where it is in nobody's way."""

from __future__ import annotations

from lite.host.bundle._optimizer.code import Function, Instruction, Op
from lite.host.bundle._optimizer.flow import effect, fit_frame, has_small_frame, in_loop, states, successors


def _needless_pops(code: list[Instruction]) -> list[Instruction]:
    """Those at the bottom of the stack or before a return, last first. In a loop, values would pile up."""
    found, paths = states(code), successors(code)
    exact = any(each.op in (Op.SETUP_WITH, Op.UNWIND_JUMP) for each in code)  # these rely on a block's depth
    pops: list[Instruction] = []
    for index in reversed(range(len(code) - 2)):
        each, second, third = code[index : index + 3]
        depth, blocks = found[each]
        if each.op is Op.POP and not (exact and blocks):
            returns = third.op is Op.RETURN and effect(second) == (0, 1) and not blocks
            if (depth == 1 or second in pops or returns) and not in_loop(paths, index):
                pops.append(each)
    return pops


def skip_pops(function: Function) -> None:
    """Drop as many as leave a small frame small, and fit the frame."""
    code, pops = function.code, _needless_pops(function.code)
    fit_frame(function)
    was_small = has_small_frame(function)
    for count in reversed(range(len(pops) + 1)):
        function.code = [each for each in code if each not in pops[:count]]
        fit_frame(function)
        if has_small_frame(function) or not was_small:
            break
