"""Time each call of the mix in each way. Prints JSON: {way: [microseconds a call]}.

Arguments: the calls to a timing, the holes to leave in the heap, and micropython-lib's `logging.py`, if any.
With holes, and for the small logger, it times only the main ways.
"""

import gc
import io
import json
import sys
import time

import micropython
from log_mix import OTHERS, WITH_VALUES
from support import SMALL_LOG
from timing import best_times

from lite.log import INFO, WARNING, Logger

if not SMALL_LOG:
    from lite.log import logging as front
    from lite.log.ring import Ring

CALLS = range(int(sys.argv[1]))
HOLES = int(sys.argv[2])
RUNS = 1 if sys.platform == "qemu" else 15
PREFIX = "[app][INFO] "
LAYOUT = "[%(name)s][%(levelname)s] %(message)s"
stream = io.BytesIO(128 * len(CALLS))


def repeated(source, call, **names):
    """A function that runs `source`, with the values of `call` spelled out as a program has them."""
    names.update(("v%d" % i, value) for i, value in enumerate(call))
    names.update(stream=stream, CALLS=CALLS, whole=PREFIX + call[0], print=print)
    values = "".join("v%d, " % i for i in range(1, len(call)))
    exec("def work():\n stream.seek(0)\n for _ in CALLS:\n  " + source.replace("VALUES", values), names)
    return names["work"]


def text_of(work):
    work()
    return stream.getvalue()[: stream.tell()]


def check(call, works):
    """A fast line counts only if it is the right line. A board's own `%` differs for floats and bytes."""
    line = text_of(works["text"])
    if not SMALL_LOG:
        works["ring"]()
        stream.seek(0)
        full.drain(stream)
        assert stream.getvalue()[: stream.tell()].endswith(line[: len(line) // len(CALLS)]), call
    if not any(isinstance(value, (float, bytes)) for value in call):
        assert line == text_of(works["print"]), line[:80]


HANDLER = """
def handler(_):
    heap_lock()
    start = ticks_us()
    CALL
    spent[0] += ticks_diff(ticks_us(), start)
    heap_unlock()
"""


def time_in_interrupts(source, call, log):
    """The mean time of `source` with the heap and the scheduler locked, as in a hard interrupt.

    Each interrupt makes one call, which therefore has to schedule the delivery too.
    """
    names = {"v%d" % i: value for i, value in enumerate(call)}
    names.update(log=log, spent=[0], ticks_us=time.ticks_us, ticks_diff=time.ticks_diff)
    names.update(heap_lock=micropython.heap_lock, heap_unlock=micropython.heap_unlock)
    values = "".join("v%d, " % i for i in range(1, len(call)))
    exec(HANDLER.replace("CALL", source.replace("VALUES", values)), names)
    stream.seek(0)
    for turn in CALLS:
        micropython.schedule(names["handler"], None)
        for _ in range(400 + turn):  # the program's share of the time, which also shifts the clock's phase
            pass
    return names["spent"][0] / len(CALLS)


def interrupt_cost(call, expected):
    spent = time_in_interrupts("log.info(v0, VALUES)", call, loggers["text"])
    assert stream.getvalue()[: stream.tell()] == expected, call
    return spent - time_in_interrupts("pass", call, None)


def draining(call):
    """Fill a ring, and then fill and drain it: the difference is the drain."""
    ring = Ring(bytearray(128 * len(CALLS)))
    fill = repeated("log.info(v0, VALUES)", call, log=Logger("app", INFO, ring))

    def both():
        fill()
        assert ring.drain(stream) == len(CALLS)

    return both


def peer_logger(path):
    sys.path.insert(0, path.rpartition("/")[0])
    import logging

    if not hasattr(time, "time"):  # which it needs
        logging.time = type("Clock", (), {"time": time.ticks_ms})
    logging.basicConfig(level=logging.INFO, stream=stream, format=LAYOUT)
    quiet = logging.getLogger("quiet")
    quiet.setLevel(logging.WARNING)
    return {"peer": logging.getLogger("app"), "peer off": quiet}


def time_front(way, **options):
    """The `logging` front has one configuration at a time, so it takes no turns with the rest."""
    front.basicConfig(level=INFO, force=True, **options)
    for call in WITH_VALUES + OTHERS:
        work, loop = (
            repeated("log.info(v0, VALUES)", call, log=front.getLogger("app")),
            repeated("pass", call),
        )
        if way != "handler":  # which has the interpreter's `%`
            assert text_of(work) == text_of(repeated("log.info(v0, VALUES)", call, log=loggers["text"]))
        assert text_of(work).count(PREFIX.encode()) == len(CALLS)
        took, idle = best_times([work, loop], RUNS)
        times.setdefault(way, []).append((took - idle) / len(CALLS))


def with_holes(count):
    """Leave that many free blocks between live ones, at the start of the heap."""
    gc.collect()
    kept = [(i,) for i in range(2 * count)]
    for i in range(count):
        kept[2 * i] = None
    return kept


loggers = {
    "text": Logger("app", INFO, stream),
    "off": Logger("app", WARNING, stream),
    "timestamp": Logger("app", INFO, stream, timestamp=True),
}
if not SMALL_LOG:
    full = Ring(bytearray(2048))  # it makes way for each record, as a ring in the field does
    loggers["ring"] = Logger("app", INFO, full)
everything = not (HOLES or SMALL_LOG)
loggers.update(peer_logger(sys.argv[3]) if len(sys.argv) > 3 else {})
times = {}
for call in WITH_VALUES + OTHERS:
    works = {way: repeated("log.info(v0, VALUES)", call, log=log) for way, log in loggers.items()}
    works["print"] = repeated("print(whole % (VALUES), file=stream)", call)
    works["loop"] = repeated("pass", call)
    if everything:
        works["drain"] = draining(call)
    check(call, works)
    if not SMALL_LOG:
        for _ in range(64):
            loggers["ring"].info(*call)
    kept = with_holes(HOLES)
    best = dict(zip(works, best_times(list(works.values()), RUNS)))
    if everything:
        best["drain"] -= best["ring"] - best["loop"]
    for way in best:
        times.setdefault(way, []).append((best[way] - best["loop"]) / len(CALLS))
    if not HOLES and call in WITH_VALUES:
        times.setdefault("interrupt", []).append(interrupt_cost(call, text_of(works["text"])))
if everything:
    time_front("front", stream=stream)
    time_front("format", stream=stream, format=LAYOUT)
    time_front("handler", handlers=[front.StreamHandler(stream)], format=LAYOUT)
assert not any(getattr(log, "dropped", 0) for log in loggers.values())
print(json.dumps(times))
