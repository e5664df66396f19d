"""Replace short runs of instructions with shorter ones."""

from __future__ import annotations

from lite.host._optimizer.code import LESS, MORE, SHIFT_LEFT, Function, Instruction, Op
from lite.host._optimizer.flow import effect, fit_frame, has_small_frame, reached, states, successors
from lite.host._optimizer.mpy import size_of

_HARMLESS = Op.LOAD_NONE, Op.LOAD_TRUE, Op.LOAD_FALSE, Op.LOAD_INT, Op.DUP
_REPEATABLE = Op.LOAD_STRING, Op.LOAD_OBJECT, Op.LOAD_NAME, Op.LOAD_GLOBAL


def _keep_exception(code: list[Instruction]) -> None:
    """Drop the hidden `finally` by which `except ... as name` unbinds the name."""
    setup = next(
        index for index, each in enumerate(code) if each.op is Op.SETUP_FINALLY and each.arg is code[-5]
    )
    if not any(each.op is Op.UNWIND_JUMP for each in code[setup:]):  # that counts the blocks it leaves
        del code[-6:], code[setup]


def _shifted(load: Instruction) -> list[Instruction]:
    """A large round number, as a small one that is shifted."""
    zeros = (load.arg & -load.arg).bit_length() - 1
    parts = [
        Instruction(Op.LOAD_INT, load.arg >> zeros),
        Instruction(Op.LOAD_INT, zeros),
        Instruction(Op.BINARY, SHIFT_LEFT),
    ]
    return parts if load.arg > 0 and sum(map(size_of, parts)) < size_of(load) else [load]


def simplify(function: Function) -> None:
    """Each rule looks at the end of the code so far."""
    code = [Instruction(Op.LABEL)]

    def ends(*ops: Op) -> bool:
        return code[-1].op is ops[-1] and tuple(each.op for each in code[-len(ops) :]) == ops

    for each in function.code:
        code.append(each)
        if ends(Op.BUILD_TUPLE, Op.IMPORT_NAME):  # of the names to import, it only asks whether there are any
            code[-2 - code[-2].arg : -1] = [Instruction(Op.LOAD_TRUE)]
        elif ends(Op.IMPORT_FROM, Op.STORE_FAST, Op.POP):  # the last name can take the module's place
            code[-3].op = Op.LOAD_ATTR
            del code[-1]
        elif ends(Op.LOAD_FAST, Op.STORE_FAST) and code[-2].arg == each.arg:
            del code[-2:]
        elif ends(Op.ROT_TWO, Op.STORE_FAST, Op.STORE_FAST) and code[-2].arg != each.arg:
            code[-3:] = each, code[-2]
        elif ends(Op.DUP_TWO, Op.ROT_TWO, Op.BINARY) and each.arg == LESS:  # the test of a loop over a range
            code[-2:] = [Instruction(Op.BINARY, MORE)]
        elif ends(Op.LOAD_NONE, Op.LABEL, Op.LOAD_NONE, Op.STORE_FAST, Op.DELETE_FAST, Op.END_FINALLY):
            _keep_exception(code)
        elif each.op is Op.LOAD_INT and size_of(each) > 3:
            code[-1:] = _shifted(each)
        elif each.op is Op.POP and code[-2].op in _HARMLESS:
            del code[-2:]
        elif each.op in _REPEATABLE and each.same(next(one for one in code[-2::-1] if one.op is not Op.DUP)):
            code[-1] = Instruction(Op.DUP)
    function.code = code[1:]


def skip_pops(function: Function) -> None:
    """Leave an unwanted value at the bottom of the stack, where it is in nobody's way.

    Not in a loop, where the values would pile up, and not if the frame would have to come from the heap.
    """
    code = function.code
    found, paths = states(code), successors(code)
    exact = any(each.op in (Op.SETUP_WITH, Op.UNWIND_JUMP) for each in code)  # these rely on a block's depth
    spared: list[Instruction] = []
    for index in reversed(range(len(code) - 1)):
        each, following = code[index], code[index + 1 : index + 3]
        depth, blocks = found[each]
        if each.op is not Op.POP or (exact and blocks):
            continue
        returns = following[-1].op is Op.RETURN and effect(following[0]) == (0, 1) and not blocks
        if (depth == 1 or following[0] in spared or returns) and index not in reached(paths, paths[index]):
            spared.append(each)
    fit_frame(function)
    small = has_small_frame(function)
    while True:
        function.code = [each for each in code if each not in spared]
        fit_frame(function)
        if has_small_frame(function) or not small:
            break
        spared.pop()
