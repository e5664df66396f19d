"""The layers of digits.tflite in plain Python, for a board. quantize.py writes that, and digits.json."""

import json
from array import array
from math import exp


def clipped(values):
    return array("b", [max(-128, min(127, value)) for value in values])


class Dense:
    """FULLY_CONNECTED. The hidden layer's range starts at 0, so clipping is its ReLU."""

    def __init__(self, rows, bias, input_zero, multiplier, scale, zero):
        self.rows, self.bias = [array("b", row) for row in rows], bias
        self.input_zero, self.multiplier, self.scale, self.zero = input_zero, multiplier, scale, zero

    def __call__(self, x):
        sums = (
            bias + sum((value - self.input_zero) * weight for value, weight in zip(x, row))
            for row, bias in zip(self.rows, self.bias)
        )
        return clipped(round(total * self.multiplier) + self.zero for total in sums)


with open("digits.json") as file:
    hidden, logits = (Dense(*numbers) for numbers in json.load(file))


def softmax(x):
    largest = max(x)
    powers = [exp((value - largest) * logits.scale) for value in x]
    total = sum(powers)
    return clipped(round(256 * power / total) - 128 for power in powers)
