"""Make up recordings of an accelerometer. Run it to write gestures.csv, the test set."""

import csv

import numpy as np

GESTURES = ["circle", "punch", "rest", "wave"]
READINGS = 32  # in a recording, each of x, y and z in thousandths of g


def record(gesture, random):
    """One recording, as integers of shape [READINGS, 3]."""
    time = np.linspace(0, 1, READINGS)
    strength = random.uniform(300, 900)
    angle = 2 * np.pi * (random.uniform(1, 3) * time + random.uniform())
    readings = random.normal(0, 25, (READINGS, 3))  # the sensor's noise
    readings += random.normal([0, 0, 1000], 80)  # gravity, on a hand that is never level
    if gesture == "circle":
        readings[:, 0] += strength * np.cos(angle)
        readings[:, 1] += strength * np.sin(angle)
    elif gesture == "punch":
        from_impact = (time - random.uniform(0.3, 0.7)) / 0.1
        readings[:, 0] -= 4 * strength * from_impact * np.exp(-(from_impact**2))
    elif gesture == "wave":
        readings[:, 1] += strength * np.sin(angle)
    return np.rint(readings).astype(int)


def recordings(per_gesture, seed):
    """Yield each recording as a flat row, x y z x y z and so on, with its label."""
    random = np.random.RandomState(seed)  # whose numbers stay the same in every NumPy
    for _ in range(per_gesture):
        for gesture in GESTURES:
            yield record(gesture, random).ravel(), gesture


if __name__ == "__main__":
    with open("gestures.csv", "w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["label", *(f"{axis}{index}" for index in range(READINGS) for axis in "xyz")])
        for row, label in recordings(per_gesture=10, seed=1):
            writer.writerow([label, *row])
