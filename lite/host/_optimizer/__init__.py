"""Make a compiled module smaller, without changing what it does.

MicroPython's compiler must fit on a board, so it looks at one statement at a time. This does afterwards
what a larger compiler would. Machine code is left as it is.
"""

from __future__ import annotations

from collections.abc import Container

from lite.host._optimizer import cache, inline, jumps, motion, mpy, peephole, slots, tables
from lite.host._optimizer.code import Function, Op, functions
from lite.host._optimizer.flow import fit_frame, has_small_frame
from lite.host._optimizer.names import Name

_STEPS = jumps.thread, slots.keep_on_stack, slots.share_slots, jumps.share_tails, peephole.simplify


def _shorten(function: Function, variable: Container[Name]) -> None:
    jumps.prune(function)
    motion.spare_locals(function, variable)
    count = None
    while count != (count := len(function.code)):
        for step in _STEPS:
            step(function)
            jumps.prune(function)
    motion.spare_jumps(function)
    jumps.prune(function)
    fit_frame(function)
    if not has_small_frame(function):  # so a few words more cost nothing
        cache.cache(function, variable)
        slots.share_slots(function)
    peephole.skip_pops(function)
    fit_frame(function)


def optimize(data: bytes, exports: Container[str] = ()) -> bytes:
    """A smaller `.mpy` file. Of its private and imported globals, only `exports` are sure to remain."""
    file = mpy.read(data)
    whole = not file.native  # machine code may use any global, and any entry of the tables
    if whole:
        tables.forget_names(file.module)
        inline.substitute(file.module, exports)
        inline.localize(file.module, exports)
    every = functions(file.module)
    variable = {each.arg for function in every for each in function.code if each.op is Op.STORE_GLOBAL}
    for function in every:
        _shorten(function, variable)
    if whole:
        tables.rebuild(file)
    return mpy.write(file)
