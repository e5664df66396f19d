"""Send log lines to a syslog server: RFC 5424 messages, one per UDP datagram."""

import socket

from lite._base.compat import MICROPYTHON, const
from lite.fmt import format_into

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log._channel import Line

_PACKET_SIZE = const(1024)
_LONGEST_NAME = const(48)  # the RFC's limit for APP-NAME
_SEVERITIES = const(b"\7\7\6\4\3\2")  # by level // 10: debug, debug, informational, warning, error, critical


class _Text:
    """A line without its newline, as a span for the formatter."""

    _is_span = True
    _kind = bytes
    _start = 0

    def __init__(self) -> None:
        self._data, self._size = bytearray(), 0

    def of(self, line: "Line") -> "_Text":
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
        for name in (hostname, app):
            visible = len(name) in range(1, _LONGEST_NAME + 1) and min(name) > " " and max(name) <= "~"
            if not (host and visible and facility in range(24)):
                raise ValueError("bad host, hostname, app or facility")
        self.dropped = 0
        self._text = _Text()
        found = socket.getaddrinfo(host, port)[0]
        link: "Any" = socket.socket(found[0], socket.SOCK_DGRAM)
        link.setblocking(False)
        link.connect(found[4])
        self._link = link, bytearray(_PACKET_SIZE), facility * 8, hostname, app

    def _put_line(self, line: "Line") -> bool:
        link, packet, facility, hostname, app = self._link
        self.dropped += 1  # until it is sent; our caller catches an OSError
        # The time is nil, as few boards know it: the server stamps each message on arrival.
        priority = facility + _SEVERITIES[min(line.level // 10, 5)]
        size = format_into(packet, "<%d>1 - %s %s - - - %s", priority, hostname, app, self._text.of(line))
        # MicroPython gives None when the send would have to wait.
        sent = bool(link.write(packet, size) if MICROPYTHON else link.send(packet[:size]))
        self.dropped -= sent
        return sent
