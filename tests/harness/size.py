"""`make size`: what each part of lite costs once it is in use, in bytes of `.mpy` and of heap.

A figure counts every module that the part loads, the objects made, and machine code. It is taken on 32-bit
ARM MicroPython, where one above its ceiling fails, and on FIRMWARE if that is given.
The ceilings are in size_ceilings.csv. Lower one when its part shrinks.
"""

import csv
import os
import subprocess
import sys
from pathlib import Path

from lite.host.build import machine_code
from tests.harness import firmware, report, targets, toolchain

BOARD = "rpi_pico"
CEILINGS = Path(__file__).with_name("size_ceilings.csv")
COLUMNS = ["Native .mpy", "Native heap", "Bytecode .mpy", "Bytecode heap"]

_SMALL = "The small logger"
_LOGGER = "from lite.log import Logger; log = Logger('app')"
_TENSOR = "from lite.tensor import Tensor, compact; tensor = Tensor(b'1234', (4,), 'int8')"

PARTS = {
    "Vector and String": "from lite.vector import Vector; from lite.string import String; "
    "made = Vector(typecode='h'), String()",
    "Formatter": "from lite.fmt import format_into; format_into(bytearray(8), '%d', 1)",
    "Checks": "import lite.check",
    "A Logger": _LOGGER,
    "A Logger with a 2 kB ring": "from lite.log import Logger; from lite.log.ring import Ring; "
    "log = Logger('app', sink=Ring(bytearray(2048)))",
    _SMALL: _LOGGER,
    "capture of an array": "from array import array; from lite.capture import capture; "
    "capture('x', array('f', [1, 2]))",
    "A Tensor": "from lite.tensor import Tensor; tensor = Tensor(b'1234', (4,), 'int8')",
    "A Tensor and the compact printer": _TENSOR,
    "ONNX reader and printer": "from lite.onnx import printer",
    "A Tracer": "from lite.trace import Tracer; tracer = Tracer()",
}
_EVERYTHING = "All board code"

# One function, so that nothing is compiled or stored between the two readings. The deep `repr` overwrites
# the stack, where a stale pointer from an import can keep a kilobyte of garbage alive.
_MEASURE = """
import gc, sys
def measure():
    gc.collect()
    before = gc.mem_alloc()
    %s
    gc.collect()
    repr([[[[[[[[[[[[0]]]]]]]]]]]])
    gc.collect()
    return gc.mem_alloc() - before
print(measure(), *(module.__file__ for name, module in sys.modules.items() if name.startswith("lite")))
"""


def native_bytes(files):
    """The machine code in these files. The unix port keeps it outside its heap, and most boards inside."""
    return sum(machine_code.loaded_size(file.read_bytes()) for file in files)


def run_installed(library, code, heap="1M"):
    """Run `code` on 32-bit ARM with the bundle as `lib`: modules keep their paths, which take heap."""
    command = [*toolchain.interpreter("arm"), "-X", f"heapsize={heap}", "-c", code]
    done = subprocess.run(command, cwd=library.parent, env={"MICROPYPATH": library.name}, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b""), done.stderr.decode()
    return done.stdout


def _library(arch, features="all"):
    return targets.bundle("--board", BOARD, "--march", arch, "--features", features)


def _file_bytes(files):
    return sum(file.stat().st_size for file in files)


def measure(code, arch, features="all", on_firmware=False):
    """The bytes of `.mpy` that `code` loads from a bundle, and the heap that it leaves taken on a board."""
    library, script = _library(arch, features), _MEASURE % code
    if on_firmware:
        done = firmware.run(toolchain.given("FIRMWARE"), library, ["-c", script], heap=2**29, timeout=60)
        assert not done.returncode, done.stderr.decode()
        output = done.stdout
    else:
        output = run_installed(library, script)
    heap, *paths = output.decode().splitlines()[-1].split()
    files = [library.parent / path.lstrip("/") for path in paths]
    return _file_bytes(files), int(heap) + (0 if on_firmware else native_bytes(files))


def figures(on_firmware=False):
    """Each part's figure in each of `COLUMNS` that applies."""
    arches = firmware.ARCHITECTURE if on_firmware else "armv6m", "none"
    found = {}
    for title, code in PARTS.items():
        features = "log_small" if title == _SMALL else "all"
        sizes = [size for arch in arches for size in measure(code, arch, features, on_firmware)]
        found[title] = dict(zip(COLUMNS, sizes))
    totals = (_file_bytes(_library(arch).rglob("*.mpy")) for arch in arches)
    found[_EVERYTHING] = dict(zip(COLUMNS[::2], totals))
    return found


def _print(title, found):
    rows = [
        [part, *(f"{sizes[key]:,}" if key in sizes else "" for key in COLUMNS)]
        for part, sizes in found.items()
    ]
    report.table([title, *COLUMNS], rows)


def excesses(found, path=CEILINGS):
    """A line for each figure that is above its ceiling, or has none."""
    with open(path, newline="") as file:
        ceilings = {row["Part"]: row for row in csv.DictReader(file)}
    for part, sizes in found.items():
        for column, size in sizes.items():
            ceiling = int(ceilings.get(part, {}).get(column) or 0)
            if size > ceiling:
                yield f"ABOVE ITS CEILING: {part}, {column}: {size:,} bytes, of {ceiling:,}"


def main():
    """Print the tables. Return what is above its ceiling, if anything is."""
    found = figures()
    _print("Bytes, on 32-bit ARM (armv6m)", found)
    if os.environ.get("FIRMWARE"):
        _print("Bytes, on the emulated Cortex-M3", figures(on_firmware=True))
    return "\n".join(excesses(found)) or None


if __name__ == "__main__":
    try:
        sys.exit(main())
    except toolchain.UnavailableError as error:
        sys.exit(f"make size needs the 32-bit interpreter. {error}")
