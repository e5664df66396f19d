"""Log records from `Ring.export` to `lite decode`, which must print what `Ring.drain` prints."""

import binascii
import contextlib
import io
import itertools
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lite.host.commands.decode._decoder import Decoder
from lite.log import Logger, _logger
from lite.log.ring import Ring, _export
from lite.log.ring import _ring as ring_module
from tests.bench.micro.frames import log_mix
from tests.harness import targets
from tests.host.test_file import interrupted
from tests.host.test_frame import encode


class Board:
    """Logs to two rings on a clock of its own, to export one and drain the other."""

    def __init__(self, time=5000, size=128, room=1 << 16):
        self.time = time
        self.ring, self.twin = Ring(bytearray(room)), Ring(bytearray(room))
        self.log = Logger("app", 0, self.ring, size, timestamp=True)
        self.log.add_sink(self.twin)
        self.stream = io.BytesIO()
        ring_module.ticks_ms = _logger.ticks_ms = lambda: self.time

    def run(self, count, batch, log=log_mix):
        for i in range(count):
            self.time += 10
            log(self.log, i)
            if i % batch == batch - 1:
                self.ring.export(self.stream)
        return self

    def frames(self):
        self.ring.export(self.stream)
        return self.stream.getvalue().splitlines(keepends=True)

    def text(self):
        stream = io.BytesIO()
        self.twin.drain(stream)
        return stream.getvalue().decode("utf-8", "surrogateescape").split("\n")[:-1]


@pytest.fixture(autouse=True)
def _restore_the_clock(monkeypatch):
    for module in ring_module, _logger:
        monkeypatch.setattr(module, "ticks_ms", module.ticks_ms)


def events(frames, live=False):
    decoder = Decoder()
    return [event for frame in frames for event in decoder.feed(frame, live)] + list(decoder.finish())


def decode(frames, live=False):
    """The lines, and the notices."""
    found = events(frames, live)
    notices = [event.text for event in found if hasattr(event, "kind")]
    return [event.text for event in found if not hasattr(event, "kind")], notices


def numbers(frames):
    return [event.number for event in events(frames) if hasattr(event, "number")]


VALUES = st.one_of(
    st.sampled_from(
        [47, 48, 4095, 4096, 239, 240, -64, -65, 2**30 - 1, 1 - 2**30, None, True, False, 0.0, -0.0]
    ),
    st.integers(),
    st.floats(),
    st.text(max_size=60),
    st.binary(max_size=30),
)
FORMATS = st.sampled_from(["%s", "%d %r", "%.3f|%5s|%x", "%s%s%s%s%s%s", "%", "y" * 150]) | VALUES
LEVELS = st.integers(0, 300).filter(lambda level: level != 50)  # which only the decoder calls CRITICAL
CALLS = st.tuples(LEVELS, FORMATS, st.lists(VALUES, max_size=7), st.none() | st.integers(0, 999))


