"""The loggers' heap, time and stack; and the soak.

Set LOGGING to a copy of micropython-lib's `logging.py`, and times are ratios to its line in the same run.
Without it they are ratios to a bare `print` with `%`. Heap and stack need FIRMWARE.
"""

import json
import os
import platform
from pathlib import Path
from statistics import geometric_mean

from tests.bench.micro.log_mix import OTHERS, WITH_VALUES
from tests.harness import firmware, report, size, targets

MICRO = Path(__file__).parent / "micro"
HOLES = 1000
FORMATTED = slice(len(WITH_VALUES))

# Each way's title, with its limits for the small logger, bytecode and native code. They are means, against
# micropython-lib, and no call may take over twice as long.
WAYS = {
    "text": "A text line (0.75, 1.6, 1)",
    "ring": "A ring record (-, 2.4, 1)",
    "interrupt": "Inside an interrupt, for a text sink (0.25, 0.35, 0.3)",
    "off": "Level off",
    "adds": "A timestamp adds",
    "drain": "Draining a record to text",
    "front": "The `logging` front",
    "format": "The front with a `format`",
    "handler": "The front with a `StreamHandler`",
    "print": "A bare `print`",
    "peer off": "micropython-lib: level off",
}
STACKS = {
    ("text", "ordinary"): "A text line (3,300)",
    ("text", "locked"): "The same with the heap locked, bad formats included",
    ("text", "interrupt"): "Inside an interrupt, for a text sink",
    ("ring", "ordinary"): "A ring record",
    ("ring", "interrupt"): "Inside an interrupt, for a ring",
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
    if way not in times:
        return ""
    ratios = [max(time / other, 0.01) for time, other in zip(times[way][calls], base[calls])]
    return f"{geometric_mean(ratios):.2f} / {max(ratios):.2f}"


def builds():
    """{column: target}"""
    native, bytecode, _, _ = targets.benched()
    found = {"Small": bytecode.replace("-bytecode", "-small"), "Bytecode": bytecode, "Native": native}
    return {name: target for name, target in found.items() if target in targets.TARGETS}


def speed():
    runs = [measure(target) for target in builds().values()]
    base, base_title = ("peer", "micropython-lib's line") if "peer" in runs[0] else ("print", "a bare print")
    rows = [[title, *(summary(run, way, run[base]) for run in runs)] for way, title in WAYS.items()]
    everything = slice(len(WITH_VALUES + OTHERS))
    rows.append(
        ["A text line, the other calls too", *(summary(run, "text", run[base], everything) for run in runs)]
    )
    if targets.benched().counts_instructions:
        means = (geometric_mean(run[base][FORMATTED]) for run in runs)
        rows.append([f"Instructions in {base_title}", *(f"{1000 * mean:,.0f}" for mean in means)])
    rows = [row for row in rows if any(row[1:])]
    report.table([f"Times {base_title} on {targets.benched().title}: mean / worst", *builds()], rows)

    holed_runs = [measure(target, HOLES) for target in builds().values()]
    rows = [
        [title, *(summary(holed, way, run.get(way)) for holed, run in zip(holed_runs, runs))]
        for way, title in (("text", "A text line (2)"), ("ring", "A ring record"))
    ]
    report.table([f"With {HOLES:,} holes in the heap, times the cost without: mean / worst", *builds()], rows)


def heap():
    def taken(part, arch, features="all"):
        return f"{size.measure(size.PARTS[part], arch, features, on_firmware=True)[1]:,}"

    logger, ring = "A Logger", "A Logger with a 2 kB ring"
    rows = [
        ["A Logger (7,500, 22,000, 30,000)", taken(logger, "none", "log_small")],
        ["With a 2 kB ring (-, 36,000, 50,000)", ""],
    ]
    for row, part in zip(rows, (logger, ring)):
        row += [taken(part, "none"), taken(part, firmware.ARCHITECTURE)]
    report.table(["Bytes of heap", *builds()], rows)


def stack():
    runs = [json.loads(targets.run(target, MICRO / "log_limits.py").stdout) for target in builds().values()]
    rows = [
        [title, *(f"{run[way][case]:,}" if way in run else "" for run in runs)]
        for (way, case), title in STACKS.items()
    ]
    report.table(["Most bytes of stack", *builds()], rows)


def soak(target, way, calls):
    """The calls that a 40 kB heap lasts for, the heap that they take, and the bytes that they write."""
    return json.loads(targets.run(target, MICRO / "soak.py", way, calls, heap="40000", timeout=900).stdout)


def main():
    speed()
    if targets.benched().counts_instructions:
        heap()
        stack()
    target = "x86-bundle" if platform.machine() == "x86_64" else "arm-bundle"
    ways = {"lite, mixed calls": "lite", "`print` with `%`": "print"}
    rows = [[title, *(f"{n:,}" for n in soak(target, way, 1_000_000))] for title, way in ways.items()]
    report.table([f"Soak on {target}, collector off", "Calls made", "Heap taken", "Bytes written"], rows)
