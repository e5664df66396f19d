"""Frames beside text, and the speed of export, capture and decoding."""

import io
import json
import platform
import subprocess
import sys
import tempfile
import time
from array import array
from pathlib import Path
from unittest import mock

from lite.log import Logger
from lite.log.ring import Ring
from lite.trace import capture
from tests.bench.micro.frames import log_mix
from tests.harness import report, targets

SCRIPT = Path(__file__).parent / "micro/frames.py"
INTERPRETER = "x86" if platform.machine() == "x86_64" else "arm"
ELEMENTS = 10_000_000


def sent(move, count, batch):
    """What `Ring.drain` or `Ring.export` writes for the mix, at 50 records a second from 100 s after boot."""
    ring, stream = Ring(bytearray(1 << 14)), io.BytesIO()
    log = Logger("app", 0, ring, timestamp=True)
    with mock.patch("lite.log._logger.ticks_ms", iter(range(100_000, 1 << 30, 20)).__next__):
        for i in range(count):
            log_mix(log, i)
            if i % batch == batch - 1:
                move(ring, stream)
    return stream.getvalue()


def sizes():
    print("A typical mix of 8 formats, with 8-byte floats; framing and definitions included.\n")
    rows = []
    for count, batch in (
        (1000, 100),
        (1000, 20),
        (1000, 5),
        (1000, 2),
        (1000, 1),
        (200, 20),
        (200, 5),
        (40, 20),
    ):
        text, frames = (len(sent(move, count, batch)) for move in (Ring.drain, Ring.export))
        rows.append([count, batch, f"{text:,}", f"{frames:,}", f"{frames / text:.2f}"])
    report.table(["Records", "Per export", "Text B", "Frames B", "Ratio"], rows)


def board():
    print(f"32-bit MicroPython ({INTERPRETER}) with a 1 MB heap, in µs and as a ratio to the baseline.\n")
    results = [
        json.loads(targets.run(each, SCRIPT, heap="1M").stdout)
        for each in (INTERPRETER, INTERPRETER + "-bundle")
    ]
    rows = [
        [title, baseline, *(f"{each[work]:.2f} ({each[work] / each[base]:.2f}×)" for each in results)]
        for title, work, baseline, base in (
            ("export, a record", "export", "drain", "drain"),
            ("capture, a float32", "capture", 'print("%.9g")', "print"),
        )
    ]
    report.table(["Work", "Baseline", "Source", "Bundle"], rows)


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return f"{time.perf_counter() - start:.2f}"


def host():
    def decode(*arguments):
        command = [sys.executable, "-m", "lite", "decode", *arguments]
        return seconds(subprocess.run, command, capture_output=True, check=True)

    with tempfile.TemporaryDirectory() as folder:
        tensors, records = Path(folder, "tensors"), Path(folder, "records")
        records.write_bytes(sent(Ring.export, 10_000, 100))
        with open(tensors, "wb") as file:
            captured = seconds(capture, "x", array("f", range(ELEMENTS)), file)
        rows = [
            [f"capture, {ELEMENTS:,} float32", captured],
            ["lite decode --npz of that", decode(tensors, "--npz", Path(folder, "out.npz"))],
            ["lite decode, 10,000 records", decode(records)],
        ]
    report.table(["On CPython", "Seconds"], rows)


def main():
    sizes()
    board()
    host()
