"""Time each call of the mix in each way. Prints JSON: {way: [microseconds a call]}.

Arguments: the calls to a timing, the holes to leave in the heap, and micropython-lib's `logging.py`, if any.
"""

import gc
import io
import json
import sys
import time

from log_mix import OTHERS, WITH_VALUES
from timing import best_times

from lite.log import INFO, WARNING, Logger
from lite.log import logging as front
from lite.log.ring import Ring

CALLS = range(int(sys.argv[1]))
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
    works["ring"]()
    stream.seek(0)
    full.drain(stream)
    assert stream.getvalue()[: stream.tell()].endswith(line[: len(line) // len(CALLS)]), call
    if not any(isinstance(value, (float, bytes)) for value in call):
        assert line == text_of(works["print"]), line[:80]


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


full = Ring(bytearray(2048))  # it makes way for each record, as a ring in the field does
loggers = {
    "text": Logger("app", INFO, stream),
    "ring": Logger("app", INFO, full),
    "off": Logger("app", WARNING, stream),
    "timestamp": Logger("app", INFO, stream, timestamp=True),
}
loggers.update(peer_logger(sys.argv[3]) if len(sys.argv) > 3 else {})
times = {}
for call in WITH_VALUES + OTHERS:
    works = {way: repeated("log.info(v0, VALUES)", call, log=log) for way, log in loggers.items()}
    works["print"] = repeated("print(whole % (VALUES), file=stream)", call)
    works["loop"] = repeated("pass", call)
    works["drain"] = draining(call)
    check(call, works)
    for _ in range(64):
        loggers["ring"].info(*call)
    kept = with_holes(int(sys.argv[2]))
    best = dict(zip(works, best_times(list(works.values()), RUNS)))
    best["drain"] -= best["ring"] - best["loop"]
    for way in best:
        times.setdefault(way, []).append((best[way] - best["loop"]) / len(CALLS))
time_front("front", stream=stream)
time_front("format", stream=stream, format=LAYOUT)
time_front("handler", handlers=[front.StreamHandler(stream)], format=LAYOUT)
assert not any(getattr(log, "dropped", 0) for log in loggers.values())
print(json.dumps(times))
