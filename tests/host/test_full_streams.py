"""Streams whose `write` returns None, as they do when they take nothing: a full UART, or here a full pipe."""

import io
import os
import subprocess

import numpy as np
import pytest

from lite._base import output
from lite.log import Logger
from lite.log.ring import Ring
from lite.tensor import npy
from tests.harness import targets

SCRIPT = """
import sys
from lite.log import Logger
from lite.log.ring import Ring
from lite.tensor import npy

pipe = open(%d, "wb")
while pipe.write(b"."):
    pass
ring = Ring(bytearray(100))
log = Logger("a", 0, pipe)
log.add_sink(ring)
log.info("full")
print(log.dropped, ring.drain(pipe), len(ring))
npy.write(list(range(30000)), pipe)
while len(ring):
    ring.drain(pipe)
"""


@pytest.mark.parametrize("target", ["x86", "x86-bundle"])
def test_on_micropython_a_logger_counts_a_drain_keeps_and_a_writer_waits(target):
    start, environment = targets.command(target)
    out, into = os.pipe()
    os.set_blocking(into, False)
    options = {"env": environment, "cwd": targets.HARNESS, "pass_fds": [into], "stdout": subprocess.PIPE}
    with subprocess.Popen([*start, "-c", SCRIPT % into], **options) as board, open(out, "rb") as pipe:
        os.close(into)
        said = board.stdout.readline()  # nothing is read from the pipe before this
        received = pipe.read().lstrip(b".")
    assert said == b"1 0 1\n"
    assert received.endswith(b"[a][INFO] full\n") and np.load(io.BytesIO(received)).tolist() == list(
        range(30000)
    )


class Raw(io.RawIOBase):
    """Takes nothing `refusals` times before each ten bytes."""

    def __init__(self, refusals):
        self.refusals, self.left, self.got = refusals, refusals, b""

    def write(self, data):
        self.left -= 1
        if self.left >= 0:
            return None
        self.left, self.got = self.refusals, self.got + bytes(data[:10])
        return len(data[:10])


def test_on_cpython_a_raw_stream_is_waited_for():
    stream, expected = Raw(2), io.BytesIO()
    for each in stream, expected:
        npy.write([1, 2, 3], each)
    assert stream.got == expected.getvalue()


def test_a_stream_that_stays_full_is_an_error(monkeypatch):
    clock = iter(range(0, 10**6, 1000))
    monkeypatch.setattr(output, "ticks_ms", lambda: next(clock))
    with pytest.raises(OSError, match="took nothing for 5 s"):
        npy.write([1, 2, 3], Raw(100))


def test_on_cpython_a_logger_counts_and_a_drain_keeps():
    stream, ring = Raw(100), Ring(bytearray(100))
    log = Logger("a", 0, stream)
    log.add_sink(ring)
    log.info("x")
    assert (log.dropped, ring.drain(stream), ring.export(stream), len(ring)) == (1, 0, 0, 1)


def test_none_from_a_users_own_write_means_done():
    class Plain:
        got = b""

        def write(self, data):
            self.got += data

    stream = Plain()
    log = Logger("a", 0, stream)
    log.info("x")
    output.write_all(stream, b"more")
    assert (stream.got, log.dropped) == (b"[a][INFO] x\nmore", 0)
