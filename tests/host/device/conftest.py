import contextlib
import shlex

import pytest

from lite.host.device import interpreter
from lite.host.device.link import connect
from tests.harness import pty_board, targets, toolchain


@pytest.fixture
def flash(tmp_path):
    (tmp_path / "flash").mkdir()
    return tmp_path / "flash"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def plug_in(flash):
    """Start a board that has lite, and these modules on its flash. A program's "ready" ends the wait."""
    with contextlib.ExitStack() as stack:

        def start(**modules):
            for name, source in modules.items():
                (flash / f"{name}.py").write_text(source)
            ready = b"ready" if any("ready" in source for source in modules.values()) else b">>> "
            return stack.enter_context(pty_board.Board(flash, library=toolchain.ROOT, ready=ready))

        yield start


@pytest.fixture(params=["board", "128K", "256K"])
def device(request, plug_in, monkeypatch):
    """The pty board, and a 32-bit interpreter with two heaps, whose addresses have other top bits."""
    if request.param == "board":
        starting = connect(plug_in().port)
    else:
        command, environment = targets.command("x86-board", request.param)
        monkeypatch.setenv("MICROPYPATH", environment["MICROPYPATH"])
        starting = interpreter.start(shlex.join(command))
    with starting as started:
        yield started
