"""Run the user's script on a device, a sample at a time."""

from __future__ import annotations

import base64
import codecs
import os
import re
import secrets
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lite.host._base.encoding import is_utf16
from lite.host.device.session import Device, DeviceError, RaisedError
from lite.host.wire.capture import Assembler, Captured
from lite.host.wire.frames import Frame, Scanner

_CHUNK = 384  # bytes of a sample in one command
_TYPECODES = {
    **dict(zip(("int8", "int16", "int32", "int64", "float32", "float64"), "bhiqfd")),
    **dict(zip(("uint16", "uint32", "uint64"), "HIQ")),
}
_FRAME = re.compile(r'^  File "(.*)", line (\d+)(.*)$', re.MULTILINE)
_PART_OF_LITE = re.compile(r"ImportError: no module named 'lite['.]")
_NO_TRACE = "the board lacks lite's feature trace: run lite install --features all, or core,trace"

# The script's folder is about to become the working folder. What the device had there must stay importable,
# and its own lite must come before a checkout that lies beside the script.
_KEEP_PATH = """
import os, sys
for index, entry in enumerate(sys.path):
    if not (entry[:1] == "/" or entry[1:2] == ":" or entry == ".frozen"):
        sys.path[index] = os.getcwd().rstrip("/") + "/" + entry
"""

# The device's half. Its lines start with a tag that the script does not know, so no print can pass for one.
_AGENT = """
import gc, sys, lite.capture
from array import array
from binascii import a2b_base64
from struct import pack_into
from time import ticks_diff, ticks_us
from lite.tensor import Tensor

send, capturing, inputs = lite.capture.capture, False, []
lite.capture.console_tag = TAG

def switched(name, tensor, stream=None, run=None):
    if capturing:
        send(name, tensor, None, 0)

lite.capture.capture = switched
if "lite.trace" in sys.modules:  # boot.py has imported it
    sys.modules["lite.trace"].capture = switched
sys.path.insert(0, "")

def make_input(typecode, count, *description):
    inputs.append(Tensor(array(typecode, (0 for _ in range(count))), *description))

def fill(index, at, text, total):
    data = a2b_base64(text)
    if sum(data) != total:
        raise OSError("the sample was damaged on its way")
    pack_into("%ds" % len(data), inputs[index].data, at, data)

def load(module, function):
    sys.modules.pop(module, None)  # boot.py may have imported an older copy
    return getattr(__import__(module), function, None)

def in_use():
    gc.collect()
    return gc.mem_alloc()

def call(predict, outputs, with_captures):
    global capturing
    capturing = with_captures
    before = in_use()
    free = gc.mem_free()
    start = ticks_us()
    result = predict(*inputs)
    ticks = ticks_diff(ticks_us(), start)
    grown = gc.mem_alloc() - before
    for value in result if outputs > 1 and type(result) is tuple and len(result) <= outputs else (result,):
        try:
            value = value if isinstance(value, Tensor) else Tensor(value)
        except (TypeError, ValueError) as error:
            raise TypeError("the result, a %s, makes no Tensor: %s" % (type(value).__name__, error))
        send(TAG, value, None, 0)
    print(TAG, ticks, before, free, grown)
"""
_AGENT_NAMES = "make_input, fill, load, in_use, call"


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


@dataclass(frozen=True)
class Reply:
    """What one call gave."""

    results: list[Captured]
    captures: list[Captured]
    cost: Cost


def _refuse_mark(path: Path) -> None:
    with open(path, "rb") as file:
        start = file.read(len(codecs.BOM_UTF8))
    if start == codecs.BOM_UTF8 or is_utf16(start):
        raise ValueError(f"MicroPython cannot read the byte order mark of {path}: save it as plain UTF-8")


def check(path: str) -> None:
    """Refuse a script that no board could import."""
    _refuse_mark(Path(path))
    if Path(path).suffix not in (".py", ".mpy") or "." in Path(path).stem:
        raise ValueError(f"the script is imported, so it must be NAME.py, with no other dot: {path}")