@settings(max_examples=40)
@given(
    st.lists(st.tuples(CALLS, st.integers(0, 2**30), st.booleans(), st.integers(0, 3)), max_size=25),
    st.sampled_from([8, 40, 128]),
)
def test_any_records_decode_as_they_drain(calls, size):
    board = Board(size=size)
    for (level, fmt, values, rank), time, timestamp, limit in calls:
        board.time, board.log.timestamp = time, timestamp
        board.log.log(level, fmt, *values, rank=rank)
        board.ring.export(board.stream, limit // 2)
    frames = board.frames()
    assert decode(frames) == (board.text(), [])
    for event in events(frames):
        json.dumps(event.fields(), allow_nan=False).encode()


@pytest.mark.parametrize("size", [128, 1000])
def test_the_largest_records_fit(size):
    board = Board(size=size, room=1 << 18)
    for length in [*range(size - 12, size + 12), *range(40, 90)]:
        board.log.info(chr(65 + length % 26) * length, 200, 200, 200, 200, 200, 200)
        board.log.info("%s", "v" * length)
        if length % 3 == 0:
            board.ring.export(board.stream)
    assert decode(board.frames()) == (board.text(), [])


def test_a_typical_mix_takes_at_most_half_its_text():
    board = Board().run(1000, 20)
    frames, text = board.frames(), board.text()
    assert decode(frames) == (text, [])
    assert sum(map(len, frames)) <= sum(len(line) + 1 for line in text) / 2


@pytest.mark.parametrize("batch", [1, 8])
def test_a_damaged_or_lost_frame_costs_only_itself(batch):
    board = Board().run(48, batch)
    frames, text = board.frames(), board.text()
    chance = random.Random(0)
    for index, frame in enumerate(frames):
        gone = set(numbers(frames[: index + 1])) - set(numbers(frames[:index]))
        kept = [line for number, line in enumerate(text) if number not in gone]
        at = chance.randrange(len(frame) - 3)
        changed = frame[:at] + bytes([frame[at] ^ 1 << chance.randrange(8)]) + frame[at + 1 :]
        for stand_in in changed, frame[:15], b"":
            lines, notices = decode([*frames[:index], stand_in, *frames[index + 1 :]])
            assert [line for line in lines if "[app]" in line] == kept
            assert ("a damaged frame" in notices) == bool(stand_in)
            assert any(f" {min(gone)}" in notice for notice in notices) or frame is frames[-1]


@pytest.mark.parametrize("live", [False, True])
def test_a_late_host_says_what_it_cannot_read_yet_and_catches_up(live):
    def log(logger, i):
        logger.info("only early %d", i) if i < 60 and i % 10 == 0 else log_mix(logger, i)

    board = Board().run(600, 5, log)
    frames, text = board.frames(), board.text()
    lines, notices = decode(frames[9:], live)
    first = len(numbers(frames[:9]))
    assert notices[0] == f"the capture starts after records 0-{first - 1}"
    assert notices[1] == "cannot read records 32-34 yet: the format is to come"
    assert all(" yet" in each for each in notices[1:])
    assert (sorted(lines, key=text.index) if live else lines) == text[first:]
    assert lines[-100:] == text[-100:]


def test_records_whose_format_never_comes_are_named():
    frames = Board().run(8, 1, lambda log, i: log.info("a format of some length: %d", i)).frames()
    lines, notices = decode(frames[3:5] + frames[6:])
    assert not lines and notices[-1] == "could not read records 3-4, 6-7: the format never came"


def colliding_formats():
    """Two formats whose definitions, in the first slot, have the same two bytes of CRC."""
    seen = {}
    for number in itertools.count():
        fmt = f"valve {number * 7919 % 10**6:06} %d"
        definition = b"\xff\x81\x02\x14\x74\x03app\x71\x74%c%b\x80" % (len(fmt), fmt.encode())
        check = binascii.crc32(definition) & 0xFFFF
        if seen.setdefault(check, fmt) != fmt:
            return seen[check], fmt


def test_formats_with_one_checksum_stay_apart():
    formats = colliding_formats()
    alone = [Board().run(1, 1, lambda log, i, fmt=fmt: log.info(fmt, 0)).frames()[0] for fmt in formats]
    assert len({binascii.a2b_base64(frame[1:-2] + b"==")[-10:-7] for frame in alone}) == 1  # the ids
    board = Board().run(20, 1, lambda log, i: log.info(formats[i % 2], i))
    assert decode(board.frames()) == (board.text(), [])


@pytest.mark.parametrize("heard", [2, 10])  # the second boot's numbers come from below, or from above
def test_an_id_from_before_a_reset_is_not_used_after_it(heard):
    old, new = colliding_formats()
    before = Board(time=9000).run(5, 1, lambda log, i: log.info(old, i))
    frames, text = before.frames(), before.text()
    after = Board(time=0).run(90, 1, lambda log, i: log.info(new, i))
    lines, notices = decode(frames + after.frames()[heard:])
    assert lines == text + after.text()[heard:]
    assert notices[0] == f"lost records 0-{heard - 1} after a reset"


def test_more_formats_than_the_table_holds():
    board = Board().run(
        900, 9, lambda log, i: log.info(f"format {i % 70} of many: %d" if i % 2 else f"{i}", i)
    )
    frames, text = board.frames(), board.text()
    assert decode(frames) == (text, [])
    chance = random.Random(1)
    for event in events(frame for frame in frames if chance.random() < 0.6):
        assert not hasattr(event, "number") or event.text == text[event.number]


def test_dropped_records_are_reported_in_place():
    board = Board(room=300).run(20, 99)
    lines, _ = decode(board.frames())
    assert lines == board.text() and "records dropped" in lines[0]


def test_a_recovered_ring_exports_a_long_line_whole():
    board = Board(size=400)
    board.log.warning("x" * 370)
    board.ring = Ring.recover(board.ring.buffer)
    assert decode(board.frames()) == (board.text(), [])


class Flaky(io.BytesIO):
    """Fails on the writes that `script` says, after taking part of the line."""

    def __init__(self, script):
        super().__init__()
        self.script = iter(script)

    def write(self, data):
        failure = next(self.script, None)
        if failure is None:
            return super().write(data)
        taken = super().write(data[: -1 if failure == "all but the newline" else 20])
        if isinstance(failure, str):
            return taken
        raise failure


@pytest.mark.parametrize("failure", [OSError(), KeyboardInterrupt(), "short", "all but the newline"])
@pytest.mark.parametrize("good", [1, 2, 4])
def test_a_stream_that_fails_loses_and_repeats_nothing(failure, good):
    board = Board().run(80, 99)
    board.stream = Flaky([None] * good + [failure])
    try:
        sent = board.ring.export(board.stream)
        assert len(numbers([board.stream.getvalue()])) < 80 and sent == 80 - len(board.ring)
        assert sent + board.ring.export(board.stream) == 80
    except KeyboardInterrupt:
        assert len(board.ring)
    lines, notices = decode(board.frames())
    assert lines == board.text() and set(notices) <= {"a damaged frame"}


@pytest.mark.parametrize("seed", range(4))
def test_many_formats_and_limits_on_a_stream_that_often_fails(seed):
    chance, board = random.Random(seed), Board(room=1 << 17)
    failures = [None] * 6 + [OSError(), "short", "all but the newline"]
    board.stream = Flaky([None, *chance.choices(failures, k=400)])
    for i in range(600):
        board.time += chance.choice([0, 7, 30_000])
        kind = chance.randrange(10 + 15 * seed)
        board.log.info(f"{kind} %s" + "." * (kind * 37 % 120), chance.choice([i, i / 7, "v" * (i % 90)]))
        board.ring.export(board.stream, chance.choice([0, 0, 0, 1, 2, 9, None]))
    board.stream.script = iter(())
    lines, notices = decode(board.frames())
    lines = list(filter(None, lines))  # the newline that ends a fragment may be written twice
    assert lines == board.text() and set(notices) == {"a damaged frame"}


def test_what_a_failed_stream_did_not_take_goes_to_the_next():
    board = Board().run(80, 99)
    broken = Flaky([None] * 3 + [OSError()])
    board.ring.export(broken)
    assert decode([broken.getvalue()])[0] + decode(board.frames())[0] == board.text()


def test_records_never_go_to_the_stream_of_another_ring():
    stuck = Board().run(40, 99)
    stuck.stream = Flaky([None, OSError()])
    waiting = stuck.ring.export(stuck.stream) - 1
    other = Board().run(5, 99)
    assert decode(other.frames()) == (other.text(), [])
    lines, lost = decode(stuck.frames())[0], stuck.ring.dropped
    assert lost == waiting > 0 and sum(line.endswith(f" {lost} records dropped") for line in lines) == 1
    assert [line for line in lines if "[app]" in line][1:] == stuck.text()[1 + lost :]


def test_rings_that_share_a_stream_share_their_ids():
    one, two = Board(), Board()
    two.stream, two.log.name = one.stream, "other"
    for i in range(30):
        for board in one, two:
            log_mix(board.log, i)
            board.ring.export(board.stream)
    assert decode(one.frames()) == ([*itertools.chain(*zip(one.text(), two.text()))], [])


def test_frames_do_not_depend_on_what_was_exported_before():
    first = Board().run(60, 7).frames()
    Board(time=777_777, size=1000).run(9, 2)
    assert Board().run(60, 7).frames() == first


def test_records_from_a_table_that_has_gone_are_given_up():
    board = Board().run(
        600, 1, lambda log, i: log.info(f"{i}" * 20 if i < 250 and i % 2 else f"{i > 255}" * 20)
    )
    frames = board.frames()
    lines, notices = decode(frames[254:255] + frames[256:])
    assert lines == board.text()[256:] and "could not read record 254: the format never came" in notices


def test_ctrl_c_at_a_jump_loses_and_repeats_no_record():
    def press():
        raise KeyboardInterrupt

    for at in itertools.count(1, 3):
        board = Board().run(1, 1).run(5, 99)
        with contextlib.suppress(KeyboardInterrupt):
            if not interrupted(lambda: board.ring.export(board.stream), press, at, _export, "JUMP"):  # noqa: B023
                break
        assert decode(board.frames()) == (board.text(), [])
    assert at > 500


def test_each_new_stream_can_be_read_alone():
    board = Board()
    for _ in range(2):
        board.stream = io.BytesIO()
        assert decode(board.run(10, 3).frames()) == (board.text(), [])


def test_nonsense_with_a_good_checksum_is_reported():
    frames = Board().run(12, 99).frames()
    chance, refused = random.Random(2), 0
    for _ in range(600):
        data = bytearray(binascii.a2b_base64(chance.choice(frames)[1:-2] + b"==")[:-4])
        for _ in range(chance.randrange(1, 4)):
            data[chance.randrange(1, len(data))] = chance.choice(
                [0, 112, 118, 127, 246, 255, chance.randrange(256)]
            )
        found = events([frames[0], encode(bytes(data[: chance.randrange(1, 300)]))])
        refused += any("makes no sense" in event.text for event in found)
        for event in found:
            if hasattr(event, "number"):
                json.dumps(event.fields(), allow_nan=False)
    assert 100 < refused < 600  # the rest still make sense


FIRST_CALL = """
import io, micropython, sys
from lite.log import Logger
from lite.log.ring import Ring
ring, twin = Ring(bytearray(1000)), Ring(bytearray(20000))
log = Logger("app", sink=ring, size=400)
log.add_sink(twin)
long, big, i, fmt = "x" * 390, 1 << 40, 0, ""
micropython.heap_lock()
for i in range(100):
    fmt = long if i == 50 else "%d %.3f %s %r" if i % 3 else "%x %g %s %s"
    log.info(fmt, big if i % 7 else i, 0.1, "né", None)
    ring.export()
micropython.heap_unlock()
print("as text:")
twin.drain(sys.stdout)
"""


@pytest.mark.parametrize("target", ["arm", "arm-bundle", "x86", "x86-bundle"])
def test_no_heap_from_the_first_call_with_an_export_after_every_record(target):
    frames, text = targets.run(target, "-c", FIRST_CALL).stdout.split(b"as text:\n")
    assert text.count(b"\n") == 100 and decode([frames]) == (text.decode().splitlines(), [])
