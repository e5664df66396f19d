"""`lite show` and `lite info` beside onnx as whole processes, in a board's heap, and as models grow."""

import hashlib
import importlib.util
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from tests.harness import report, targets
from tests.harness.shared import protos
from tests.harness.toolchain import ROOT

MODELS = ROOT / ".tools/models"
URL = "https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/onnx/"
BOARD_SCRIPT = Path(__file__).parent / "micro/onnx_heap.py"
COST_SCRIPT = Path(__file__).parent / "micro/onnx_cost.py"
PARTS = {"printer": "show", "summary": "info"}  # and the command that gives the same text

# A child's peak memory starts from its parent's, so a bare interpreter starts each process.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ), 0)
unit = 2**20 if sys.platform == "darwin" else 2**10
print(time.perf_counter() - start, usage.ru_maxrss / unit, file=sys.stderr)
sys.exit(status > 0)
"""
TIMED = """
import sys, time
%s
start = time.perf_counter()
%s
sys.stdout.flush()
print(time.perf_counter() - start, file=sys.stderr)
"""
ONNX = {
    "info": """
print(collections.Counter(node.op_type for node in graph.node), graph.input, graph.output)
print(sum(math.prod(tensor.dims) for tensor in graph.initializer))
""",
    # onnx cannot abbreviate, so it gets the easier job of printing the model without its weights.
    "show": "graph.ClearField('initializer'); print(onnx.printer.to_text(model))",
    "show --full": "print(onnx.printer.to_text(model))",
}


def download(name):
    path = MODELS / name
    if not path.exists():
        MODELS.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".part")
        with urllib.request.urlopen(URL + name, timeout=300) as response, open(partial, "wb") as file:
            shutil.copyfileobj(response, file)
        partial.rename(path)
    return path


def process(imports, work, *arguments):
    """Seconds in all, seconds after the imports, peak MiB, and a digest of stdout."""
    with tempfile.TemporaryFile() as out:
        command = [sys.executable, "-S", "-c", LAUNCHER, "-c", TIMED % (imports, work), *map(str, arguments)]
        done = subprocess.run(command, cwd=ROOT, stdout=out, stderr=subprocess.PIPE, check=True)
        out.seek(0)
        digest = hashlib.sha256()
        while chunk := out.read(1 << 20):
            digest.update(chunk)
    working, whole, memory = map(float, done.stderr.split()[-3:])
    return whole, working, memory, digest.digest()


def lite(job, path):
    name, *flags = job.split()
    return process(
        f"import lite.host.cli, lite.host.commands.{name}",
        "assert not lite.host.cli.main()",
        name,
        path,
        *flags,
    )


def onnx(job, path):
    load = "model = onnx.load(sys.argv[1]); graph = model.graph\n"
    return process("import collections, math, onnx", load + ONNX[job], path)


def best(results):
    return [min(column) for column in zip(*results)]


def beside_onnx(paths):
    rows = []
    for path in paths:
        for job in ONNX:
            runs = [(lite(job, path), onnx(job, path)) for _ in range(1 if "full" in job else 3)]
            ours, theirs = map(best, zip(*runs))
            assert "full" not in job or ours[3] == theirs[3], "the texts differ"
            rows.append(
                [f"{job}, {path.stat().st_size / 1e6:.0f} MB"]
                + [f"{ours[0]:.2f}", f"{theirs[0]:.2f}", f"{ours[0] / theirs[0]:.2f}"]
                + [f"{ours[1]:.2f}", f"{theirs[1]:.2f}", f"{ours[2]:.0f}", f"{theirs[2]:.0f}"]
            )
    header = [
        "Command",
        "lite, s",
        "onnx, s",
        "Ratio",
        "lite less imports",
        "onnx less imports",
        "lite, MiB",
        "onnx, MiB",
    ]
    report.table(header, rows)


def on_a_board(path):
    rows = []
    for part, job in PARTS.items():
        for target, heap in [("arm-bundle", "48K"), ("arm-bytecode", "48K"), ("arm", "96K")]:
            start = time.perf_counter()
            done = targets.run(target, BOARD_SCRIPT, path, part, heap=heap, check=False)
            seconds = time.perf_counter() - start
            same = hashlib.sha256(done.stdout).digest() == lite(job, path)[3]
            rows.append([f"{part}, {target}", heap, "yes" if same else "NO", f"{seconds:.1f}"])
    report.table(["90 MB model on emulated 32-bit ARM", "Heap", "Same text as the command", "s"], rows)


def light_models():
    """The models in onnx's own package. They have many nodes, and each weight is an input too."""
    benched = targets.benched()
    folder = Path(importlib.util.find_spec("onnx").origin).parent / "backend/test/data/light"
    rows = []
    for path in sorted(folder.glob("*.onnx")):
        # A firmware with a large heap is slow here: each collection scans the ballast that fills it.
        done = targets.run(
            benched.native, BOARD_SCRIPT, path, "summary", heap="48K", timeout=3600, check=False
        )
        same = hashlib.sha256(done.stdout).digest() == lite("info", path)[3]
        rows.append([path.stem, "yes" if same else "NO"])
    report.table([f"Summary in 48K, {benched.title}", "Same text as the command"], rows)


