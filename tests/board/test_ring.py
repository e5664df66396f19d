import random
from array import array

import pytest
from streams import Relay, drained, lines_in, roomy
from support import MICROPYTHON, case_path, choice, need, no_heap, randint, read_file

from lite.log import INFO, Logger
from lite.log.ring import Ring
from lite.string import String


def ring_logger(room=512, drop="oldest", **options):
    ring = Ring(bytearray(room), drop)
    return Logger("app", INFO, ring, **options), ring


def steps(first, stop):
    return ["[app][INFO] step %d" % i for i in range(first, stop)]


def log_steps(log, first, stop):
    for i in range(first, stop):
        log.info("step %d", i)


def dropped(count):
    return ["[lite][WARNING] %d records dropped" % count]


def test_recording_and_draining_need_no_heap():
    log, ring = ring_logger()
    stream, relay, big, string = roomy(), Relay(), 2**63, String("é")
    with no_heap:
        log.info("step %d took %.2f ms", 7, 1.5)
        log.error("%s %r %s %d %r", None, b"\n", string, True, "a", rank=300)
        log.log(1000, "%d", big)
        log.info("100%")
        first = ring.drain(stream, 3)
        second = ring.drain(relay)
    assert (first, second, len(ring)) == (3, 1, 0)
    assert lines_in(stream) + lines_in(relay.stream) == [
        "[app][INFO] step 7 took 1.50 ms",
        "[app][ERROR][300] None b'\\n' é 1 'a'",
        "[app][1000] 9223372036854775808",
        "[app][INFO] 100%",
    ]


def test_a_record_keeps_its_values_as_they_were():
    log, ring = ring_logger()
    data, items, fmt = bytearray(b"old"), [1], String("%s")
    log.info(fmt, data)
    log.info("%s", items)
    data[0] = items[0] = fmt[1] = 100
    assert drained(ring) == ["[app][INFO] old", "[app][INFO] [1]"]


def test_the_time_is_that_of_the_call():
    import time

    log, ring = ring_logger(timestamp=True)
    log.info("a")
    time.sleep(0.03)
    log.info("%r", "b")
    first, second = (int(line.split()[0].replace(".", "")) for line in drained(ring))
    assert 29 <= second - first < 20000


def test_a_full_ring_drops_the_oldest_and_says_so_first():
    log, ring = ring_logger(140)  # four of these records
    with no_heap:
        log_steps(log, 0, 10)
    assert (len(ring), ring.dropped, log.dropped) == (4, 6, 0)
    assert drained(ring) == dropped(6) + steps(6, 10)
    assert drained(ring) == []


def test_or_the_newest_and_says_so_where_they_were():
    log, ring = ring_logger(140, "newest")
    stream = roomy()
    with no_heap:
        log_steps(log, 0, 6)
        ring.drain(stream, 1)
        log_steps(log, 6, 10)
        ring.drain(stream)
    assert lines_in(stream) == steps(0, 4) + dropped(2) + steps(6, 7) + dropped(3)
    assert ring.dropped == log.dropped == 5


@pytest.mark.parametrize("drop", ["oldest", "newest"])
def test_every_record_comes_in_order_or_is_counted_in_its_place(drop):
    random.seed(2)
    log, ring = ring_logger(333, drop)
    stream = roomy()
    for i in range(400):
        log.info("%d %s", i, "x" * randint(0, 70))
        ring.drain(stream, choice([0, 0, 0, 1, 2]) if i % 9 else None)
        if i % 20 == 0:
            kept = [line for line in drained(Ring.recover(bytearray(ring.buffer))) if "dropped" not in line]
            assert len(kept) == len(ring)
    ring.drain(stream)
    expected = missing = 0
    for line in lines_in(stream):
        number = int(line.split()[1])
        if line.endswith("dropped"):
            missing += number
            expected += number
        else:
            assert number == expected
            expected += 1
    assert expected == 400 and 0 < missing == ring.dropped


