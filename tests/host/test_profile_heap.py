"""On each profile, the default features work with a third of the heap to spare."""

import subprocess
import sys

import pytest

from lite.host.build import compiler, machine_code, profiles
from lite.host.build.features import roots
from tests.harness import size, targets
from tests.harness.toolchain import ROOT

WITHOUT_THREADS = "esp8266", "nrf52840", "pyboard", "samd21"

# Only what is imported takes heap. So these are programs, each of which imports all of some features.
PROGRAMS = {
    "samd21": ["log_small", "capture"],
    "esp8266": ["log_small capture"],
    "nrf52840": ["log ring"],
    "pyboard": ["core", "log capture vector"],
    "esp32": ["core capture", "log ring file capture", "log capture weights vector"],
    "rpi_pico_w": ["core ring file flash syslog hexdump clock logging", "core tensor trace", "core onnx"],
}
ROOMIER = dict.fromkeys(["rpi_pico", "rpi_pico2", "rpi_pico2_w", "unix", "openmv_rt1062"], "rpi_pico_w")
ROOMIER |= dict.fromkeys(["esp32_c3", "esp32_s3"], "esp32")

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
print(*sys.modules)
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
log.info("took %.2f ms", 1.25)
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
    print(model.tensor("fc1.bias").shape)
""",
    "lite.onnx.printer": f"""
with lite.onnx.Model({str(ROOT / "examples/digits/digits.onnx")!r}) as model:
    lite.onnx.printer.write(model, max_values=4)
""",
    "lite.capture": """
lite.capture.capture("x", array.array("h", range(40)))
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
    return f"import array, gc, io{imports}" + SET_ASIDE % (spare // 16 + 1) + "".join(works)


def check(board, features, heap, spare):
    switches = ("SINGLE_FLOATS", "NO_THREADS") if board.name in WITHOUT_THREADS else ("SINGLE_FLOATS",)
    library = targets.bundle("--board", board.name, switches=switches)
    script = program(features, spare)
    if board.native:  # this interpreter keeps machine code outside its heap, and the board inside
        loaded = size.run_installed(library, script + LOADED).splitlines()[-1].decode().split()
        bundle = compiler.build(board, board.features, board.arch, **dict.fromkeys(switches, True))
        files = [bundle.files[path] for path, module in bundle.modules.items() if module.name in loaded]
        heap -= sum(map(machine_code.loaded_size, files))
    output = size.run_installed(library, script, heap)
    assert output == subprocess.check_output([sys.executable, "-c", script], cwd=ROOT)


@pytest.mark.parametrize("name, features", [(name, uses) for name in PROGRAMS for uses in PROGRAMS[name]])
def test_a_program_has_a_third_of_the_heap_to_spare(name, features):
    board = profiles.load(name)
    heap = board.heap * 2 if name == "esp32" else board.heap  # an ESP32's is sure to double, even with Wi-Fi
    check(board, features.split(), heap, spare=heap // 3)


@pytest.mark.xfail(
    strict=True, raises=AssertionError, reason="as bytecode, a ring takes too much heap for this"
)
def test_an_esp32_has_a_third_to_spare_with_the_core_and_a_ring():
    board = profiles.load("esp32")
    heap = board.heap * 2
    check(board, ["core", "ring"], heap, spare=heap // 3)


def test_the_programs_use_every_default_feature_of_a_profile_that_lists_some():
    assert PROGRAMS.keys() | ROOMIER.keys() == set(profiles.names())
    for name, programs in PROGRAMS.items():
        defaults = profiles.load(name).features
        assert defaults == ("all",) or set(defaults) <= set(" ".join(programs).split())


def test_a_pico_holds_every_module_at_once():
    board = profiles.load("rpi_pico")
    check(board, ["all"], board.heap, spare=0)


def test_the_boards_left_out_have_more_heap_for_the_same_features():
    for name, tested in ROOMIER.items():
        board, smaller = profiles.load(name), profiles.load(tested)
        assert board.heap >= smaller.heap and board.features == smaller.features
