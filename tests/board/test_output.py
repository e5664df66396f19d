"""Every printer takes the same kinds of stream."""

import io

import pytest
from protos import graph, model

from lite.onnx import Model, printer, summary
from lite.string import String
from lite.tensor import aten, compact

NAMED = model(graph(name="añ€" * 40))
WRITERS = {
    "aten": lambda stream: aten.write([[1.5] * 9] * 9, stream),
    "compact": lambda stream: compact.write([[1.5] * 9] * 9, stream),
    "printer": lambda stream: printer.write(Model(NAMED), stream),
    "summary": lambda stream: summary.write(Model(NAMED), stream),
}
every_writer = pytest.mark.parametrize("name", sorted(WRITERS))


class Trickle:
    def __init__(self, room):
        self.room = room
        self.got = b""

    def write(self, data):
        count = min(2, self.room - len(self.got))
        self.got += data[:count]
        return count


def written(name, stream):
    WRITERS[name](stream)
    return stream


def whole(name):
    return written(name, io.BytesIO()).getvalue()


@every_writer
def test_text_streams_get_the_same_text(name):
    assert len(whole(name)) > 60
    assert written(name, io.StringIO()).getvalue().encode() == whole(name)
    assert bytes(written(name, String()).data()) == whole(name)


@every_writer
def test_short_writes_are_continued(name):
    assert written(name, Trickle(9999)).got == whole(name)


@every_writer
def test_a_stream_that_stops_is_an_error(name):
    with pytest.raises(OSError, match="takes no more"):
        written(name, Trickle(2))


@every_writer
def test_a_limited_string_keeps_the_start_and_is_marked(name):
    expected = whole(name)
    for limit in range(len(expected) // 2, len(expected) // 2 + 6):  # some of these split a character
        text = written(name, String(limit=limit))
        assert text.truncated and limit - 3 < len(text) <= limit
        assert bytes(text.data()) == expected[: len(text)]
    assert not written(name, String(limit=len(expected))).truncated


@every_writer
def test_a_module_whose_write_returns_none_is_written_to_once(name):
    import streams

    pieces = []
    streams.write = lambda data: pieces.append(bytes(data))
    try:
        written(name, streams)
    finally:
        del streams.write
    assert b"".join(pieces) == whole(name)