def nesting():
    benched = targets.benched()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        for levels in (0, 8, 32):
            path.write_bytes(protos.nested(levels, chain(20)))
            runs = [targets.run(benched.native, COST_SCRIPT, path, part, heap="225K") for part in PARTS]
            rows.append([str(levels), *(f"{int(size):,}" for done in runs for size in done.stdout.split())])
    columns = [f"{part}'s {memory}" for part in PARTS for memory in ("heap", "stack")]
    report.table([f"Subgraphs deep; bytes beside the imports, {benched.title}", *columns], rows)


def chain(count):
    attribute = protos.field(1, "axis") + protos.field(3, 1) + protos.field(20, 2)
    return protos.graph(
        [protos.node("Softmax", [f"v{at}"], [f"v{at + 1}"], [attribute]) for at in range(count)]
    )


def write_large(path, size):
    """A model of one tensor of zeros. They are a hole in the file, so it takes no room."""
    head = protos.tensor("w", 1, [size // 4]) + b"\x4a" + protos.varint(size)
    head = b"\x2a" + protos.varint(len(head) + size) + head
    with open(path, "wb") as file:
        file.write(protos.field(1, 10) + b"\x3a" + protos.varint(len(head) + size) + head)
        file.seek(size, 1)
        file.write(protos.field(8, protos.field(2, 21)))


def growth():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        for count, levels in [(1000, 0), (10_000, 0), (100_000, 0), (10_000, 48)]:
            path.write_bytes(protos.nested(levels, chain(count)))
            show, info = lite("show", path), lite("info", path)
            title = f"{count:,} nodes" + f", {levels} subgraphs deep" * (levels > 0)
            rows.append(
                [
                    title,
                    *(f"{run[1] / count * 1e6:.0f} us a node" for run in (show, info)),
                    f"{max(show[2], info[2]):.0f}",
                ]
            )
        write_large(path, 3 * 10**9)
        show, info = lite("show", path), lite("info", path)
        rows.append(
            ["One tensor of 3 GB", f"{show[1]:.3f} s", f"{info[1]:.3f} s", f"{max(show[2], info[2]):.0f}"]
        )
    report.table(["Generated model", "show, less imports", "info, less imports", "MiB"], rows)


def main():
    try:
        paths = [download(name) for name in ("model.onnx", "model_quantized.onnx")]
    except OSError as error:
        print(f"NOT MEASURED: the models could not be downloaded ({error})\n")
    else:
        beside_onnx(paths)
        on_a_board(paths[0])
    light_models()
    nesting()
    growth()
