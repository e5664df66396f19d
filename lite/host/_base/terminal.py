"""Keep text from files and boards from driving the terminal."""

import re

_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\udc80-\udcff]")


def printable(line: str) -> str:
    """Return `line` with control characters, and bytes that were not UTF-8, as `\\xNN`."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", line)
