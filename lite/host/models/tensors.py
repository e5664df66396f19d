"""What `lite show` does alike for a model's tensor and for an array in one of NumPy's files."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import BinaryIO

from lite.tensor import Tensor, aten, compact

_COMPARED = 200  # characters of a name: matching is quadratic in them


def write(tensor: Tensor, out: BinaryIO, style: str, full: bool) -> None:
    """Print `tensor` in the style that `--style` names, and a newline."""
    if style == "aten":
        aten.write(tensor, out)
    elif full:
        compact.write(tensor, out, max_values=None)
    else:
        compact.write(tensor, out)
    out.write(b"\n")


def nearest(wanted: str, names: Iterable[str]) -> str:
    """Up to three of `names` that `wanted` may have meant, quoted. Those that contain it are preferred."""
    lowered = {name.lower()[:_COMPARED]: name for name in names}
    key = wanted.lower()[:_COMPARED]
    containing = [name for name in lowered if key in name]
    near = difflib.get_close_matches(key, containing or lowered, n=3, cutoff=0)
    return ", ".join(repr(lowered[name]) for name in near)
