"""Find a board's serial port, and open it with mpremote's care for DTR and RTS, which can reset an ESP32."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lite.host._base.extras import require

if TYPE_CHECKING:
    from mpremote.transport_serial import SerialTransport

AUTO = "auto"
BAUD = 115200


def _attached() -> dict[str, str]:
    """Return the USB serial ports and their descriptions. The others are a PC's own UARTs, or Bluetooth."""
    require("mpremote")
    from serial.tools.list_ports import comports

    return {port.device: port.description for port in sorted(comports()) if port.vid is not None}


def choose(name: str | None) -> str:
    """Return `name`; or, for None or "auto", the port of the only board attached."""
    if name is not None and name != AUTO:
        return name
    boards = _attached()
    if not boards:
        raise ValueError("no board is attached by USB: plug one in, or name its port with --port")
    if len(boards) > 1:
        listed = ", ".join(f"{port} ({description})" for port, description in boards.items())
        raise ValueError(f"{len(boards)} boards are attached, so choose one with --port: {listed}")
    return next(iter(boards))


def _why_refused(name: str) -> str:
    """Work out why a port did not open. mpremote does not say, and opening it again could reset the board."""
    if "://" in name:
        return "nothing answers there"
    if os.name == "nt":
        if name.upper() not in _attached():
            return "no board is attached there"
    elif not os.path.exists(name):
        return os.strerror(errno.ENOENT)
    elif not stat.S_ISCHR(os.stat(name).st_mode):
        return "it is not a serial port"
    elif not os.access(name, os.R_OK | os.W_OK):
        return "permission denied; on Linux, join the group that owns it, usually dialout"
    return "another program holds it; close that, or in Thonny choose Run > Disconnect"


@contextlib.contextmanager
def opened(name: str, timeout: float, baud: int = BAUD) -> Iterator[SerialTransport]:
    """Open the port `name` exclusively, and send nothing. A read waits for `timeout` seconds."""
    require("mpremote")
    from mpremote.transport import TransportError
    from mpremote.transport_serial import SerialTransport

    try:
        transport = SerialTransport(name, baud, timeout=timeout)
    except TransportError:
        raise ValueError(f"cannot open the port {name}: {_why_refused(name)}") from None
    except (ValueError, OverflowError) as error:  # the speed
        raise ValueError(f"cannot open the port {name}: {error}") from None
    try:
        yield transport
    finally:
        # A port that has gone has no DTR or RTS for mpremote to clear.
        with contextlib.closing(transport.serial), contextlib.suppress(OSError):
            transport.close()
