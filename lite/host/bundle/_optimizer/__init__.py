"""Make a compiled module smaller, without changing what it does.

MicroPython's compiler must fit on a board, so it looks at one statement at a time. This does afterwards
what a larger compiler would. Machine code is left as it is.

A program can tell that:

- private and inner functions and private classes are called `_`, and such a class has no `__module__`;
- a local may be released earlier, and `except ... as name` may leave the name bound;
- an `__import__` of its own gets True for the names to import;
- a global or a method may be looked up earlier, or only once in a call, unless this module assigns it.
"""

from __future__ import annotations

from collections.abc import Container

from lite.host.bundle._optimizer import cache, inline, jumps, motion, mpy, peephole, pops, slots, tables
from lite.host.bundle._optimizer.code import GENERATOR, Function, Load, Op, functions
from lite.host.bundle._optimizer.flow import fit_frame, has_small_frame, is_understood

_ROUND = (
    jumps.thread,
    jumps.prune,
    slots.keep_on_stack,
    jumps.prune,
    slots.share_slots,
    jumps.share_tails,
    peephole.simplify,
    jumps.prune,
)
_CHANGES = {Op.STORE_GLOBAL: Op.LOAD_GLOBAL, Op.DELETE_GLOBAL: Op.LOAD_GLOBAL, Op.STORE_ATTR: Op.LOAD_METHOD}


def _shorten(function: Function, changing: Container[Load]) -> None:
    """`changing` are the loads whose values may change during a call."""
    jumps.prune(function)
    motion.spare_locals(function, changing)
    count = None
    while count != len(function.code):
        count = len(function.code)
        for step in _ROUND:
            step(function)
    motion.spare_jumps(function)
    jumps.prune(function)
    fit_frame(function)
    if not has_small_frame(function):  # so a few words more cost nothing
        cache.cache(function, changing)
        slots.share_slots(function)
    pops.skip_pops(function)


def _shorten_all(file: mpy.File) -> None:
    every = functions(file.module)
    code = [each for function in every for each in function.code]
    changing = {(_CHANGES[each.op], each.arg) for each in code if each.op in _CHANGES}
    # Machine code may assign any global, and so may the module's body while a generator waits.
    any_global = changing | {(Op.LOAD_GLOBAL, name) for name in file.names}
    native = bool(file.native)
    for function in filter(is_understood, every):
        original = function.copy()
        _shorten(function, any_global if native or function.flags & GENERATOR else changing)
        if has_small_frame(original) and not has_small_frame(function) and function is not file.module:
            vars(function).update(vars(original))


def optimize(data: bytes, exports: Container[str] = ()) -> bytes:
    """A smaller `.mpy` file. Of its private and imported globals, only `exports` are sure to remain."""
    file = mpy.read(data)
    if file.native:  # machine code may use any global, and any entry of the tables
        _shorten_all(file)
    else:
        tables.forget_names(file.module)
        inline.substitute(file.module, exports)
        inline.localize(file.module, exports)
        _shorten_all(file)
        tables.rebuild(file)
    return mpy.write(file)