@pytest.mark.parametrize("limit", [1, 2, 5])
@pytest.mark.parametrize("drop", ["oldest", "newest"])
def test_under_overload_one_notice_covers_many_records(drop, limit):
    log, ring = ring_logger(333, drop)
    stream = roomy()
    for turn in range(100):
        log_steps(log, 8 * turn, 8 * turn + 8)
        ring.drain(stream, limit)
    ring.drain(stream)
    lines = lines_in(stream)
    numbers = [int(line.split()[2]) for line in lines if line.startswith("[app]")]
    notices = [int(line.split()[1]) for line in lines if line.startswith("[lite]")]
    assert numbers == sorted(set(numbers))
    assert sum(notices) == ring.dropped == 800 - len(numbers)
    assert len(numbers) // 20 <= len(notices) <= 6 + len(numbers) // 16


def test_long_text_is_cut_to_the_loggers_line_or_the_buffer():
    log, ring = ring_logger(1024, size=300)
    log.info("%s", "x" * 280)
    log.info("%s", "x" * 2000)
    assert drained(ring) == ["[app][INFO] " + "x" * 280, "[app][INFO] " + "x" * 284 + "..."]
    log, ring = ring_logger(64)
    log.info("y" * 90)
    Logger("n" * 200, INFO, ring).debug("off")
    assert drained(ring) == ["[app][INFO] " + "y" * 34 + "..."]
    Logger("n" * 200, INFO, ring).info("text", rank="r" * 200)
    assert drained(ring)[0].startswith("[nnnn") and ring.dropped == 0


def test_a_record_that_the_stream_refuses_waits():
    def fail():
        raise OSError(5)

    log, ring = ring_logger()
    log_steps(log, 0, 2)
    assert (ring.drain(Relay(fail)), len(ring)) == (0, 2)
    assert drained(ring) == steps(0, 2)


def test_logging_goes_on_while_a_slow_stream_is_drained_to():
    log, ring = ring_logger(2048)
    log_steps(log, 0, 1)
    relay = Relay(lambda: log_steps(log, 1, 20))
    assert ring.drain(relay, 1) == 1
    assert lines_in(relay.stream) + drained(ring) == steps(0, 20)


def test_the_asyncio_task_drains_in_steps_that_let_others_run():
    asyncio = need("asyncio")
    log, ring = ring_logger(2048)
    stream = roomy()
    log_steps(log, 0, 10)
    seen = []

    async def main():
        task = asyncio.create_task(ring.drain_forever(stream, 4, 0.001, turn=60))
        while len(ring):
            await asyncio.sleep(0)
            seen.append(len(ring))
        log_steps(log, 10, 11)
        while len(ring):
            await asyncio.sleep(0.001)
        task.cancel()

    asyncio.run(main())
    assert 6 in seen and 2 in seen
    assert lines_in(stream) == steps(0, 11)


def test_the_asyncio_task_lets_others_run_after_each_slow_write():
    asyncio, time = need("asyncio"), need("time")
    log, ring = ring_logger()
    log_steps(log, 0, 4)
    relay, seen = Relay(lambda: time.sleep(0.005)), set()

    async def main():
        task = asyncio.create_task(ring.drain_forever(relay))
        while len(ring):
            await asyncio.sleep(0)
            seen.add(len(ring))
        task.cancel()

    asyncio.run(main())
    assert seen >= {0, 1, 2, 3} and lines_in(relay.stream) == steps(0, 4)


def test_bad_arguments_are_refused():
    for buffer in bytearray(63), array("I", range(100)):
        with pytest.raises(ValueError, match="64 single bytes"):
            Ring(buffer)
    with pytest.raises(ValueError, match="drop"):
        Ring(bytearray(64), "middle")
    with pytest.raises(TypeError):
        Ring(bytes(64))
    with pytest.raises(TypeError, match="write"):
        Ring(bytearray(64)).drain("log.txt")


@pytest.mark.parametrize("typecode", ["b", "h", "H", "i", "f"])
@pytest.mark.parametrize("fill", [0, 127])
def test_only_unsigned_bytes_are_a_buffer(typecode, fill):
    for make in Ring, Ring.recover:
        items = array(typecode, [fill] * 100)
        for buffer in items, memoryview(items):
            with pytest.raises(ValueError, match="unsigned"):
                make(buffer)


def test_an_array_of_unsigned_bytes_is_a_buffer():
    buffer = array("B", [255] * 100)
    log_steps(Logger("app", INFO, Ring(buffer)), 0, 2)
    assert drained(Ring.recover(buffer)) == steps(0, 2)


