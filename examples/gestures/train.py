"""The reference: features and a classifier in NumPy. Run it to train, which writes weights.json."""

import json
from pathlib import Path

import numpy as np
from generate import GESTURES, recordings

from lite.capture import capture

WEIGHTS = Path(__file__).with_name("weights.json")


def features(row):
    """The mean, the standard deviation and the range of each axis, in g."""
    readings = row.reshape(-1, 3) / 1000
    return readings.mean(axis=0), readings.std(axis=0), np.ptp(readings, axis=0)


def softmax(scores):
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def predict(row):
    """The probability of each gesture. The stages have the same names as in board.py."""
    mean, deviation, spread = features(row)
    capture("mean", mean)
    capture("deviation", deviation)
    capture("range", spread)
    model = json.loads(WEIGHTS.read_text())
    scores = model["weights"] @ np.concatenate([mean, deviation, spread]) + model["biases"]
    capture("scores", scores)
    return softmax(scores)


def train():
    """Fit a softmax regression by gradient descent, on other recordings than those of the test set."""
    rows, labels = zip(*recordings(per_gesture=100, seed=0))
    inputs = np.array([np.concatenate(features(row)) for row in rows])
    targets = np.array(labels)[:, None] == GESTURES
    weights, biases = np.zeros((len(GESTURES), inputs.shape[1])), np.zeros(len(GESTURES))
    for _ in range(500):
        errors = softmax(inputs @ weights.T + biases) - targets
        weights -= errors.T @ inputs / len(inputs)
        biases -= errors.mean(axis=0)
    model = {"weights": weights.round(4).tolist(), "biases": biases.round(4).tolist()}
    WEIGHTS.write_text(json.dumps(model) + "\n")


if __name__ == "__main__":
    train()
