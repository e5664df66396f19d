"""On the qemu port: the stack that log calls take, and what a call costs that interrupts another.

Prints JSON. The stack is painted before a call, and what is no longer painted after it was used.
"""

import io
import json
import time

import machine
import micropython
from log_mix import WITH_VALUES

from lite.log import INFO, Logger
from lite.log.ring import Ring

RAM_END = 0x400000  # where the stack of the board MPS2_AN385 starts
PAINT = 0x1A2B3C4D
CLEAR, DEEPEST = 400, 6000  # bytes below the caller's frame. Painting itself uses the first few hundred
ODD = ("%y", 1), ("%d %d", 1), ("%d", 1, 2.5), ("%d", "x"), ("%s %c", None, b"\xff"), ("%r", 0.1), ("%d", 2.5)


def stack_of(log, call):
    fmt, first, second = call[0], call[1], call[-1]
    here = (RAM_END - micropython.stack_use()) & ~3
    for address in range(here - DEEPEST, here - CLEAR, 4):
        machine.mem32[address] = PAINT
    micropython.heap_lock()  # as in an interrupt, where large frames come from the stack too
    if len(call) > 2:
        log.info(fmt, first, second)
    else:
        log.info(fmt, first)
    micropython.heap_unlock()
    address = here - DEEPEST
    while machine.mem32[address] == PAINT:
        address += 4
    return here - address


def timed(log, call):
    start = time.ticks_us()
    log.info(*call)
    return time.ticks_diff(time.ticks_us(), start)


class Interrupting:
    """A value whose text is asked for in the middle of a log call, and then makes another."""

    def __init__(self, log, call):
        self.log, self.call = log, call

    def __str__(self):
        self.time = timed(self.log, self.call)
        return ""


def collision_of(log, call):
    inner = Interrupting(log, call)
    log.info("%s", inner)
    return inner.time / timed(log, call)


results = {}
for way, sink in ("text", io.BytesIO(8000)), ("ring", Ring(bytearray(2048))):
    logger = Logger("app", INFO, sink, timestamp=True)
    stack = max(stack_of(logger, call) for call in WITH_VALUES + ODD)
    collision = max(collision_of(logger, call) for call in WITH_VALUES)
    results[way] = stack, collision, stack_of(logger, ("%d of %d", 2, 5))
    assert not logger.dropped
print(json.dumps(results))
