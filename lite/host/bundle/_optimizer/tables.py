"""Keep in a file's tables only the names and constants that it needs."""

from __future__ import annotations

from collections import Counter

from lite.host.bundle._optimizer import mpy
from lite.host.bundle._optimizer.code import MAKERS, NAMED, Function, Op, functions
from lite.host.bundle._optimizer.names import is_placeholder, is_private_attribute, is_private_global

_CLASS_PREAMBLE = 4  # instructions, which set `__module__` and `__qualname__`
_LONGEST_NAME = 40


def forget_names(module: Function) -> None:
    """Call each private class, function and parameter `_`, and each function inside another.

    Only a traceback or a `repr` would show these names, and they are no longer the source's.
    """
    for function in functions(module):
        function.parameters = ["_" if is_placeholder(name) else name for name in function.parameters]
        private = is_private_global if function is module else is_private_attribute
        stored = {each.arg for each in function.code if each.op is Op.STORE_NAME}
        for before, each, after in zip(function.code, function.code[1:], function.code[2:]):
            if each.op in MAKERS and before.op is Op.LOAD_BUILD_CLASS and private(each.arg.name):
                after.arg = "_"
                del each.arg.code[:_CLASS_PREAMBLE]
        for child in function.children:
            if isinstance(child, Function) and (private(child.name) or child.name not in stored):
                child.name = "_"


def rebuild(file: mpy.File) -> None:
    """The first 128 entries of a table take a byte less to refer to, so the commonest names go first."""
    every = functions(file.module)
    code = [each for function in every for each in function.code]
    for each in code:  # as a name, a short str needs no object of its own in the heap
        if each.op is Op.LOAD_OBJECT and (text := mpy.text_of(each.arg)) and len(text) <= _LONGEST_NAME:
            each.op, each.arg = Op.LOAD_STRING, text
    names = Counter(each.arg for each in code if each.op in NAMED)
    names.update(name for function in every for name in (function.name, *function.parameters))
    file.names[1:] = [name for name, _ in names.most_common()]
    file.constants = list(dict.fromkeys(each.arg for each in code if each.op is Op.LOAD_OBJECT))
