"""A mix of log calls, as ratios to a bare `print` with `%`; and the soak.

Set LOGGING to a copy of micropython-lib's `logging.py` to time that too.
"""

import json
import os
import platform
from pathlib import Path
from statistics import geometric_mean

from tests.bench.micro.log_mix import OTHERS, WITH_VALUES
from tests.harness import report, targets

MICRO = Path(__file__).parent / "micro"
HOLES = 500
FORMATTED = slice(len(WITH_VALUES))
ROWS = {
    "text": "Text line (target: 2 / 4 native, else 8 / 15)",
    "ring": "Ring record (the same)",
    "off": "Level off (0.2)",
    "adds": "A timestamp adds (0.7 native, else 3)",
    "drain": "Draining a record to text (5 native, else 20)",
    "front": "The `logging` front",
    "format": "The front with a `format`",
    "handler": "The front with a `StreamHandler`",
    "peer": "micropython-lib: text line",
    "peer off": "micropython-lib: level off",
}


def measure(target, holes=0):
    """{way: [the time of each call of the mix]}"""
    peer = [Path(path).resolve() for path in [os.environ.get("LOGGING")] if path]
    calls = 20 if targets.benched().counts_instructions else 200
    times = json.loads(targets.run(target, MICRO / "log.py", calls, holes, *peer).stdout)
    times["adds"] = [dated - plain for dated, plain in zip(times["timestamp"], times["text"])]
    return times


def summary(times, way, base, calls=FORMATTED):
    """The geometric mean and the worst of the ratios of `times[way]` to `base`."""
    ratios = [max(time / each, 0.01) for time, each in zip(times[way][calls], base[calls])]
    return f"{geometric_mean(ratios):.2f} / {max(ratios):.2f}"


def speed():
    native, bytecode, title, _ = targets.benched()
    builds = {"Native": native, "Bytecode": bytecode, "Source": bytecode.replace("-bytecode", "-source")}
    builds = {name: target for name, target in builds.items() if target in targets.TARGETS}
    runs = [measure(target) for target in builds.values()]
    rows = [
        [text, *(summary(run, way, run["print"]) for run in runs)]
        for way, text in ROWS.items()
        if way in runs[0]
    ]
    report.table([f"Times a bare print on {title}: mean / worst", *builds], rows)

    broken = [measure(target, HOLES) for target in builds.values()]
    rows = [
        [f"{text} with {HOLES} holes in the heap, to without"]
        + [summary(holed, way, run[way]) for holed, run in zip(broken, runs)]
        for way, text in (("text", "Text line"), ("ring", "Ring record"))
    ]
    if "peer" in runs[0]:
        everything = slice(len(WITH_VALUES + OTHERS))
        for way in "text", "front", "format", "handler":
            ratios = [summary(run, way, run["peer"], everything) for run in runs]
            rows.append([f"{ROWS[way].split(' (')[0]} to micropython-lib's, the other calls too", *ratios])
    report.table(["Mean / worst", *builds], rows)


def limits():
    """What only a firmware shows."""
    builds = {"Native": "firmware", "Bytecode": "firmware-bytecode"}
    runs = [json.loads(targets.run(target, MICRO / "log_limits.py").stdout) for target in builds.values()]
    rows = []
    for way, text in ("text", "Text line"), ("ring", "Ring record"):
        rows.append([f"{text}: bytes of stack (target: 2,000)", *(f"{run[way][0]:,}" for run in runs)])
        rows.append([f"{text} of small ints: bytes of stack", *(f"{run[way][2]:,}" for run in runs)])
        rows.append([f"{text} inside another, to a lone one (2)", *(f"{run[way][1]:.2f}" for run in runs)])
    report.table(["Worst", *builds], rows)


def soak(target, way, calls):
    """The calls that a 40 kB heap lasts for, the heap that they take, and the bytes that they write."""
    return json.loads(targets.run(target, MICRO / "soak.py", way, calls, heap="40000", timeout=900).stdout)


def main():
    speed()
    if targets.benched().counts_instructions:
        limits()
    target = "x86-bundle" if platform.machine() == "x86_64" else "arm-bundle"
    ways = {"lite, mixed calls": "lite", "`print` with `%`": "print"}
    rows = [[title, *(f"{n:,}" for n in soak(target, way, 1_000_000))] for title, way in ways.items()]
    report.table([f"Soak on {target}, collector off", "Calls made", "Heap taken", "Bytes written"], rows)
