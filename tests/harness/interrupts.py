"""Interrupt lite at every bytecode boundary, with CPython's opcode tracing."""

import itertools
import sys

from tests.harness.toolchain import ROOT

PACKAGE = str(ROOT / "lite")


def traced(work, at_opcode):
    """Run `work`, calling `at_opcode()` before each opcode that it runs in lite."""

    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith(PACKAGE):
            return None
        frame.f_trace_opcodes = True
        if event == "opcode":
            at_opcode()
        return trace

    sys._getframe().f_trace_opcodes = True  # 3.12 and later turn opcode events on only after this
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(None)


def at_every_boundary(prepare):
    """For each boundary, call `prepare() -> (work, interrupt, check)` afresh and interrupt there.

    Returns how many boundaries there were.
    """
    for boundary in itertools.count():
        work, interrupt, check = prepare()
        left = itertools.count(boundary, -1)
        traced(work, lambda: next(left) or (interrupt(), sys.settrace(None)))  # noqa: B023
        if next(left) >= 0:
            return boundary
        check()
