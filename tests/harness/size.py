"""`make size`: what importing each part of lite costs, in bytes of `.mpy` and of heap. Over budget fails.

A figure counts every module that the import loads, on 32-bit ARM MicroPython. A kB is 1,000 bytes.
"""

import subprocess
import sys
from typing import NamedTuple

from tests.harness import machine_code, report, targets, toolchain

BOARD = "rpi_pico"
ALL_BOARD_CODE = 50_000


class Part(NamedTuple):
    title: str
    features: str
    imports: str
    budgets: tuple = (None, None)  # bytecode .mpy, heap


PARTS = [
    Part("Vector and String", "containers", "lite.vector, lite.string", (3_500, 7_000)),
    Part("Logger with the whole formatter", "log,fmt", "lite.log, lite.fmt", (8_000, 13_000)),
    Part("The same, with a Logger made", "log,fmt", "lite.log, lite.fmt; log = lite.log.Logger('app')"),
    Part("The small logger", "log_small", "lite.log"),
    Part("Formatter", "fmt", "lite.fmt"),
    Part("Checks", "check", "lite.check"),
    Part("Logger with a ring", "ring", "lite.log.ring"),
    Part("Tensor and the compact printer", "tensor", "lite.tensor.compact"),
    Part("ONNX reader and printer", "onnx", "lite.onnx.printer"),
    Part("Tracing", "trace", "lite.trace"),
]

# One function, so that nothing is compiled or stored between the two readings.
_MEASURE = """
import gc, sys
def measure():
    gc.collect()
    before = gc.mem_alloc()
    import %s
    gc.collect()
    return gc.mem_alloc() - before
print(measure(), *(module.__file__ for name, module in sys.modules.items() if name.startswith("lite")))
"""


def native_bytes(files):
    """The machine code in these files. The unix port keeps it outside its heap, and most boards inside."""
    return sum(map(machine_code.heap_bytes, files))


def run_installed(library, code, heap="1M"):
    """Run `code` on 32-bit ARM with the bundle as `lib`: modules keep their paths, which take heap."""
    command = [*toolchain.interpreter("arm"), "-X", f"heapsize={heap}", "-c", code]
    done = subprocess.run(command, cwd=library.parent, env={"MICROPYPATH": library.name}, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b""), done.stderr.decode()
    return done.stdout


def measure(part, *options):
    """The bytes of `.mpy` that `part` loads from a bundle, and the heap that they take on a board."""
    library = targets.bundle("--board", BOARD, "--features", part.features, *options)
    heap, *paths = run_installed(library, _MEASURE % part.imports).decode().split()
    files = [library.parent / path for path in paths]
    return sum(file.stat().st_size for file in files), int(heap) + native_bytes(files)


def total(arch):
    """All board code."""
    library = targets.bundle("--board", BOARD, "--features", "all", "--march", arch or "none")
    return sum(file.stat().st_size for file in library.rglob("*.mpy"))


def main(parts=PARTS, all_board_code=ALL_BOARD_CODE):
    """Print the table. Return 1 if anything is over its budget."""
    rows, excesses = [], []

    def cell(title, size, budget):
        if budget and size > budget:
            excesses.append((title, size, budget))
        return f"{size:,} of {budget:,}" if budget else f"{size:,}"

    for part in parts:
        titles = f"{part.title}, .mpy", f"{part.title}, heap"
        bytecode = map(cell, titles, measure(part, "--bytecode"), part.budgets)
        rows.append([part.title, *bytecode, *(f"{size:,}" for size in measure(part))])
    title = "All board code"
    rows.append([title, cell(title, total(None), all_board_code), "", f"{total('armv6m'):,}", ""])
    rows.append(["micropython-lib's logging 0.6.2 (quoted)", "2,803", "5,300", "", ""])
    report.table(["Bytes", "Bytecode .mpy", "Heap", "Native .mpy (armv6m)", "Heap, with that code"], rows)
    for title, size, budget in excesses:
        print(f"OVER BUDGET: {title}: {size:,} bytes, of {budget:,}", file=sys.stderr)
    return int(bool(excesses))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except toolchain.UnavailableError as error:
        sys.exit(f"make size needs the 32-bit interpreter. {error}")
