"""Count what a model holds, in memory that does not grow with it.

Names are held a batch at a time. Where there are more, the model is read again for each further batch.
"""

from lite._base.compat import const

from ._external import locate
from ._message import Message
from ._nested import flatten
from ._schema import FIELDS
from ._storage import Storage
from ._wire import ModelError

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Callable, Iterator

    from ._nested import Nested

_LARGEST = const(5)
_BATCH_SIZE = const(2048)  # bytes of heap
_NAME_OVERHEAD = const(40)  # what a name takes there beside its text
_SEPARATE_WEIGHTS = const(4)  # before this `ir_version`, each weight had to be listed as an input too
_QUANTIZATION_MARKS = ("uantize", "QLinear", "QGemm", "Integer", "NBits")


def _walk(message: Message) -> "Nested[Message]":
    """`message` and all the messages inside it."""
    yield message
    for key in message._index:
        if FIELDS[message._kind][key][0] in FIELDS:
            yield map(_walk, message._messages(key))


def _operator(message: Message) -> "str | None":
    """A node's `domain.op_type`, or its `op_type` alone if it has no domain."""
    if message._kind != "node":
        return None
    return ("%s.%s" % (message.domain, message.op_type)).lstrip(".")


def _fault(message: Message) -> "str | None":
    """What is wrong with a tensor's external data."""
    if message._kind == "tensor":
        storage = Storage(message)
        try:
            if storage.key == "external":
                locate(message, storage.size)
        except ModelError as error:
            return str(error)
    return None


def _name(message: Message) -> bytes:
    return message._bytes(message._last("name"))


def _weight_names(graph: Message) -> "Iterator[bytes]":
    """Yield the initializers' names without end."""
    while True:
        yield from map(_name, graph.initializers)


def _batches(names: "Iterator[bytes]", room: int) -> "Iterator[list[bytes]]":
    """Lists of `names`, each of about `room` bytes. One list serves for all."""
    batch = []
    size = 0
    for name in names:
        batch.append(name)
        size += len(name) + _NAME_OVERHEAD
        if size > room:
            yield batch
            batch.clear()
            size = 0
    yield batch


class _NameCounter:
    """Counts messages by `name_of(message)`. It holds the names from `_start` on that fit in a batch."""

    def __init__(self, name_of: "Callable[[Message], str | None]", batch_size: int) -> None:
        self._name_of = name_of
        self._batch_size = batch_size
        self._begin("")

    def _begin(self, start: str) -> None:
        self._counts: "dict[str, int]" = {}
        self._room = self._batch_size
        self._start = start
        self._stop = ""  # the first name that there was no room for, if any

    def add(self, message: Message) -> None:
        name = self._name_of(message)
        counts = self._counts
        if name is None or name < self._start or (self._stop and name >= self._stop):
            return
        if name not in counts:
            self._room -= len(name) + _NAME_OVERHEAD
        counts[name] = counts.get(name, 0) + 1
        while self._room < 0 and len(counts) > 1:
            self._stop = max(counts)
            del counts[self._stop]
            self._room += len(self._stop) + _NAME_OVERHEAD

    def items(self, model: Message) -> "Iterator[tuple[str, int]]":
        """Every name and its count, sorted."""
        start = ""
        while True:
            if start != self._start:
                self._begin(start)
                for message in flatten(_walk(model), (Message,)):
                    self.add(message)
            yield from sorted(self._counts.items())
            start = self._stop
            if not start:
                break


class ModelStats:
    """A model's operators and tensors, with those of its subgraphs and functions."""

    def __init__(self, model: Message, batch_size: int = _BATCH_SIZE) -> None:
        self.model = model
        self.types: "dict[str, tuple[int, int]]" = {}  # by element type, the parameters and their bytes
        self.largest: "list[tuple[int, Message]]" = []  # tensors and their bytes; ties in the file's order
        self._batch_size = batch_size
        self._operators = _NameCounter(_operator, batch_size)
        self._faults = _NameCounter(_fault, batch_size)
        for message in flatten(_walk(model), (Message,)):
            self.count(message)

    def count(self, message: Message) -> None:
        """Count one message, without those inside it."""
        if message._kind == "node":
            self._operators.add(message)
        elif message._kind == "tensor":
            self._add_tensor(message)

    def _add_tensor(self, tensor: Message) -> None:
        storage = Storage(tensor)
        size = storage.size
        for start, stop in tensor._spans("strings"):
            size += stop - start
        dtype = tensor.dtype
        parameters, total = self.types.get(dtype, (0, 0))
        self.types[dtype] = parameters + storage.count, total + size
        largest = self.largest
        if len(largest) < _LARGEST or size >= largest[-1][0]:
            largest.append((size, tensor))
            largest.sort(key=lambda entry: (-entry[0], min(entry[1]._pieces())))
            del largest[_LARGEST:]
        if storage.key == "external":
            self._faults.add(tensor)

    def operators(self) -> "Iterator[tuple[str, int]]":
        """Each `domain.op_type` and its count, sorted."""
        return self._operators.items(self.model)

    def quantization(self) -> "Iterator[str]":
        """The operators that have to do with quantization."""
        return (name for name, _ in self.operators() if any(map(name.count, _QUANTIZATION_MARKS)))

    def faults(self) -> "Iterator[str]":
        """What is wrong with external data, sorted."""
        return (fault for fault, _ in self._faults.items(self.model))

    def inputs(self) -> "Iterator[Message]":
        """The inputs, without the weights that an old `ir_version` lists as inputs too."""
        graph = self.model.graph
        if self.model.ir_version >= _SEPARATE_WEIGHTS:
            yield from graph.inputs
            return
        values = iter(graph.inputs)
        # Each search goes on where the last ended, since both lists tend to have the same order.
        weights = _weight_names(graph)
        count = len(graph.initializers)
        for names in _batches(map(_name, graph.inputs), self._batch_size):
            unmatched = set(names)
            for _ in range(count):
                if not unmatched:
                    break
                unmatched.discard(next(weights))
            for name in names:
                value = next(values)
                if name in unmatched:
                    yield value
