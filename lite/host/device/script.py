"""Run the user's script on a device, a sample at a time."""

from __future__ import annotations

import base64
import codecs
import os
import re
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lite.host._base.encoding import is_utf16
from lite.host.device import heap
from lite.host.device.folder import use_folder
from lite.host.device.session import Device, DeviceError, RaisedError
from lite.host.wire.capture import Assembler, Captured
from lite.host.wire.frames import Frame, Scanner

_PIECE = 384  # bytes of a sample in one command
_TYPECODES = {
    "int8": "b",
    "int16": "h",
    "int32": "i",
    "int64": "q",
    "uint16": "H",
    "uint32": "I",
    "uint64": "Q",
    "float32": "f",
    "float64": "d",
}
_TRACEBACK_LINE = re.compile(r'^  File "(.*)", line (\d+)(.*)$', re.MULTILINE)
_LACKS_PART_OF_LITE = re.compile(r"ImportError: no module named 'lite['.]")
_NO_CAPTURE = (
    "the board lacks this lite's feature capture: run lite install, with capture among any --features"
)
_STACK_ADVICE = (
    "the board's stack is full: make calls and imports nest less, "
    "for example by importing the innermost modules first, at the top of the script"
)

# The device's half. It sends frames in parts, since a timer's print spoils a short message less often.
_AGENT = """
import sys, lite.capture
from array import array
from binascii import a2b_base64
from struct import pack_into
from time import ticks_diff, ticks_us
from lite.tensor import Tensor
from __main__ import _lite_ask as ask

send = lite.capture.capture
capturing = False
channel = "capture"
inputs = []
predict = None

def send_frame(end):
    for at in range(0, len(end), 200):
        ask(channel, end[at : at + 200])

def capture(name, tensor, stream=None, run=None):
    if capturing:
        send(name, tensor, None, 0)

lite.capture.console_print = send_frame
for module in sys.modules.values():  # lite.capture, and whatever boot.py has imported
    if getattr(module, "capture", None) is send:
        module.capture = capture

def _lite_input(index, typecode, count, *description):
    del inputs[index:]
    inputs.append(Tensor(array(typecode, (0 for _ in range(count))), *description))

def _lite_fill(index, at, text, checksum):
    data = a2b_base64(text)
    if sum(data) != checksum:
        raise OSError("the sample was damaged on its way")
    pack_into("%ds" % len(data), inputs[index].data, at, data)

_lite_in_use = start_count

def _lite_use(module, function):
    global predict
    predict = getattr(module, function, None)
    return callable(predict)

def split_outputs(result, count):
    if type(result) not in (list, tuple) or not 0 < len(result) <= count:
        return (result,)
    if type(result) is tuple and count > 1:
        return result
    parts_of_one_tensor = (bool, int, float, list, tuple) if count == 1 else (bool, int, float)
    if any(type(item) in parts_of_one_tensor for item in result):
        return (result,)
    return result

def send_outputs(result, count):
    global channel
    channel = "output"
    for value in split_outputs(result, count):
        try:
            value = value if isinstance(value, Tensor) else Tensor(value)
        except (TypeError, ValueError) as error:
            raise TypeError("the result, a %s, makes no Tensor: %s" % (type(value).__name__, error))
        send("output", value, None, 0)

def _lite_call(output_count, with_captures):
    global capturing, channel
    capturing, channel = with_captures, "capture"
    used = start_count()
    free = gc.mem_free()
    start = ticks_us()
    result = predict(*inputs)
    microseconds = ticks_diff(ticks_us(), start)
    grown, is_exact = end_count(used)
    capturing = False
    send_outputs(result, output_count)
    return microseconds, used, free, grown, is_exact
"""
_AGENT_NAMES = "_lite_input, _lite_fill, _lite_use, _lite_in_use, _lite_call"


@dataclass(frozen=True)
class Job:
    """What to call, and how many seconds to give it."""

    path: str
    function: str
    timeout: float


@dataclass(frozen=True)
class Cost:
    """What one call took. The heap is in bytes."""

    microseconds: int
    used: int  # before the call, after a collection
    free: int  # likewise
    grown: int  # during the call: less than it allocated, if the collector ran
    allocated: int | None  # the same, or None if the collector may have run


@dataclass(frozen=True)
class Reply:
    """What one call gave."""

    results: list[Captured]
    captures: list[Captured]
    cost: Cost


def _refuse_byte_order_mark(path: Path) -> None:
    with open(path, "rb") as file:
        start = file.read(len(codecs.BOM_UTF8))
    if start == codecs.BOM_UTF8 or is_utf16(start):
        raise ValueError(f"MicroPython cannot read the byte order mark of {path}: save it as plain UTF-8")