def explain(error: DeviceError) -> str:
    """The error in one line, with the innermost place in the user's own files that the device named."""
    for file, line, function in reversed(_FRAME.findall(error.traceback)):
        if not (file.startswith("<") or "lite" in file.split("/")[:-1]):
            return f"{error} ({file} line {line}{function})"
    return str(error)


class Script:
    """The script, imported on `device`, with room for inputs such as `sample`. `show` gets what it prints."""

    def __init__(
        self, device: Device, job: Job, sample: Sequence[Captured], show: Callable[[str], None]
    ) -> None:
        self._device, self._timeout, self._show = device, job.timeout, show
        self._tag = f"<{secrets.token_hex(3)}>"
        self._ours: list[str] = []  # the tagged lines of the call under way
        self._prepare(os.path.dirname(os.path.abspath(job.path)), sample)
        self.idle = int(device.run("print(in_use())"))  # bytes of heap, without the script
        try:
            self._run(f"predict = load({Path(job.path).stem!r}, {job.function!r})")
        except DeviceError as error:
            for file, _, _ in _FRAME.findall(error.traceback):
                if os.path.isfile(module := Path(job.path).parent / file):
                    _refuse_mark(module)
            advice = "; lite install --features can add it" if _PART_OF_LITE.search(str(error)) else ""
            raise ValueError(f"importing {job.path}: {explain(error)}{advice}") from None
        if not device.eval("callable(predict)"):
            raise ValueError(f"{job.path} has no function {job.function}(x): write one, or give --function")

    def _prepare(self, folder: str, sample: Sequence[Captured]) -> None:
        self._device.run(_KEEP_PATH)
        self._device.mount(folder)
        try:
            self._device.define(f"TAG = {self._tag!r}{_AGENT}", _AGENT_NAMES)
        except RaisedError as error:
            if _PART_OF_LITE.search(str(error)):
                raise ValueError(_NO_TRACE) from None
            raise
        for tensor in sample:
            typecode = _TYPECODES.get(tensor.dtype, "B")
            count = len(tensor.data) // array(typecode).itemsize
            quantization = () if tensor.scale is None else (tensor.scale, tensor.zero_point, tensor.axis)
            self._device.run(f"make_input{(typecode, count, tensor.shape, tensor.dtype, *quantization)!r}")

    def call(self, sample: Sequence[Captured], outputs: int, capturing: bool = False) -> Reply:
        """Run the function on one sample, for a model with so many `outputs`."""
        *first, last = [
            f"fill({index},{at},{base64.b64encode(piece)!r},{sum(piece)})"
            for index, tensor in enumerate(sample)
            for at in range(0, len(tensor.data), _CHUNK)
            for piece in [tensor.data[at : at + _CHUNK]]
        ]
        for command in first:
            self._run(command)
        self._run(f"{last}\ncall(predict,{outputs},{capturing})")
        return self._reply()

    def _run(self, code: str) -> None:
        self._ours.clear()
        self._device.run(code, self._timeout, self._take)

    def _take(self, line: str) -> None:
        printed, tagged, ours = line.partition(self._tag)
        if printed or not tagged:
            self._show(printed)
        if tagged:
            self._ours.append(ours)
            self._device.renew_timeout()  # captures are slow to send, which is no hang

    def _reply(self) -> Reply:
        damaged = DeviceError("the board's answer was damaged on its way")
        scanner, assembler = Scanner(), Assembler()
        found = list(scanner.feed("".join(line + "\n" for line in self._ours[:-1]).encode(errors="replace")))
        events = [event for frame in found if isinstance(frame, Frame) for event in assembler.feed(frame)]
        tensors = [event for event in (*events, *assembler.finish()) if isinstance(event, Captured)]
        results = [tensor for tensor in tensors if tensor.name.startswith(self._tag)]
        whole = all(isinstance(frame, Frame) for frame in found) and not any(each.damage for each in tensors)
        if not (whole and results):
            raise damaged
        try:
            microseconds, used, free, grown = map(int, self._ours[-1].split())
        except ValueError:
            raise damaged from None
        captures = [tensor for tensor in tensors if not tensor.name.startswith(self._tag)]
        return Reply(results, captures, Cost(microseconds, used, free, max(grown, 0)))
