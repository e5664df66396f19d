"""The int8 digits under capture, for MicroPython: `digits_int8.py FOLDER ZERO_POINT_OF_THE_LAST_LAYER`."""

import os
import sys
from array import array

from lite.tensor.npy import read
from lite.trace import capture

os.chdir(sys.argv[1])
sys.path.append(sys.argv[1])

import int8  # noqa: E402

int8.logits.input_zero = int(sys.argv[2])
for pixels in read("samples.npy").tolist():
    x = array("b", sum(pixels, []))
    capture("input", x)
    for name, layer in ("op0", int8.hidden), ("op1", int8.logits), ("op2", int8.softmax):
        x = layer(x)
        capture(name, x)
