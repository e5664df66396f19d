"""What printing a model takes: `onnx_cost.py MODEL printer|summary` gives the bytes of heap and of stack."""

import gc
import sys

from micropython import stack_use

from lite.onnx import Model, printer, summary


class Watched:
    """A file and a stream that note the most stack and live heap at any read or write."""

    def __init__(self, file):
        self.file = file
        self.seek = file.seek
        self.stack = self.heap = 0

    def note(self):
        gc.collect()
        self.heap = max(self.heap, gc.mem_alloc())
        self.stack = max(self.stack, stack_use())

    def read(self, size):
        self.note()
        return self.file.read(size)

    def write(self, data):
        self.note()
        return len(data)


with open(sys.argv[1], "rb") as file:
    watched = Watched(file)
    gc.collect()
    heap, stack = gc.mem_alloc(), stack_use()
    (summary if sys.argv[2] == "summary" else printer).write(Model(watched), watched)
    print(watched.heap - heap, watched.stack - stack)
