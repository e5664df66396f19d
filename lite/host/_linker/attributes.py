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

from lite.host._linker.scopes import Source, bindings, is_internal, short_names
from lite.host._optimizer.names import FREE_ATTRIBUTES, is_private

# An internal class may have these too, but they are also asked of objects that are not lite's.
_FOREIGN = {name for kind in (str, bytes, list, dict, io.BytesIO, threading.Lock()) for name in dir(kind)}

# A string that `getattr` may look for: one word, or a key in one of the ONNX printer's layouts.
_LOOKED_UP = re.compile(r"^\w+$|(?<=[$+])\w+")


@dataclass(eq=False)
class Family:
    """Classes that inheritance relates, so that one object may have any of their attributes."""

    internal: bool = True  # whether users never get one of their objects
    attributes: set[str] = field(default_factory=set)
    new_names: set[str] = field(default_factory=set)


def find_families(sources: list[Source]) -> dict[str, Family]:
    """The family of each class, by its name."""
    classes = [(source, node) for source in sources for node in source.find(ast.ClassDef)]
    families = {node.name: Family() for _, node in classes}
    for _, node in classes:
        for base in families.keys() & map(ast.unparse, node.bases):
            old, new = families[node.name], families[base]
            families = {name: new if family is old else family for name, family in families.items()}
    for source, node in classes:
        family = families[node.name]
        family.internal &= is_internal(source.name, node.name)
        family.attributes.update(bindings(node))
        for each in ast.walk(node):
            if isinstance(each, ast.Attribute) and getattr(each.value, "id", None) == "self":
                family.attributes.add(each.attr)
    return families


def choose_attributes(sources: list[Source], families: set[Family]) -> dict[str, str]:
    """New names for the attributes that start with `_`, and for those that only internal classes have."""
    fixed = {word for source in sources for text in source.strings for word in _LOOKED_UP.findall(text)}
    chosen = {}
    probed = {node.value for source in sources for node in source.probes}  # so no other class may share it
    uses = Counter(name for source in sources for name in source.attributes)
    for name in sorted(uses, key=lambda name: (name in probed, -uses[name])):
        owners = [family for family in families if name in family.attributes and name not in probed]
        internal = bool(owners) and all(family.internal for family in owners)
        if name not in fixed and (is_private(name) or (internal and name[0] != "_" and name not in _FOREIGN)):
            owners = owners or list(families)
            if internal:
                pool = itertools.chain(FREE_ATTRIBUTES, short_names())
            else:  # these keep clear of the attributes of users' subclasses
                pool = itertools.chain("_", short_names(string.digits))
            chosen[name] = next(new for new in pool if not any(new in each.new_names for each in owners))
            for family in owners:
                family.new_names.add(chosen[name])
    return chosen
