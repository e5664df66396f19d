"""Vector, String and Window beside list, array, bytearray and deque, on 32-bit MicroPython."""

import json
from pathlib import Path

from tests.harness import report, targets

SCRIPT = Path(__file__).parent / "micro/containers.py"


def main():
    benched = targets.benched()
    bytecode, bundle = (
        json.loads(targets.run(each, SCRIPT).stdout) for each in (benched.bytecode, benched.native)
    )
    print(
        f"On {benched.title}. Per operation, loop included; a ratio above 1 means that the built-in wins.\n"
    )
    rows = []
    for (title, peer, slow, base, *_), (_, _, fast, again, *heap) in zip(bytecode["times"], bundle["times"]):
        cost = f"{again * 1000:,.0f}" if benched.counts_instructions else f"{again:.2f}"
        ratios = f"{fast / again:.2f}", f"{slow / base:.2f}"
        rows.append([title, peer, cost, *ratios, *(f"{size:,.1f}" for size in heap)])
    unit = "Its instructions" if benched.counts_instructions else "Its µs"
    report.table(
        ["Operation", "Built-in", unit, "Native ×", "Bytecode ×", "Heap B, lite", "Heap B, built-in"], rows
    )
    report.table(
        ["Bytes per element, of 1,000", "Grown", "With a limit", "Built-in", "Grown"],
        [[cell if isinstance(cell, str) else f"{cell:.2f}" for cell in row] for row in bundle["weights"]],
    )
