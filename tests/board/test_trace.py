import binascii
import gc
import io
import struct
import time
from array import array

import pytest
from support import MICROPYTHON, no_heap, split_lines

from lite.log import Logger, get_logger
from lite.tensor import Tensor
from lite.trace import FirstNonFinite, Profile, Tracer, capture, capture_outputs, log_outputs


def warnings():
    stream = io.BytesIO()
    get_logger("trace").set_sink(stream)
    return stream


def payloads(stream):
    digits = [line[1:-1] for line in stream.getvalue().split()]
    return [binascii.a2b_base64(each + b"=" * (-len(each) % 4))[:-4] for each in digits]


def recorder(seen, when):
    def callback(inputs, outputs, param):
        seen.append((when, inputs, outputs, param.node_name, param.node_type, param.execute_time >= 0))

    return callback


def test_callbacks_surround_a_wrapped_function():
    seen = []
    tracer = Tracer(recorder(seen, "before"), [recorder(seen, "after"), recorder(seen, "last")])
    assert tracer.wrap(divmod, "split", "Div")(7, 2) == (3, 1)
    assert seen == [
        ("before", (7, 2), (), "split", "Div", False),
        ("after", (7, 2), (3, 1), "split", "Div", True),
        ("last", (7, 2), (3, 1), "split", "Div", True),
    ]


def test_callbacks_surround_a_block():
    seen = []
    tracer = Tracer(after=recorder(seen, "after"))
    with tracer.step("in place", "Relu", [1], [2]):
        pass
    with tracer.step("set") as step:
        step.outputs = 5
    assert seen == [("after", ([1],), ([2],), "in place", "Relu", True), ("after", (), (5,), "set", "", True)]


@pytest.mark.parametrize("enabled", [False, True])
def test_any_number_of_arguments(enabled):
    wrapped = Tracer(enabled=enabled).wrap(lambda *values: values, "echo")
    for count in range(9):
        values = (None, 1, 2, 3, 4, 5, 6, 7)[:count]
        assert wrapped(*values) == values


@pytest.mark.parametrize("enabled", [False, True])
def test_a_keyword_is_refused_and_not_dropped(enabled):
    wrapped = Tracer(enabled=enabled).wrap(lambda x, b=0, c=0: c, "step")
    assert wrapped(1, 0, 5) == 5
    with pytest.raises(TypeError):
        wrapped(1, c=5)


def test_a_tracer_that_is_off_allocates_nothing():
    seen = []
    tracer = Tracer(recorder(seen, "before"), recorder(seen, "after"))
    add = tracer.wrap(lambda a=0, b=0, c=0, d=0, e=0, f=0: a + b + c + d + e + f, "add")
    tracer.enabled = False
    with no_heap:
        with tracer.step("block", "Add", seen, outputs=seen) as step:
            step.outputs = total = add() + add(1) + add(1, 2, 3) + add(1, 2, 3, 4, 5, 6)
    assert (total, seen) == (28, [])
    tracer.enabled = True
    assert add(1, 2) == 3 and len(seen) == 2


def test_a_callback_that_fails_is_logged_and_the_step_runs():
    stream = warnings()
    tracer = Tracer(before=lambda *_: False, after=lambda *_: [].index)
    assert tracer.wrap(abs, "fc1")(-2) == 2
    tracer.before, tracer.after = None, lambda *_: {}["key"]
    assert tracer.wrap(abs, "fc2")(-2) == 2
    first, second = split_lines(stream.getvalue())
    assert first == b"[trace][WARNING] fc1: callback returned False"
    assert second.startswith(b"[trace][WARNING] fc2: KeyError('key'")


def test_a_step_that_raises_has_no_after():
    seen = []
    with pytest.raises(ZeroDivisionError):
        Tracer(after=recorder(seen, "after")).wrap(divmod, "split")(1, 0)
    assert not seen


def test_time_and_heap_are_those_of_the_step_alone():
    seen = []
    tracer = Tracer(lambda *_: bytearray(9000), lambda _, __, param: seen.append(param))
    gc.collect()
    gc.disable()  # a collection inside a step would hide what it allocates
    try:
        with tracer.step("idle"):
            pass
        with tracer.step("busy"):
            bytearray(2000)
            time.sleep(0.02)
    finally:
        gc.enable()
    assert seen[0].allocated == 0 and seen[1].execute_time >= 15
    assert 2000 <= seen[1].allocated < 4000 or not MICROPYTHON  # the callback's 9,000 are not in it


