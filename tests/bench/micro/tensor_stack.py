"""Print the most stack, in bytes, that `str` and a log call need for any of several kinds of tensor."""

import io
from array import array

from micropython import stack_use

from lite.log import INFO, Logger
from lite.tensor import Tensor

TENSORS = (
    Tensor(array("f", range(600)), (2, 3, 100)),
    Tensor(array("b", bytes(600)), (2, 300), scale=[0.5, 1], axis=0),
    Tensor(b"\1", (1,) * 64, "uint8"),
    Tensor(bytes(600), None, "bfloat16"),
    Tensor.sparse([[1]], [5.0], (3,)),
    Tensor([1.0], tangent=[2.0]),
)


def deepest():
    try:
        return deepest()
    except RuntimeError:
        return stack_use()


def below(used, show, tensor):
    """`show(tensor)`, once `used` bytes of stack are taken; and how many were, exactly."""
    return below(used, show, tensor) if stack_use() < used else (show(tensor), stack_use())


def need(show, tensor):
    show(tensor)  # a log call first reports the record that the last search made it drop
    top, whole, used = deepest(), show(tensor), 0
    while True:
        text, reached = below(used + 1, show, tensor)
        if text != whole:
            return top - used
        used = reached


def logged(tensor):
    stream.seek(0)
    log.info("%s", tensor)
    return stream.getvalue()[: stream.tell()]


stream = io.BytesIO()
log = Logger("app", INFO, stream)
print(*(max(need(show, tensor) for tensor in TENSORS) for show in (str, logged)))
