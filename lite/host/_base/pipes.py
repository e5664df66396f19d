"""Carry on when a reader such as `head` closes the pipe, so that the exit status still tells the result."""

from __future__ import annotations

import os
import sys
from typing import TextIO


def discard(stream: TextIO) -> None:
    """Send the rest of `stream` nowhere, which keeps the flush at exit quiet too."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def print_verdict(text: str, stream: TextIO | None = None) -> None:
    """Print `text` to `stream`, or stdout, and go on even if nobody reads it to its end."""
    stream = stream or sys.stdout
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        discard(stream)
