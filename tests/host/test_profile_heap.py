"""Each profile's default features work with a third of its heap to spare, or what `TIGHT` says."""

import subprocess
import sys

import pytest

from lite.host.build import profiles
from lite.host.build.features import roots
from tests.harness import size, targets
from tests.harness.toolchain import ROOT

ROOMIER = dict.fromkeys(["rpi_pico", "rpi_pico2", "rpi_pico2_w", "unix", "openmv_rt1062"], "rpi_pico_w")
ROOMIER |= dict.fromkeys(["esp32_c3", "esp32_s3"], "esp32")

TIGHT = {"esp8266": 4, "pyboard": 4, "rpi_pico_w": 4, "samd21": 6}  # one part in this many is left
WITHOUT_THREADS = "esp8266", "nrf52840", "pyboard", "samd21"

# Only what is imported takes heap, so where everything is installed, each kind of program is tried alone.
USES = [
    "core ring file flash syslog hexdump clock logging".split(),
    "core tensor trace".split(),
    "core onnx".split(),
]

# The ARM interpreter has no asyncio.
NOT_HERE = "lite.log.tasks"

# A pair is one block of the heap, 16 bytes.
SET_ASIDE = """
spare = None
for i in range(%d):
    spare = (spare, i)
"""

LOADED = """
import sys
print()
print(*(module.__file__ for name, module in sys.modules.items() if name.startswith("lite")))
"""

# Work for each module, done if the bundle has it. What it makes stays alive to the end.
WORK = {
    "lite.vector": """
samples = lite.vector.Vector(typecode="h")
for i in range(300):
    samples.push_back(i * 7 - 1000)
print(sum(samples))
""",
    "lite.string": """
text = lite.string.String("sum")
text.printf(" %d %.3f", sum(samples), 0.0625)
print(text)
""",
    "lite.fmt": """
line = bytearray(40)
print(bytes(line[: lite.fmt.format_into(line, "%08x %e", 48879, 0.5)]))
""",
    "lite.log": """
log = lite.log.Logger("app", level=lite.log.INFO)
for i in range(50):
    log.info("step %d of %s: %5x", i, "run", i * i)
""",
    "lite._base.digits": """
log.info("took %.2f ms", 1.125)
""",
    "lite.check": """
try:
    lite.check.ensure_at_most(len(samples), 100, "samples")
except ValueError as error:
    log.info("%s", str(error))
""",
    "lite.log.ring": """
ring = lite.log.ring.Ring(bytearray(1024))
recorder = lite.log.Logger("irq", level=lite.log.INFO, sink=ring)
for i in range(20):
    recorder.info("edge %d", i)
print(ring.drain(io.BytesIO()))
""",
    "lite.tensor.stats": """
tensor = lite.tensor.Tensor(samples, (20, 15))
print(tensor)
lite.tensor.aten.write(tensor)
lite.tensor.stats.log_stats(log, "x", tensor[0])
""",
    "lite.onnx": f"""
with lite.onnx.Model({str(ROOT / "examples/digits/digits.onnx")!r}) as model:
    lite.onnx.printer.write(model, max_values=4)
""",
    "lite.trace": """
lite.trace.capture("x", tensor)
""",
}


def program(features, spare):
    """Import every public module, set `spare` bytes aside, and work in what is left."""
    names = roots(features)
    # As boards' programs do, collect between imports: their garbage would leave the heap in fragments.
    imports = "".join(
        f"\nimport {name}; gc.collect()" for name in names if "._" not in name and name != NOT_HERE
    )
    works = [work for name, work in WORK.items() if name in names]
    assert works
    return f"import gc, io{imports}" + SET_ASIDE % (spare // 16 + 1) + "".join(works)


def check(board, features, heap, spare):
    arm = str(board.arch).startswith("arm") and board.native
    switches = ("SINGLE_FLOATS",) + ("NO_THREADS",) * (board.name in WITHOUT_THREADS)
    options = [] if arm else ["--bytecode"]
    library = targets.bundle("--board", board.name, *options, switches=switches)
    script = program(features, spare)
    loaded = size.run_installed(library, script + LOADED).split(b"\n")[-2].decode().split()
    machine_code = size.native_bytes(library.parent / file for file in loaded) if arm else 0
    output = size.run_installed(library, script, heap - machine_code)
    assert output == subprocess.check_output([sys.executable, "-c", script], cwd=ROOT)


@pytest.mark.parametrize("name", [name for name in profiles.names() if name not in ROOMIER])
def test_default_features_work_with_heap_to_spare(name):
    board = profiles.load(name)
    heap = board.heap * (2 if name.startswith("esp32") else 1)  # an ESP32's doubles when it first runs out
    for features in USES if board.features == ("all",) else [board.features]:
        check(board, features, heap, spare=heap // TIGHT.get(name, 3))


def test_a_pico_holds_every_module_at_once():
    board = profiles.load("rpi_pico")
    check(board, ["all"], board.heap, spare=0)


def test_the_boards_left_out_have_more_heap_for_the_same_features():
    for name, tested in ROOMIER.items():
        board, smaller = profiles.load(name), profiles.load(tested)
        assert board.heap >= smaller.heap and board.features == smaller.features
