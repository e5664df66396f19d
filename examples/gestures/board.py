"""The board's side: a Window for each axis, their features, and the classifier that train.py fitted."""

import json
from array import array
from math import exp, sqrt

from lite.capture import capture
from lite.window import Window

READINGS = 32

with open("weights.json") as file:
    model = json.load(file)
windows = [Window(READINGS) for _ in "xyz"]
axes = [array("h", [0] * READINGS) for _ in "xyz"]


def on_reading(x, y, z):
    """Take one reading, in thousandths of g. It allocates nothing, so the sensor's interrupt may call it."""
    windows[0].push(x)
    windows[1].push(y)
    windows[2].push(z)


def variance(axis):
    mean = sum(axis) / READINGS
    return sum((value - mean) ** 2 for value in axis) / READINGS / 1e6


def deviation(axis):
    return sqrt(variance(axis))


def features():
    """The mean, the standard deviation and the range of each axis, in g."""
    for window, axis in zip(windows, axes):
        window.read_into(axis)
    means = [sum(axis) / READINGS / 1000 for axis in axes]
    deviations = [deviation(axis) for axis in axes]
    ranges = [(max(axis) - min(axis)) / 1000 for axis in axes]
    capture("mean", means)
    capture("deviation", deviations)
    capture("range", ranges)
    return means + deviations + ranges


def classify():
    """The probability of each gesture, for the newest readings."""
    inputs = features()
    scores = [
        bias + sum(weight * value for weight, value in zip(weights, inputs))
        for weights, bias in zip(model["weights"], model["biases"])
    ]
    capture("scores", scores)
    powers = [exp(score - max(scores)) for score in scores]
    return [power / sum(powers) for power in powers]


def predict(row):
    """What `lite validate` calls. It plays a recording through the handler, as the sensor would."""
    readings = row.data
    for at in range(0, len(readings), 3):
        on_reading(readings[at], readings[at + 1], readings[at + 2])
    return classify()
