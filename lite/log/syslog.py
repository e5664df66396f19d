"""Send log lines to a syslog server: RFC 5424 messages, one per UDP datagram."""

import socket

from lite._base.compat import MICROPYTHON, const
from lite.fmt import format_into

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.log._record import Line

_PACKET_SIZE = const(1024)
_LONGEST_NAME = const(48)  # the RFC's limit for APP-NAME
_FACILITIES = const(24)
_PER_FACILITY = const(8)  # severities
_LEVEL_STEP = const(10)
_SEVERITIES = const(b"\7\7\6\4\3\2")  # by level // 10: debug, debug, informational, warning, error, critical


class _Text:
    """A line without its newline, as a span for the formatter."""

    _is_span = True
    _kind = bytes
    _start = 0

    def __init__(self) -> None:
        self._data, self._size = bytearray(), 0

    def of(self, line: "Line") -> "_Text":
        """Point at `line`. One object serves all lines, so that sending needs no heap."""
        self._data, self._size = line.data, line.size - 1
        return self


class Syslog:
    """A sink that sends each line to the server at `host` and `port`, and never waits for it.

    `hostname` and `app` name this board and program to the server, in 1 to 48 visible ASCII characters.
    `facility` is 0 to 23: 1 is "user", 16 is "local0". `dropped` counts the sends that failed.
    """

    def __init__(
        self, host: str, port: int = 514, hostname: str = "-", app: str = "lite", facility: int = 1
    ) -> None:
        if not host:
            raise ValueError("host is empty")
        for name in (hostname, app):
            if not (1 <= len(name) <= _LONGEST_NAME and min(name) > " " and max(name) <= "~"):
                raise ValueError("hostname or app %r is not 1 to 48 visible ASCII characters" % name)
        if facility not in range(_FACILITIES):
            raise ValueError("facility must be 0 to 23")
        self.dropped = 0
        self._hostname, self._app = hostname, app
        self._priority = facility * _PER_FACILITY
        self._packet = bytearray(_PACKET_SIZE)
        self._text = _Text()
        family, _, _, _, address = socket.getaddrinfo(host, port)[0]
        self._link = socket.socket(family, socket.SOCK_DGRAM)
        self._link.setblocking(False)
        self._link.connect(address)

    def _put_line(self, line: "Line") -> bool:
        link, packet, text = self._link, self._packet, self._text.of(line)
        self.dropped += 1  # counted first, in case the send raises OSError, which our caller catches
        priority = self._priority + _SEVERITIES[max(0, min(line.level // _LEVEL_STEP, len(_SEVERITIES) - 1))]
        # The time is nil, as few boards know it: the server stamps each message on arrival.
        size = format_into(packet, "<%d>1 - %s %s - - - %s", priority, self._hostname, self._app, text)
        # MicroPython gives None when the send would have to wait.
        sent = bool(link.write(packet, size) if MICROPYTHON else link.send(packet[:size]))  # type: ignore[call-arg]
        self.dropped -= sent  # a line that was sent is not dropped after all
        return sent
