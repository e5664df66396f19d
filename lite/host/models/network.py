"""What a comparison needs of a model, whatever its format.

A tensor goes by one key, which is a name that a board may capture it under. Values are NumPy arrays of the
stored elements; a type that NumPy lacks is widened, exactly, to float32 or to 8 bits.

A network describes its model in this process. Whatever needs an engine, it asks of its copy in `worker`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from types import MappingProxyType
from typing import Any

from lite.host.models import fixed_point, worker
from lite.host.models.operators import (
    UNALTERED,
    Alteration,
    Array,
    Operator,
    OperatorParams,
    Padding,
    TensorSpec,
    Unrounded,
    Values,
    along,
)

__all__ = [
    "UNALTERED",
    "Alteration",
    "Arithmetic",
    "Array",
    "CannotRun",
    "EngineCrashed",
    "Network",
    "Operator",
    "OperatorParams",
    "Padding",
    "TensorSpec",
    "Unrounded",
    "Values",
    "along",
]

Kernel = Callable[[Values], dict[str, Array]]  # gives an operator's outputs and its new state
Changes = Mapping[int, Alteration]  # by an operator's index
NO_CHANGES: Changes = MappingProxyType({})

_KERNELS_KEPT = 2048  # a search for a cause makes many, and each may hold a copy of its weights


class CannotRun(ValueError):
    """The engine lacks an operator, or refuses what it was given."""


class EngineCrashed(CannotRun):
    """The engine's process died. The next request starts another."""


@contextmanager
def blamed(what: str) -> Iterator[None]:
    """Turn an engine's failure into a CannotRun of one line, which starts with `what`."""
    try:
        yield
    except (OSError, MemoryError, CannotRun):
        raise
    except Exception as error:  # onnx, protobuf, onnxruntime and LiteRT have no narrower class in common
        raise CannotRun(f"{what}: {' '.join(str(error).split())}") from None


@dataclass(frozen=True)
class Arithmetic:
    """One of the ways in which right runtimes compute a model."""

    name: str  # for JSON
    title: str  # for a sentence, after "matches"
    rounding: fixed_point.Rounding | None = None  # of a fixed-point board; None for an engine's own kernels


FLOATS = Arithmetic("float", "the model's floating-point arithmetic")
SINGLE_ROUNDING = Arithmetic("single-rounding", "fixed-point arithmetic that rounds once", fixed_point.SINGLE)
TIES_UP = Arithmetic(
    "single-rounding-ties-up", "fixed-point arithmetic that rounds once, with ties up", fixed_point.TIES_UP
)


