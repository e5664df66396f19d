"""Log with the collector off. Arguments: `lite` or `print`, and a number of calls.

Prints JSON: the calls made, the heap that they took, and the bytes written.
"""

import gc
import io
import sys

gc.threshold(4096)  # so that the import leaves the small heap in one piece

from lite.log import INFO, Logger  # noqa: E402

stream = io.BytesIO(256)
log = Logger("app", INFO, stream)
name, data, big = "sensor", bytearray(b"raw\n"), 2**63


def with_lite(i):
    kind = i % 8
    if kind < 3:
        log.info("step %d took %d us", i, 1234)
    elif kind == 3:
        log.info("%s: %.2f V", name, 3.25)
    elif kind == 4:
        log.debug("below the level %d", i)
    elif kind == 5:
        log.warning("%r %#x", data, big)
    elif kind == 6:
        log.error("lost sync", rank=1)
    else:
        log.info("%200s", name)


def with_print(i):
    print("[app][INFO] step %d took %d us" % (i, 1234), file=stream)


def soak(call, count):
    calls = written = 0
    gc.collect()
    gc.disable()
    before = gc.mem_alloc()
    try:
        while calls < count:
            stream.seek(0)
            call(calls)
            written += stream.tell()
            calls += 1
    except MemoryError:
        pass
    taken = gc.mem_alloc() - before
    gc.enable()
    gc.collect()
    print("[%d, %d, %d]" % (calls, taken, written))
    assert not log.dropped


soak(with_lite if sys.argv[1] == "lite" else with_print, int(sys.argv[2]))
