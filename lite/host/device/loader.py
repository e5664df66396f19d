"""Load a module of lite's own into a board's RAM, and leave its free heap in one piece for the model.

Compiling on the board takes several times the code's size, and leaves the result above that garbage, where it
splits the free heap. So the module is compiled here, and imported from a file system that has only that file.
"""

from __future__ import annotations

import base64
import importlib.util

from lite.host.device.session import Device, RaisedError

_PIECE = 192  # bytes of the compiled module in one command

_RECEIVE_MODULE = """
import io, sys, vfs
from binascii import a2b_base64
class _OneFile:
    file = io.BytesIO(%d)
    def mount(*_): pass
    umount = mount
    def stat(self, path):
        if path != "/_sent.mpy": raise OSError(2)
        return (0x8000,) + (0,) * 9
    def open(self, *_): return self.file
"""
_IMPORT_MODULE = """
_OneFile.file.seek(0)
vfs.mount(_OneFile(), "/.sent")
sys.path.insert(0, "/.sent")
try:
    from _sent import %s
finally:
    sys.path.remove("/.sent")
    sys.modules.pop("_sent", None)
    vfs.umount("/.sent")
    del _OneFile
"""

# A collection sends the allocator back to the start of the heap, so frequent ones keep what stays together.
_COLLECT_OFTEN = """
import gc
_threshold = getattr(gc, "threshold", lambda *_: -1)
_old_threshold = _threshold()
_threshold(512)
gc.collect()
"""
_COLLECT_AS_BEFORE = "_threshold(_old_threshold)"


def define(board: Device, code: str, names: str) -> None:
    """Run `code` as a module, and make globals of its `names`."""
    board.run(_COLLECT_OFTEN)
    try:
        if _can_compile_for(board):
            _define_compiled(board, code, names)
        else:
            board.define_from_source(code, names)
    except RaisedError:  # after any other error, the board is reset or gone
        board.run(_COLLECT_AS_BEFORE)
        raise
    board.run(_COLLECT_AS_BEFORE)


def _can_compile_for(board: Device) -> bool:
    """Whether this PC has an mpy-cross that suits the board."""
    from lite.host.build.compiler import mpy_version

    if not importlib.util.find_spec("mpy_cross"):
        return False
    version = board.eval_as("getattr(__import__('sys').implementation, '_mpy', 0)", int) & 0xFF
    return version == mpy_version().bytecode


def _define_compiled(board: Device, code: str, names: str) -> None:
    from lite.host.build.compiler import compile_module
    from lite.host.build.features import Module

    mpy = compile_module(Module(name="_sent", path="<lite>", source=code), arch=None)
    board.run(_RECEIVE_MODULE % len(mpy))
    for at in range(0, len(mpy), _PIECE):
        piece = base64.b64encode(mpy[at : at + _PIECE])
        board.eval(f"_OneFile.file.write(a2b_base64({piece!r}))")
    board.run(_IMPORT_MODULE % names)