class Network(ABC):
    """A model that can be run."""

    engine: str  # its name, for messages
    inputs: list[TensorSpec]
    outputs: list[TensorSpec]
    output_keys: list[str]
    arithmetics: Sequence[Arithmetic]  # the likeliest first, which is the default
    classes: list[str] | list[int] | None = None  # the model's own labels, in the order of its scores

    def __init__(
        self, opener: Callable[[], Network], inputs: Iterable[str], operators: Iterable[Operator]
    ) -> None:
        """`opener` makes the same network again, and can be pickled."""
        self.operators: list[Operator] = []  # those that depend on an input, in the order that they run
        self._opener = opener
        self._folded: dict[str, Operator] = {}  # the other operators, by their outputs
        self._writers: dict[str, list[Operator]] = {}  # a state may have several
        self._constants: dict[str, Array] = {}
        self._dtypes: dict[str, str] = {}  # some are known only once their operator has run
        self._varying = set(inputs)
        self._state_keys: set[str] = set()
        self._kernel = lru_cache(_KERNELS_KEPT)(self._make_kernel)
        for operator in operators:
            if operator.state or self._varying.intersection(operator.inputs):
                self.operators.append(operator)
                self._varying.update(operator.outputs)
                self._state_keys.update(operator.state)
                for key in (*operator.outputs, *operator.state):
                    self._writers.setdefault(key, []).append(operator)
            else:
                self._folded.update(dict.fromkeys(operator.outputs, operator))

    @property
    def has_state(self) -> bool:
        """Whether one run leaves anything for the next."""
        return bool(self._state_keys)

    def is_constant(self, key: str) -> bool:
        """Whether a tensor is the same whatever the inputs. A state counts, with its value at reset."""
        return key not in self._varying

    def read(self, key: str, values: Values) -> Array:
        """A tensor's value: the one in `values`, unless it is a constant."""
        if key in values or not self.is_constant(key):
            return values[key]
        if key not in self._constants:
            folded = self._folded.get(key)
            self._constants.update(self.apply(folded, {}) if folded else {key: self._stored(key)})
        return self._constants[key]

    @abstractmethod
    def find(self, name: str) -> str | None:
        """The key of the tensor that a board means by `name`."""

    def stands_for_floats(self, name: str) -> bool:
        """Whether `name` is a float value, for which `find` gives the integers that it is rounded to."""
        return False

    def names(self) -> list[str]:
        """A name for each value that depends on an input, in order."""
        computed = (name for operator in self.operators for name in operator.outputs)
        return [*(spec.name for spec in self.inputs), *computed]

    @abstractmethod
    def spec(self, key: str, values: Values) -> TensorSpec:
        """The type of an input, or of a tensor that has been computed. A scale may be among `values`."""

    @abstractmethod
    def params(self, operator: Operator, values: Values) -> OperatorParams:
        """What an Alteration can change. `values` holds the operator's inputs and outputs."""

    def subgraph(self, given: Collection[str], wanted: Sequence[str]) -> list[Operator]:
        """The operators that lead from the `given` tensors to the `wanted` ones, in the model's order."""
        known = set(given).difference(wanted)
        found: dict[int, Operator] = {}
        needed = list(wanted)
        while needed:
            key = needed.pop()
            if key not in known:
                known.add(key)
                for operator in self._writers.get(key, ()):
                    found[operator.index] = operator
                    needed += operator.inputs
        return [found[index] for index in sorted(found)]

    def compute(
        self,
        runs: Sequence[Values],
        wanted: Sequence[str],
        *,
        arithmetic: Arithmetic | None = None,
        keep_state: bool = True,
        changes: Changes = NO_CHANGES,
    ) -> list[dict[str, Array]]:
        """The `wanted` tensors of each run, computed from the nearest tensors that the runs give.

        All runs give the same tensors. One that is both given and wanted is computed. The first run starts
        from the reset state, and so do the others unless `keep_state`.
        """
        if not runs:
            return []
        operators = self.subgraph(runs[0], wanted)
        computed = {key for operator in operators for key in operator.outputs}
        needed = dict.fromkeys([*(key for operator in operators for key in operator.inputs), *wanted])
        sources = [key for key in needed if key in runs[0] and not (key in wanted and key in computed)]
        for key in needed:
            if not (key in runs[0] or key in computed or self.is_constant(key)):
                raise CannotRun(f"input {key!r} was not captured")
        runs = [{key: run[key] for key in sources} for run in runs]
        arithmetic = arithmetic or self.arithmetics[0]
        results = self._in_worker("_compute", operators, runs, wanted, arithmetic, keep_state, dict(changes))
        return list(results)

    def apply(
        self,
        operator: Operator,
        values: Values,
        change: Alteration = UNALTERED,
        arithmetic: Arithmetic | None = None,
    ) -> dict[str, Array]:
        """The outputs and the new state of one operator, whose inputs are in `values`."""
        if not operator.alone:
            raise CannotRun(f"{self.engine} cannot run {operator} alone: it shares a resource with others")
        runs = [{key: values[key] for key in operator.inputs if key in values}]
        wanted = (*operator.outputs, *operator.state)
        arithmetic = arithmetic or self.arithmetics[0]
        changes = {operator.index: change}
        return dict(self._in_worker("_compute", [operator], runs, wanted, arithmetic, False, changes)[0])

    @abstractmethod
    def unrounded(self, operator: Operator, values: Values) -> Unrounded | None:
        """What an operator rounds to get its output, if that is quantized and the engine can tell."""

    def _in_worker(self, method: str, *arguments: object) -> Any:
        """Call one of this network's methods where a crash can do no harm."""
        if worker.is_child():
            return getattr(self, method)(*arguments)
        try:
            result, dtypes = worker.call(self._opener, "_serve", method, arguments)
        except worker.Crashed as error:
            raise EngineCrashed(f"{self.engine} crashed while running the model ({error})") from None
        self._dtypes.update(dtypes)
        return result

    # The methods below run in the worker.

    def _serve(self, method: str, arguments: Sequence[object]) -> tuple[object, dict[str, str]]:
        return getattr(self, method)(*arguments), self._dtypes

    def _compute(
        self,
        operators: Sequence[Operator],
        runs: Sequence[Values],
        wanted: Sequence[str],
        arithmetic: Arithmetic,
        keep_state: bool,
        changes: Changes,
    ) -> list[dict[str, Array]]:
        kernels = [self._kernel(op, self._change_of(op, changes), arithmetic) for op in operators]
        state: dict[str, Array] = {}
        results = []
        for given in runs:
            values = {**state, **given}
            for operator, kernel in zip(operators, kernels):
                for key, value in kernel(values).items():
                    if key not in given or key in operator.state:
                        values[key] = value
            results.append({key: self.read(key, values) for key in wanted})
            if keep_state:
                state = {key: values[key] for key in self._state_keys if key in values}
        return results

    def _change_of(self, operator: Operator, changes: Changes) -> Alteration:
        return changes.get(operator.index, UNALTERED)

    def _make_kernel(self, operator: Operator, change: Alteration, arithmetic: Arithmetic) -> Kernel:
        what = f"{self.engine} cannot run {operator}"
        with blamed(what):
            return blamed(what)(self._choose_kernel(operator, change, arithmetic))

    @abstractmethod
    def _choose_kernel(self, operator: Operator, change: Alteration, arithmetic: Arithmetic) -> Kernel:
        """The function that runs one operator."""

    @abstractmethod
    def _stored(self, key: str) -> Array:
        """A constant that the file holds."""
