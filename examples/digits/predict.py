"""The classifier, as `lite validate` calls it. Each step is captured under its name in the model."""

from classifier import Classifier

from lite.capture import capture
from lite.onnx import Model

with Model("digits.onnx") as model:
    net = Classifier(model)


def predict(x):
    x = net.centered(x.reshape(8, 8))
    capture("centered", x)
    for name in "fc1", "hidden", "logits":
        x = getattr(net, name)(x)
        capture(name, x)
    return net.probabilities(x)
