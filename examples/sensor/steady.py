"""A sensor node's steady state, with the heap locked: sample, read a modem's replies, and log."""

import io
from array import array

import micropython

from lite.log import Logger
from lite.string import String
from lite.window import Window

SAMPLES_PER_TICK = 5
BYTES_PER_TICK = 16
WEAK_SIGNAL = 10

REPLIES = b"""\
+CSQ: 18,99\r
OK\r
+TEMP: 21.53\r
$GPGGA,123519,,,,,0,00,,,M,,M,,*66\r
+CSQ: 7,99\r
+TEMP: n/a\r
+INFO: a reply that is longer than any line that this program keeps +CSQ: 1,99\r
$GPGGA,123520,4807.038,N,01131.000,E,1,08,0.9,545.4,M,,M,,*6A\r
+TEMP: -3.25\r
"""

log = Logger("node")
window = Window(32, "h")
model_input = array("h", [0] * 32)
modem = io.BytesIO(REPLIES)  # on a board: machine.UART(1, 115200)
received = String(limit=64)
line = String(limit=64)
field = String(limit=64)


def on_sample(_):
    """On a board, the callback of a machine.Timer: `window.push(adc.read_u16() >> 4)`."""
    window.push(window.pushed * 37 % 200 - 100)


def on_window():
    window.read_into(model_input)
    log.info("window at %d: %d to %d", window.pushed, min(model_input), max(model_input))


def on_line():
    if line.startswith("+CSQ:"):
        strength = line.assign(line, len("+CSQ:")).field(0, into=field).to_int(default=0)
        if strength < WEAK_SIGNAL:
            log.warning("weak signal: %d", strength)
    elif line.startswith("+TEMP:"):
        tenths = line.field(1, ":", field).to_fixed(1)
        if tenths is None:
            log.warning("not a temperature: %s", field.trim())
        else:
            log.info("temperature: %d tenths of a degree", tenths)
    elif line.startswith("$GPGGA"):
        if line.field(6, into=field).to_int():
            log.info("altitude: %d cm", line.field(9, into=field).to_fixed(2, default=0))
        else:
            log.info("no fix at %s", line.field(1, into=field))


def on_bytes(skipping):
    """Handle each whole line in `received`. Returns whether the rest belongs to a line that is too long."""
    end = received.find("\n")
    while end >= 0:
        if not skipping:
            line.assign(received, 0, end).trim()
            on_line()
        skipping = False
        received.erase(0, end + 1)
        end = received.find("\n")
    if len(received) == received.limit:
        if not skipping:
            log.warning("a line is too long")
        received.clear()
        return True
    return skipping


def run():
    skipping = False
    while received.read_from(modem, BYTES_PER_TICK):  # on a board, for ever
        skipping = on_bytes(skipping)
        for _ in range(SAMPLES_PER_TICK):
            micropython.schedule(on_sample, None)
        if window.full():
            on_window()
            window.clear()


micropython.heap_lock()  # From here on, any allocation is a MemoryError.
try:
    run()
finally:
    micropython.heap_unlock()
log.info("done, with %d lines dropped", log.dropped)