def check(path: str) -> None:
    """Refuse a script that no board could import."""
    _refuse_byte_order_mark(Path(path))
    if Path(path).suffix not in (".py", ".mpy") or "." in Path(path).stem:
        raise ValueError(f"the script is imported, so it must be NAME.py, with no other dot: {path}")


def explain(error: DeviceError) -> str:
    """Say the error in one line, with the innermost place in the user's own files that the device named."""
    text = str(error)
    for file, line, function in reversed(_TRACEBACK_LINE.findall(error.traceback)):
        is_ours = file.startswith("<") or "lite" in file.split("/")[:-1]
        if not is_ours:
            text += f" ({file} line {line}{function})"
            break
    if "maximum recursion depth exceeded" in text:
        text += f"; {_STACK_ADVICE}"
    return text


def _describe_input(tensor: Captured) -> tuple[Any, ...]:
    """The arguments from which the agent makes room for `tensor`."""
    typecode = _TYPECODES.get(tensor.dtype, "B")
    count = len(tensor.data) // array(typecode).itemsize
    quantization = () if tensor.scale is None else (tensor.scale, tensor.zero_point, tensor.axis)
    return (typecode, count, tensor.shape, tensor.dtype, *quantization)


def _read_tensors(parts: Sequence[str]) -> list[Captured]:
    """The tensors in the text of some frames."""
    frames = list(Scanner().feed("".join(parts).encode(errors="replace")))
    assembler = Assembler()
    events = [event for frame in frames if isinstance(frame, Frame) for event in assembler.feed(frame)]
    tensors = [event for event in (*events, *assembler.finish()) if isinstance(event, Captured)]
    if not all(isinstance(frame, Frame) for frame in frames) or any(tensor.damage for tensor in tensors):
        raise DeviceError("the board's answer was damaged on its way")
    return tensors


class Script:
    """The script, imported on `device`, with room for inputs such as `sample`. `show` gets what it prints."""

    def __init__(
        self, device: Device, job: Job, sample: Sequence[Captured], show: Callable[[str], None]
    ) -> None:
        self._device, self._timeout, self._show = device, job.timeout, show
        self._inputs: list[tuple[Any, ...]] = []  # what the device has room for
        use_folder(device, os.path.dirname(os.path.abspath(job.path)))
        self._define_agent()
        self._make_room(sample)
        self.idle = device.eval_as("_lite_in_use()", int)  # bytes of heap, without the script
        self._import(job)

    def _define_agent(self) -> None:
        try:
            self._device.define(heap.BOARD_CODE + _AGENT, _AGENT_NAMES)
        except RaisedError as error:
            if _LACKS_PART_OF_LITE.search(str(error)):
                raise ValueError(_NO_CAPTURE) from None
            raise

    def _import(self, job: Job) -> None:
        script = Path(job.path)
        try:
            has_function = self._eval(f"_lite_use(__import__({script.stem!r}), {job.function!r})")
        except DeviceError as error:
            for file, _, _ in _TRACEBACK_LINE.findall(error.traceback):
                if os.path.isfile(script.parent / file):
                    _refuse_byte_order_mark(script.parent / file)
            advice = "; lite install --features can add it" if _LACKS_PART_OF_LITE.search(str(error)) else ""
            raise ValueError(f"importing {job.path}: {explain(error)}{advice}") from None
        if not has_function:
            raise ValueError(f"{job.path} has no function {job.function}(x): write one, or give --function")

    def _make_room(self, sample: Sequence[Captured]) -> None:
        """Make the device's inputs, unless those of the last sample suit this one."""
        inputs = [_describe_input(tensor) for tensor in sample]
        if inputs != self._inputs:
            self._inputs = []
            for index, description in enumerate(inputs):
                self._device.eval(f"_lite_input{(index, *description)!r}")
            self._inputs = inputs

    def call(self, sample: Sequence[Captured], outputs: int, capturing: bool = False) -> Reply:
        """Run the function on one sample, for a model with so many `outputs`."""
        self._make_room(sample)
        for index, tensor in enumerate(sample):
            for at in range(0, len(tensor.data), _PIECE):
                piece = tensor.data[at : at + _PIECE]
                self._eval(f"_lite_fill({index},{at},{base64.b64encode(piece)!r},{sum(piece)})")

        output_text: list[str] = []
        capture_text: list[str] = []
        self._device.handlers.update(output=output_text.append, capture=capture_text.append)
        microseconds, used, free, grown, is_exact = self._eval(f"_lite_call({outputs},{capturing})")
        cost = Cost(microseconds, used, free, grown, allocated=grown if is_exact else None)
        return Reply(_read_tensors(output_text), _read_tensors(capture_text), cost)

    def _eval(self, expression: str) -> Any:
        return self._device.eval(expression, self._timeout, self._show)
