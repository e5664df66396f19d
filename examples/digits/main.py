"""Classify handwritten digits on a board. Run it from this folder, or copy the folder to the board.

Each stage imports what it needs, so that the two never take heap at the same time.
"""

import _heap
from classifier import Classifier


def load(path):
    from lite.onnx import Model, printer

    with Model(path) as model:
        classifier = Classifier(model)
        printer.write(model, max_values=2)
        print("\n")
    return classifier


def classify(classifier):
    from lite.check import ensure_at_most, ensure_shape
    from lite.log import INFO, Logger
    from lite.string import String
    from lite.tensor import Tensor
    from lite.tensor.npy import read

    log = Logger("digits", level=INFO)
    samples = ensure_shape(read("samples.npy"), (None, 8, 8), "samples")
    labels = ensure_shape(read("labels.npy"), (len(samples),), "labels")
    report = String("predicted", limit=80)
    right = 0

    for index in range(len(samples)):
        pixels, label = samples[index], labels[index]
        ensure_at_most(max(pixels.data), 16, "the brightest pixel")
        probabilities = classifier(pixels)
        confidence = max(probabilities)
        digit = list(probabilities).index(confidence)
        mean = sum(classifier.input) / 64

        _heap.lock()  # as in an interrupt handler: any allocation would be a MemoryError
        log.info("sample %d: mean input %.2f, digit %d, confidence %.3f", index, mean, digit, confidence)
        _heap.unlock()

        report.printf(" %d", digit)
        right += digit == label

    report.printf(": %d of %d right", right, len(samples))
    print()
    print(report)
    print("the last sample's output:", Tensor(probabilities, (1, 10)))


classifier = load("digits.onnx")
_heap.unload("lite.onnx")  # the weights are in Vectors now
classify(classifier)
