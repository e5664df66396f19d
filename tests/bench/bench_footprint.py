"""What `lite validate` takes from a model, on the Cortex-M3. It needs FIRMWARE.

A script allocates the largest arena that it can. It does so once when imported by hand, and once under `lite
validate`, which must then still run a sample and send its captures. The difference is what lite takes.
"""

import os
import tempfile
from pathlib import Path

from lite.host.device import link, script
from lite.host.wire.capture import Captured
from tests.harness import device, firmware, targets, toolchain
from tests.harness.report import table

_MOST_TAKEN = 25_000  # bytes
_PRECISION = 256
_WHOLE_HEAP = 2**24
_SAMPLE = [Captured(run=0, name="x", dtype="float32", shape=(8, 8), data=bytes(256))]

# lite is loaded as from flash. From ROMFS itself, its bytecode would run in place and take no heap.
_MOUNT = """
import io, os, sys, vfs
class File(io.IOBase):
    def __init__(self, file):
        self.readinto = file.readinto
    def ioctl(self, request, argument):
        return 0
class Flash:
    def mount(self, *_):
        pass
    def stat(self, path):
        return os.stat("/rom/lib" + path)
    def open(self, path, mode):
        return File(open("/rom/lib" + path, "rb"))
vfs.mount(Flash(), "/lib")
sys.path[:] = ["/rom/script", "/lib"]
"""

_SCRIPT = """
import gc, micropython, sys
gc.collect()
size = min(gc.mem_free(), %d)
while True:
    try:
        arena = bytearray(size)
        break
    except MemoryError:
        size -= 64
print(size, micropython.stack_use())

def predict(x):
    print(micropython.stack_use())
    if x is not None:
        sys.modules["lite.capture"].capture("x", x)
    return x
"""


def _by_hand(port):
    done = device.mpremote(port, "exec", _MOUNT, "exec", "import model\nmodel.predict(None)")
    return [int(word) for word in done.stdout.split()]


def _validate(port, path, most):
    """Return what the script prints, with an arena of at `most` so many bytes."""
    path.write_text(_SCRIPT % most)
    printed = []
    with link.connect(port) as board:
        board.run(_MOUNT)
        running = script.Script(board, script.Job(str(path), "predict", timeout=120), _SAMPLE, printed.append)
        reply = running.call(_SAMPLE, outputs=1, capturing=True)
    assert reply.results[0].data == reply.captures[0].data == _SAMPLE[0].data
    return [int(word) for line in printed for word in line.split()]


def _validate_with_largest_arena(port, path, alone):
    """Bisect, since the largest arena that the script can allocate may leave no room to run a sample."""
    works, fails = alone - 2 * _MOST_TAKEN, alone
    printed = _validate(port, path, works)
    while fails - works > _PRECISION:
        middle = (works + fails) // 2
        try:
            printed = _validate(port, path, middle)
            works = middle
        except ValueError:
            fails = middle
    return printed


def main():
    if not os.environ.get("FIRMWARE"):
        print("This needs FIRMWARE.")
        return
    rows = []
    for target in ("firmware-bytecode", "firmware"):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.py")
            path.write_text(_SCRIPT % _WHOLE_HEAP)
            with firmware.serve(toolchain.given("FIRMWARE"), targets.library(target), path) as port:
                alone, *stack_alone = _by_hand(port)
                arena, *stack = _validate_with_largest_arena(port, path, alone)
        more_stack = [f"{used - before:,}" for used, before in zip(stack, stack_alone)]
        rows.append((target, f"{alone:,}", f"{arena:,}", f"{alone - arena:,}", *more_stack))
        if target == "firmware-bytecode":
            assert alone - arena <= _MOST_TAKEN, rows
    table(("bytes", "arena alone", "in lite validate", "taken", "more stack: import", "call"), rows)