def test_sequence_numbers_wrap_with_no_heap():
    buffer = bytearray(140)
    log_steps(Logger("app", INFO, Ring(buffer)), 0, 1)
    buffer[8:12] = (2**30 - 3).to_bytes(4, "little")
    low, high = 0x6C69, 35  # the checksum, as docs/formats.md has it
    for byte in buffer[8:35]:
        low += byte
        high += low
    buffer[4:8] = (low & 0xFFFF | (high & 0xFFFF) << 16).to_bytes(4, "little")
    ring, stream = Ring.recover(buffer), roomy()
    log = Logger("app", INFO, ring)
    with no_heap:
        log_steps(log, 1, 4)
    assert drained(Ring.recover(bytearray(buffer))) == steps(0, 4)
    with no_heap:
        ring.drain(stream)
    assert lines_in(stream) == steps(0, 4)


def test_a_fork_to_two_rings_and_a_stream_needs_no_heap():
    log, first = ring_logger()
    second, stream = Ring(bytearray(512)), roomy()
    log.add_sink(second, INFO + 1)
    log.add_sink(stream)
    with no_heap:
        log_steps(log, 0, 1)
        log.error("stop")
    assert drained(first) == lines_in(stream) == steps(0, 1) + ["[app][ERROR] stop"]
    assert drained(second) == ["[app][ERROR] stop"]


@pytest.mark.parametrize("count", [239, 240])
def test_a_notice_has_any_count(count):
    log, ring = ring_logger(64)
    log_steps(log, 0, count + 1)
    assert drained(ring) == dropped(count) + steps(count, count + 1)


def test_the_next_boot_finds_the_last_records_and_the_traceback():
    memory = memoryview(bytearray(601))[1:]
    log = Logger("app", INFO, Ring(memory))
    log_steps(log, 0, 100)
    try:
        raise MemoryError("no room")
    except MemoryError as error:
        log.exception(error)
    ring = Ring.recover(memory)
    Logger("app", INFO, ring).info("boot")
    lines = drained(ring)
    assert "[app][INFO] step 99" in lines and "[app][ERROR] Traceback (most recent call last):" in lines
    assert lines[-2:] == ["[app][ERROR] MemoryError: no room", "[app][INFO] boot"]
    assert drained(Ring.recover(memory)) == []


def test_a_new_ring_starts_empty_for_good():
    log, ring = ring_logger()
    log_steps(log, 0, 5)
    Ring(ring.buffer)
    assert drained(Ring.recover(ring.buffer)) == []


def test_power_on_contents_read_as_empty():
    random.seed(3)
    fills = [bytes([byte]) * 300 for byte in (0, 0xFF, 0xB1)]
    for _ in range(20):  # noise, with a likely header every 20 bytes
        fills.append(
            b"".join(b"\xb1\0\x14\0" + bytes(random.getrandbits(8) for _ in range(16)) for _ in range(15))
        )
    for fill in fills:
        ring = Ring.recover(bytearray(fill))
        assert len(ring) == 0
        log_steps(Logger("app", INFO, ring), 0, 2)
        assert drained(ring) == steps(0, 2)


