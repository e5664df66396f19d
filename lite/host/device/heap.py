"""Count the bytes that code allocates on a device.

`gc.mem_alloc()` before and after gives the count only if the collector did not run in between, and no
firmware says whether it did. So a few scraps of garbage are left in the lowest free blocks beforehand.
After a collection, either something has overwritten them, or the next allocation lands among them.

The count leaves out memory that the firmware takes and gives back within the code, such as a large frame.
"""

from __future__ import annotations

import textwrap

from lite.host.device.session import TIMEOUT, Device, RaisedError, is_out_of_memory

# The device's half. Call `start_count`, then the code, and then `end_count` with what the first returned.
BOARD_CODE = """
import gc
from struct import calcsize
try:
    from uctypes import bytes_at
except ImportError:
    bytes_at = None

SCRAP_SIZE = 3 * calcsize("P")  # a tuple of one item
scraps = [0] * 8  # their ids plus one, which the collector does not take for pointers
expected = [None]  # the bytes of each

def read(identity):
    if identity < 0:  # on a 32-bit board, `id` takes bit 30 of an address for a sign
        identity &= 0x7FFFFFFF
    return bytes_at(identity, SCRAP_SIZE)

def start_count(filler=0x2B5A1C7):
    gc.collect()
    if bytes_at:
        model = (filler,)
        expected[0] = read(id(model))
        for index in range(len(scraps)):
            scraps[index] = id((filler,)) + 1
    return gc.mem_alloc()

def end_count(before):
    grown = gc.mem_alloc() - before
    if grown < 0 or not bytes_at or id((grown,)) < max(scraps):
        return max(grown, 0), False
    for scrap in scraps:
        if read(scrap - 1) != expected[0]:
            return grown, False
    return grown, True
"""

_MEASURE = """
import micropython

def _lite_count(function):
    before = start_count()
    function()
    return end_count(before)

def _lite_lock(function):
    micropython.heap_lock()
    function()  # the end of every command unlocks the heap
"""


def _prepare(device: Device, code: str, setup: str, timeout: float) -> None:
    """Run `setup`, and compile `code` as the function `_lite_code`, which can assign the device's globals."""
    device.run(setup, timeout)
    names = list(compile(code, "<code>", "exec").co_names)
    shared = device.eval_as(f"[name for name in {names} if name in globals()]", list)
    declaration = f"global {', '.join(shared)}" if shared else "pass"
    body = textwrap.indent(f"{declaration}\n{code}", " ")
    device.run(f"def _lite_code():\n{body}")


def allocated(device: Device, code: str, setup: str = "", timeout: float = TIMEOUT) -> int | None:
    """Return the bytes that `code` allocates after `setup`, or None if they cannot be counted.

    The result is 0 only if the code also ran with the heap locked. For that, both are run a second time.
    """
    code, setup = textwrap.dedent(code), textwrap.dedent(setup)
    device.define(BOARD_CODE + _MEASURE, "_lite_count, _lite_lock")
    _prepare(device, code, setup, timeout)
    grown, is_exact = device.eval("_lite_count(_lite_code)", timeout)
    if grown:
        return grown if is_exact else None
    _prepare(device, code, setup, timeout)
    try:
        device.eval("_lite_lock(_lite_code)", timeout)
    except RaisedError as error:
        if not is_out_of_memory(error):
            raise
        return None
    return 0
