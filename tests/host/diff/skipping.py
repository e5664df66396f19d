"""A traced pipeline whose second step cannot be captured, for MicroPython: `skipping.py console|ring`."""

import sys
from array import array

from lite.log import get_logger
from lite.log.ring import Ring
from lite.trace import FirstNonFinite, Tracer, capture_outputs

ring = Ring(bytearray(1024))
if sys.argv[1] == "ring":
    get_logger("trace").set_sink(ring)
with Tracer(after=[capture_outputs(), FirstNonFinite()]).step("a") as step:
    step.outputs = array("f", [1, 2, float("inf")])
with Tracer(after=capture_outputs()).step("b") as step:
    step.outputs = {"not": "a tensor"}
ring.export()