def test_a_damaged_byte_costs_only_its_record():
    log, ring = ring_logger(150)
    log_steps(log, 0, 6)  # 35 bytes each: 4 and 5 lie before 2 and 3
    for at in range(140):
        image = bytearray(ring.buffer)
        image[at] ^= 1 << at % 8
        lost = (4, 5, 2, 3)[at // 35]
        after = Ring.recover(image)
        assert drained(after) == steps(2, lost) + dropped(1) * (2 < lost < 5) + steps(lost + 1, 6)
        log_steps(Logger("app", INFO, after), 6, 20)
        assert drained(after) == dropped(10) + steps(16, 20)


def test_a_record_logged_as_data_is_not_recovered_as_one():
    log, ring = ring_logger()
    log.info("inner")
    image = bytes(ring.buffer[:32])
    drained(ring)
    log.info("%r", image)
    drained(ring)
    assert image in bytes(ring.buffer) and drained(Ring.recover(ring.buffer)) == []


def test_a_version_1_crash_log_opens():
    assert drained(Ring.recover(bytearray(read_file(case_path("ring/v1.bin"))))) == [
        "12.345 [app][INFO] step 7 took 1.50 ms",
        "[net][ERROR][2] -100000 None True b'\\x00' é",
        "[net][WARNING] [1, 2]",
    ]


def test_a_small_logger_gets_the_rings_line_either_way():
    log, ring = ring_logger(size=16)
    log.info("x" * 50)
    log.info(String("x" * 50))
    assert drained(ring) == ["[app][INFO] " + "x" * 50] * 2


@pytest.mark.parametrize("length", [120, 200, 380])
def test_a_long_line_is_recovered_whole(length):
    log, ring = ring_logger(size=400)
    log.warning("x" * length)
    assert drained(Ring.recover(ring.buffer)) == ["[app][WARNING] " + "x" * length]


def test_logging_goes_on_after_another_ring_empties_the_buffer():
    log, ring = ring_logger(200)
    log_steps(log, 0, 5)
    Ring(ring.buffer)
    log_steps(log, 5, 25)
    assert drained(ring)[-3:] == steps(22, 25)


def test_read_only_memory_is_refused_even_when_records_fill_it():
    log, ring = ring_logger(64)
    log.info("x" * 37)
    assert ring.buffer[-1] == ord("x")
    with pytest.raises(TypeError):
        Ring.recover(bytes(ring.buffer))


def test_the_drain_task_takes_no_limit():
    asyncio = need("asyncio")
    log, ring = ring_logger()
    stream = roomy()

    async def main():
        task = asyncio.create_task(ring.drain_forever(stream, None, 0.001))
        for step in range(2):
            log_steps(log, step, step + 1)
            for _ in range(200):
                if len(ring):
                    await asyncio.sleep(0.005)
        task.cancel()

    asyncio.run(main())
    assert lines_in(stream) == steps(0, 2)


@pytest.mark.parametrize("way", ["drain", "export", "overwrite"])
@pytest.mark.parametrize("records", [1, 5])
def test_a_flipped_bit_in_a_live_ring_costs_only_counted_records(records, way):
    log, ring = ring_logger(120)  # three records, so five have wrapped
    stream, sent = roomy(), 0
    for bit in range(0, len(ring.buffer) * 8, 13 if MICROPYTHON else 1):  # CPython checks every index
        log_steps(log, 0, records)
        stored, dropped = len(ring), ring.dropped
        ring.buffer[bit >> 3] ^= 1 << (bit & 7)
        extra = 4 if way == "overwrite" else 0
        log_steps(log, records, records + extra)
        if way == "export":
            moved = ring.export(stream)
            stream.seek(0)
            assert stored - 1 <= moved <= stored + 2 and ring.dropped - dropped <= 1
        else:
            lines = [line for line in drained(ring) if not line.startswith("[lite]")]
            expected = steps(0, records + extra)
            assert lines == [line for line in expected if line in lines]
            assert len(lines) + ring.dropped - dropped == stored + extra
            assert len(lines) >= (1 if extra else stored - 1)
        assert not len(ring)
        sent += ring.dropped > dropped
    assert sent > 15  # of the flips hit a record


@pytest.mark.parametrize("way", ["drain", "export"])
def test_recovering_a_buffer_that_is_in_use_costs_only_counted_records(way):
    log, ring = ring_logger(200)
    for turn in range(40):
        log_steps(log, 0, 3)
        other = Ring.recover(ring.buffer)
        for _ in range(turn % 7):
            Logger("b", INFO, other).info("%s", "x" * turn)
        if turn % 3:
            other.drain(roomy())
        getattr(ring, way)(roomy())
        dropped = ring.dropped
        log_steps(log, 7, 9)
        assert (drained(ring), ring.dropped) == (steps(7, 9), dropped)
    assert dropped


def test_a_record_with_a_good_checksum_and_bad_fields_is_not_recovered():
    log, ring = ring_logger(64)
    log.info("ab")
    size = ring.buffer[2]
    ring.buffer[size - 4] = 200  # the length of the format
    low, high = 0x6C69, size
    for byte in ring.buffer[8:size]:
        low += byte
        high += low
    ring.buffer[4:8] = ((low & 0xFFFF) | ((high & 0xFFFF) << 16)).to_bytes(4, "little")
    assert not len(Ring.recover(ring.buffer))
