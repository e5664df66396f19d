"""Check that a copy of lite works on the board."""

from __future__ import annotations

from lite.host.build import features
from lite.host.commands.install._plan import Plan
from lite.host.device.link import Link
from lite.host.device.session import DeviceError, RaisedError

_ARGUMENTS = "'%d %#x %.2f %s', -7, 48879, -2.5, 'ok'"
_TEXT = "-7 0xbeef -2.50 ok"
_ATTEMPTS = 10  # a timer that boot.py started may print into the middle of the line

# `boot.py` may have imported another lite, and the folder may not have its name yet.
_LOAD = """
import gc, sys
for _name in list(sys.modules):
    if _name.split(".")[0] == "lite":
        del sys.modules[_name]
gc.collect()
sys.modules["lite"] = __import__(%r)
"""

_LOG = f"from lite.log import Logger\nLogger('lite', 0).info({_ARGUMENTS})"
_FORMAT = f"""
from lite.fmt import format_into
_line = bytearray(32)
print(str(_line[: format_into(_line, {_ARGUMENTS})], "utf-8"))
"""


def _example(plan: Plan) -> tuple[str, str]:
    """Return code that uses what the bundle has, and the line that it must print."""
    modules = {module.name for module in plan.bundle.modules.values()}
    if "lite.log" in modules:
        return _LOG, f"[lite][INFO] {_TEXT}"
    if "lite.fmt" in modules:
        return _FORMAT, _TEXT
    name = features.roots(plan.features)[0]
    return f"import {name}\nprint('imported', {name}.__name__)", f"imported {name}"


def prove(board: Link, package: str, plan: Plan) -> str:
    """Reset the board, use the folder `package` as lite, and return the line printed, if it is right."""
    code, expected = _example(plan)
    advice = "; try --bytecode" if plan.bundle.arch else ""
    board.reset()
    try:
        board.run(_LOAD % package)
        for _ in range(_ATTEMPTS):
            printed = board.run(code)
            if f"{expected}\n" in printed:
                return expected
    except RaisedError as error:
        raise DeviceError(f"the new lite does not run: {error}{advice}") from None
    shown = " ".join(printed.splitlines())[:80]
    raise DeviceError(f"the new lite printed {shown!r}, not {expected!r}{advice}")
