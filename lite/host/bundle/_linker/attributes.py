"""Choose short names for the attributes that users cannot name. Unrelated classes use the same ones.

So a class must mention each attribute that its objects get: in its body, or on `self`.
"""

from __future__ import annotations

import ast
import io
import itertools
import re
import string
import threading
from collections import Counter
from dataclasses import dataclass, field

from lite.host.bundle._linker.scopes import Source, bindings, is_internal, read_by, short_names
from lite.host.bundle._optimizer.names import FREE_ATTRIBUTES, is_private

# An internal class may have these too, but they are also asked of objects that are not lite's.
_FOREIGN = {name for kind in (str, bytes, list, dict, io.BytesIO, threading.Lock()) for name in dir(kind)}

# A string that `getattr` may look for: one word, or a key in one of the ONNX printer's layouts.
_LOOKED_UP = re.compile(r"^\w+$|(?<=[$+])\w+")


@dataclass(eq=False)
class Family:
    """Classes that inheritance relates, so that one object may have any of their attributes."""

    internal: bool = True  # whether users never get one of their objects
    attributes: set[str] = field(default_factory=set)
    taken: set[str] = field(default_factory=set)  # names that no other attribute can have


def find_families(sources: list[Source]) -> dict[str, Family]:
    """The family of each class, by its name."""
    classes = [(source, node) for source in sources for node in source.find(ast.ClassDef)]
    families = {node.name: Family() for _, node in classes}
    aliases = {each.asname: each.name for source in sources for each in source.find(ast.alias)}
    for _, node in classes:
        written = {ast.unparse(base).rpartition(".")[2] for base in node.bases}
        for base in families.keys() & {*written, *map(aliases.get, written)}:
            old, new = families[node.name], families[base]
            families = {name: new if family is old else family for name, family in families.items()}
    for source, node in classes:
        family = families[node.name]
        family.internal &= is_internal(source.name, node.name)
        family.attributes.update(bindings(node))
        family.taken.update(read_by(node))  # a member called ValueError would hide the built-in
        for each in ast.walk(node):
            if isinstance(each, ast.Attribute) and getattr(each.value, "id", None) == "self":
                family.attributes.add(each.attr)
    return families


def _take(owners: list[Family], internal: bool) -> str:
    """The shortest name that none of `owners` has yet."""
    if internal:
        pool = itertools.chain(FREE_ATTRIBUTES, short_names())
    else:  # these keep clear of the attributes of users' subclasses
        pool = itertools.chain("_", short_names(string.digits))
    name = next(new for new in pool if not any(new in family.taken for family in owners))
    for family in owners:
        family.taken.add(name)
    return name


def choose_attributes(sources: list[Source], families: set[Family]) -> dict[str, str]:
    """New names for the attributes that start with `_`, and for those that only internal classes have."""
    fixed = {word for source in sources for text in source.strings for word in _LOOKED_UP.findall(text)}
    probed = {node.value for source in sources for node in source.probes}  # so no other class may share it
    uses = Counter(name for source in sources for name in source.attributes)
    chosen = {}
    for name in sorted(uses, key=lambda name: (name in probed, -uses[name])):
        owners = [family for family in families if name in family.attributes and name not in probed]
        internal = bool(owners) and all(family.internal for family in owners)
        hidden = is_private(name) or (internal and name[0] != "_" and name not in _FOREIGN)
        if hidden and name not in fixed:
            chosen[name] = _take(owners or list(families), internal)
    return chosen