def test_steps_can_be_timed_without_measuring_the_heap():
    seen, profile = [], Profile()
    tracer = Tracer(after=[profile, lambda _, __, param: seen.append(param)], heap=False)
    with tracer.step("busy"):
        time.sleep(0.02)
    assert seen[0].allocated == -1 and seen[0].execute_time >= 15
    assert str(profile).endswith("        -        -  busy")


def test_a_step_has_no_figures_until_it_has_run():
    with Tracer().step("fc") as step:
        assert (step.execute_time, step.allocated) == (-1, -1)


def test_profile():
    profile = Profile()
    for name, milliseconds, allocated in ("z", 1, 0), ("a", 0.25, 16), ("z", 4, 64), ("z", 1, 32):
        param = Tracer().step(name)
        param.execute_time, param.allocated = milliseconds, allocated
        profile((), (), param)
    assert str(profile).split("\n") == [
        "  count   mean ms  worst ms   mean B  worst B  step",
        "      3     2.000     4.000       32       64  z",
        "      1     0.250     0.250       16       16  a",
    ]


@pytest.mark.parametrize("bad, counts", [("nan", b"nan=1 inf=0"), ("-inf", b"nan=0 inf=1")])
def test_only_the_first_step_with_nan_or_inf_is_named(bad, counts):
    stream = warnings()
    finder = FirstNonFinite()
    tracer = Tracer(after=finder)
    for name, value in ("good", "1"), ("first", bad), ("second", bad):
        assert finder.node_name == ("first" if name == "second" else None)
        with tracer.step(name, outputs=([1], array("f", [0, float(value)]))):
            pass
    (line,) = split_lines(stream.getvalue())
    assert finder.node_name == "first" and line.startswith(b"[trace][WARNING] first: ") and counts in line


def test_statistics_are_logged_for_each_output():
    stream = io.BytesIO()
    with Tracer(after=log_outputs(Logger("app", sink=stream))).step("fc", outputs=([1, 3], [5])):
        pass
    first, second = split_lines(stream.getvalue())
    assert first.startswith(b"[app][INFO] fc: ") and b"mean=2" in first
    assert second.startswith(b"[app][INFO] fc:1: ") and b"mean=5" in second


def test_outputs_are_captured_under_the_name_of_their_step():
    stream = io.BytesIO()
    Tracer(after=capture_outputs(stream)).wrap(lambda: array("h", [1, -2]), "fc")()
    header, piece = payloads(stream)
    assert header[1:] == struct.pack("<IiBbBI", 0, -1, 5, -2, 1, 2) + b"fc"
    assert piece[5:] == b"\x01\x00\xfe\xff"


def test_a_text_stream_gets_the_same_frames():
    binary, text = io.BytesIO(), io.StringIO()
    for stream in io.BytesIO(), binary, text:
        capture("x", Tensor(bytes(300), (3, 100), "int8", scale=0.5, zero_point=-3), stream)
    assert text.getvalue().encode() == binary.getvalue() and len(payloads(binary)) == 5


def test_a_scale_may_be_a_tensor():
    plain, wrapped = io.BytesIO(), io.BytesIO()
    for stream, scale in (io.BytesIO(), 1), (plain, 0.5), (wrapped, Tensor(0.5)):
        capture("x", Tensor(array("b", [1]), scale=scale), stream)
    assert plain.getvalue() == wrapped.getvalue()


def test_bad_arguments_send_nothing():
    stream = io.BytesIO()
    sparse = Tensor.sparse(Tensor([[0]]), Tensor([1.5]), (3,))
    for name, tensor, cause in ("x", b"ab", "dtype"), ([1], "x", "name"), ("x", sparse, "dense"):
        with pytest.raises(ValueError, match=cause):
            capture(name, tensor, stream)
    assert not stream.getvalue()


def test_short_writes_are_continued():
    class Trickle:
        got = b""

        def write(self, data):
            self.got += data[:5]
            return min(len(data), 5)

    whole, trickle = io.BytesIO(), Trickle()
    capture("first since the start", [0], io.BytesIO())  # which has a header of its own kind
    for stream in whole, trickle:
        capture("x", array("f", range(300)), stream)
    assert trickle.got == whole.getvalue()
