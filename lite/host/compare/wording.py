"""Phrases that several messages share, such as counts and lists of names."""

from collections.abc import Collection
from itertools import islice

_MOST = 8


def listing(names: Collection[str]) -> str:
    shown = ", ".join(islice(names, _MOST)) or "nothing"
    return shown if len(names) <= _MOST else f"{shown} and {len(names) - _MOST} more"


def counted(count: int, noun: str) -> str:
    """Such as `1 run` or `2 runs`."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def no_match(captured: Collection[str], known: Collection[str], fed: bool = False) -> ValueError:
    what = "no name matches but the input, which is only fed to the model" if fed else "no name matches"
    return ValueError(f"{what}: the capture has {listing(captured)}; the reference has {listing(known)}")
