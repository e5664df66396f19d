"""A typical mix of records, and the times of export and capture. Prints JSON."""

import io
import json
from array import array

from lite.log import Logger
from lite.log.ring import Ring
from lite.tensor import Tensor
from lite.trace import capture

RECORDS = 200
ELEMENTS = 5000


def log_mix(log, i):
    """Record `i` of a program that reads a sensor and runs a model: ints, floats, text and bare messages."""
    kind = i % 8
    if kind == 0:
        log.debug("sensor read: x=%d y=%d z=%d", i * 37 % 2000 - 1000, i * 91 % 500 - 250, 980 + i % 40)
    elif kind == 1:
        log.info("inference started")
    elif kind in (2, 3):
        log.info("step %d took %d us", i, 1200 + i * 13 % 700)
    elif kind == 4:
        log.info(
            "predicted %s with confidence %.2f", ("walking", "idle", "running")[i % 3], 0.5 + i % 47 / 97
        )
    elif kind == 5:
        log.info("battery at %d mV", 4100 - i // 10)
    elif kind == 6:
        log.debug("temperature %.1f C", 21 + i % 50 / 7)
    elif i % 16 == 7:
        log.warning("queue is %d%% full", 70 + i % 30)
    else:
        log.error("i2c timeout on bus %d, retry %d", 1, i % 4)


def main():
    from timing import best_times  # not at the top: CPython imports `log_mix` without it

    ring = Ring(bytearray(100 * RECORDS))
    log = Logger("app", 0, ring, timestamp=True)
    for i in range(RECORDS):
        log_mix(log, i)
    rings = [Ring.recover(bytearray(ring.buffer)) for _ in range(6)]
    values = array("f", (i / 7 for i in range(ELEMENTS)))
    tensor = Tensor(values)

    def as_text():
        stream = io.StringIO()
        for value in values:
            print("%.9g" % value, file=stream)

    works = {
        "drain": (RECORDS, lambda: rings.pop().drain(io.BytesIO())),
        "export": (RECORDS, lambda: rings.pop().export(io.BytesIO())),
        "print": (ELEMENTS, as_text),
        "capture": (ELEMENTS, lambda: capture("x", tensor, io.BytesIO())),
    }
    times = best_times([work for _, work in works.values()], runs=3)
    print(json.dumps({name: time / works[name][0] for name, time in zip(works, times)}))


if __name__ == "__main__":
    main()
