"""A sensor node with a memory leak. It dies, and leaves a crash log that says why and when."""

import asyncio
import random

import machine

from lite.log import DEBUG, INFO, Logger, flash
from lite.log.clock import Clock
from lite.log.file import RotatingFile
from lite.log.ring import Ring
from lite.log.tasks import log_exceptions

_PERIOD = 0.01  # seconds between readings
_SAMPLES = 512  # bytes in a reading
_REPORT_EVERY = 50  # readings

unsent = []  # the leak: once the uplink has died, nothing empties this


def read_sensor():
    samples = bytearray(_SAMPLES)
    samples[0] = random.getrandbits(8)
    return samples


async def uplink():
    await asyncio.sleep(10 * _PERIOD)
    unsent.clear()
    raise OSError("the gateway has gone")


async def measure(log):
    asyncio.create_task(uplink())
    while True:
        unsent.append(read_sensor())
        log.debug("reading %d", unsent[-1][0])
        if not len(unsent) % _REPORT_EVERY:
            log.info("%d readings wait", len(unsent))
        await asyncio.sleep(_PERIOD)


def main():
    ring = Ring.recover(flash.load(bytearray(2048)))  # earlier crashes stay until the room is needed
    file = RotatingFile("sensor.log")
    log = Logger("sensor", level=DEBUG, sink=ring, timestamp=True)  # the last moments, in detail
    log.add_sink(file, INFO)  # and the long story
    clock = Clock(log)
    if not clock.anchor():  # on a network, call ntptime.settime() first
        log.warning("the real-time clock is not set")
    log_exceptions(log)
    try:
        asyncio.run(measure(log))
    except Exception as error:
        log.exception(error)
        flash.save(ring.buffer)
        file.flush()
        machine.soft_reset()  # in the field, sleep a few seconds and call machine.reset()


main()
