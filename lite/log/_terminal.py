"""Raise KeyboardInterrupt in the program from a scheduled callback.

MicroPython can schedule one from 1.29 on. Before that, the only way is to type Ctrl-C on a second terminal,
which rp2, esp32, esp8266 and mimxrt can read on request.
"""

import os
import sys
from io import IOBase

import micropython

from lite._base.compat import const

_CTRL_C = const(3)


class _Keyboard(IOBase):
    """A terminal on which Ctrl-C is held down."""

    def readinto(self, buffer: bytearray) -> int:
        buffer[0] = _CTRL_C
        return 1

    def write(self, data: bytes) -> int:
        return len(data)


def press_ctrl_c() -> None:
    """No jump may come before the callback returns. On firmware that has no way, this raises an error."""
    if sys.implementation.version >= (1, 29):
        return micropython.schedule(micropython.kbd_intr, None)  # type: ignore[misc]
    read_terminals = os.dupterm_notify
    previous = os.dupterm(_Keyboard())
    read_terminals(None)
    os.dupterm(previous)
