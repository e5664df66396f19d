"""Replace short runs of instructions with shorter ones."""

from __future__ import annotations

from lite.host._optimizer.code import JUMPS, LESS, MORE, Function, Instruction, Op
from lite.host._optimizer.flow import fit_frame, has_small_frame, states

_HARMLESS = Op.LOAD_NONE, Op.LOAD_TRUE, Op.LOAD_FALSE, Op.LOAD_INT, Op.DUP
_REPEATABLE = Op.LOAD_STRING, Op.LOAD_OBJECT, Op.LOAD_NAME, Op.LOAD_GLOBAL


def _reload_object(code: list[Instruction]) -> None:
    """In `a.b += c`, loading `a` twice is shorter than keeping it."""
    for index in range(len(code) - 3, 1, -1):
        load, copy, read = code[index - 2 : index + 1]
        if read.op in (Op.STORE_FAST, Op.STORE_ATTR):  # the start of another statement
            break
        if (copy.op, read.op, read.arg) == (Op.DUP, Op.LOAD_ATTR, code[-1].arg):
            if load.op is Op.LOAD_FAST:
                code[-2] = Instruction(load.op, load.arg)
                code.remove(copy)
            break


def _keep_exception(code: list[Instruction]) -> None:
    """Drop the hidden `finally` by which `except ... as name` unbinds the name."""
    setup = next(
        index for index, each in enumerate(code) if each.op is Op.SETUP_FINALLY and each.arg is code[-5]
    )
    if not any(each.op is Op.UNWIND_JUMP for each in code[setup:]):  # that counts the blocks it leaves
        del code[-6:], code[setup]


def simplify(function: Function) -> None:
    """Each rule looks at the end of the code so far."""
    code = [Instruction(Op.LABEL)]

    def ends(*ops: Op) -> bool:
        return code[-1].op is ops[-1] and tuple(each.op for each in code[-len(ops) :]) == ops

    for each in function.code:
        code.append(each)
        if ends(Op.BUILD_TUPLE, Op.IMPORT_NAME):  # of the names to import, it only asks whether there are any
            code[-2 - code[-2].arg : -1] = [Instruction(Op.LOAD_TRUE)]
        elif ends(Op.LOAD_FAST, Op.STORE_FAST) and code[-2].arg == each.arg:
            del code[-2:]
        elif ends(Op.ROT_TWO, Op.STORE_FAST, Op.STORE_FAST) and code[-2].arg != each.arg:
            code[-3:] = each, code[-2]
        elif ends(Op.DUP_TWO, Op.ROT_TWO, Op.BINARY) and each.arg == LESS:  # the test of a loop over a range
            code[-2:] = [Instruction(Op.BINARY, MORE)]
        elif ends(Op.ROT_TWO, Op.STORE_ATTR):
            _reload_object(code)
        elif ends(Op.LOAD_NONE, Op.LABEL, Op.LOAD_NONE, Op.STORE_FAST, Op.DELETE_FAST, Op.END_FINALLY):
            _keep_exception(code)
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
    found = states(code)
    places = {each: index for index, each in enumerate(code)}
    exact = any(each.op in (Op.SETUP_WITH, Op.UNWIND_JUMP) for each in code)  # these rely on a block's depth
    loops = [range(places[each.arg], index) for index, each in enumerate(code) if each.op in JUMPS]
    spared = set()
    for index, each in reversed(list(enumerate(code))):
        last = found[each].depth == 1 or code[index + 1 : index + 2] and code[index + 1] in spared
        if (
            each.op is Op.POP
            and last
            and not (exact and found[each].blocks)
            and not any(index in loop for loop in loops)
        ):
            spared.add(each)
    fit_frame(function)
    small = has_small_frame(function)
    function.code = [each for each in code if each not in spared]
    fit_frame(function)
    if small and not has_small_frame(function):
        function.code = code
