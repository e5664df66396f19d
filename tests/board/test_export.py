"""What the frames say is tested with the decoder, in tests/host/test_records.py."""

import io

import pytest
from support import no_heap

from lite.log import Logger
from lite.log.ring import Ring


class Collector:
    """A stream written in Python, which keeps what it gets with no heap."""

    def __init__(self):
        self.inner = io.BytesIO(bytearray(4000))

    def write(self, data):
        return self.inner.write(data)


def filled(count):
    ring = Ring(bytearray(3000))
    log = Logger("app", sink=ring, timestamp=True)
    for i in range(count):
        log.info("step %d: %.2f %s %r" if i % 3 else "%d %f %s %s", i * -999, 0.1 * i, "né", None)
    return ring


@pytest.mark.parametrize("limit", [None, 1, 7])
@pytest.mark.parametrize("native", [True, False])
def test_export_needs_no_heap(native, limit):
    ring = filled(30)
    twin, expected = Ring.recover(bytearray(ring.buffer)), io.BytesIO()
    collector = Collector()
    stream = collector.inner if native else collector
    sent = 0
    with no_heap:
        for _ in range(30):
            sent += ring.export(stream, limit)
    while twin.export(expected, limit):
        pass
    assert sent == 30 and expected.getvalue().count(b"^\n") > 3
    assert collector.inner.getvalue().rstrip(b"\0") == expected.getvalue()


def test_limit():
    ring, stream = filled(10), io.StringIO()
    assert (ring.export(stream, 0), stream.getvalue()) == (0, "")
    assert (ring.export(stream, 4), len(ring)) == (4, 6)
    assert (ring.export(stream, 9), len(ring)) == (6, 0)


def test_a_dead_stream_takes_no_record():
    class Dead:
        def write(self, data):
            raise OSError(5)

    ring = filled(10)
    assert (ring.export(Dead()), len(ring)) == (0, 10)
    assert ring.drain(io.BytesIO()) == 10


def test_a_drain_after_a_failed_export_counts_the_records_of_the_unsent_frame():
    class Once:
        writes = 0

        def write(self, data):
            self.writes += 1
            if self.writes > 1:
                raise OSError(5)

    ring, text = Ring(bytearray(400)), io.StringIO()
    for i in range(8):
        Logger("a", sink=ring).info("%d", i)
    ring.export(Once())
    ring.drain(text)
    assert (text.getvalue(), ring.dropped) == ("[a][INFO] 7\n[lite][WARNING] 6 records dropped\n", 6)
