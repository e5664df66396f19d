"""On the qemu port: the stack that log calls take.

Prints JSON. The stack is painted before a call, and what is no longer painted after it was used.
"""

import io
import json

import machine
import micropython
from log_mix import WITH_VALUES
from support import SMALL_LOG

from lite.log import INFO, Logger

RAM_END = 0x400000  # where the stack of the board MPS2_AN385 starts
PAINT = 0x1A2B3C4D
CLEAR, DEEPEST = 400, 6000  # bytes below the caller's frame. Painting itself uses the first few hundred
ODD = ("%y", 1), ("%d %d", 1), ("%d", 1, 2.5), ("%d", "x"), ("%s %c", None, b"\xff"), ("%r", 0.1), ("%d", 2.5)


def stack_of(log, call, lock_heap):
    """With the heap locked, large frames come from the stack too."""
    fmt, first, second = call[0], call[1], call[-1]
    here = (RAM_END - micropython.stack_use()) & ~3
    for address in range(here - DEEPEST, here - CLEAR, 4):
        machine.mem32[address] = PAINT
    if lock_heap:
        micropython.heap_lock()
    if len(call) > 2:
        log.info(fmt, first, second)
    else:
        log.info(fmt, first)
    if lock_heap:
        micropython.heap_unlock()
    address = here - DEEPEST
    while machine.mem32[address] == PAINT:
        address += 4
    return here - address


def stack_in_interrupt(log, call):
    found = []
    micropython.schedule(lambda _: found.append(stack_of(log, call, True)), None)
    for _ in range(1000):
        pass
    return found[0]


sinks = {"text": io.BytesIO(16000)}
if not SMALL_LOG:
    from lite.log.ring import Ring

    sinks["ring"] = Ring(bytearray(2048))
results = {}
for way, sink in sinks.items():
    logger = Logger("app", INFO, sink, timestamp=True)
    results[way] = {
        "ordinary": max(stack_of(logger, call, False) for call in WITH_VALUES),
        "locked": max(stack_of(logger, call, True) for call in WITH_VALUES + ODD),
        "interrupt": max(stack_in_interrupt(logger, call) for call in WITH_VALUES),
    }
    assert not logger.dropped
print(json.dumps(results))
