"""The syslog sink on every interpreter, against Debian's rsyslog and plain sockets, all on loopback."""

import json
import socket
import subprocess
import sys
import time

import pytest

from lite.log import Logger
from lite.log.ring import Ring
from lite.log.syslog import Syslog
from tests.harness import targets, toolchain

LOOPBACK = "127.0.0.1"
PLACES = ["cpython", "current", "arm-bundle", "x86"]
PACKAGES = "rsyslog libc6 libcap2 libestr0 libfastjson4 libsystemd0 libuuid1 zlib1g".split()
FIELDS = "protocol-version syslogfacility-text syslogseverity-text hostname app-name msg".split()

PRELUDE = """
from support import no_heap
from lite.log import Logger, TRACE
from lite.log.syslog import Syslog
"""


def run(place, script):
    """Run `script` after PRELUDE, and return what it prints."""
    if place != "cpython":
        return targets.run(place, "-c", PRELUDE + script, timeout=60).stdout.decode()
    code = f"import sys; sys.path.append({str(targets.HARNESS / 'shared')!r}){PRELUDE}{script}"
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


@pytest.fixture
def listener():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
        server.bind((LOOPBACK, 0))
        server.settimeout(10)
        yield server


def rsyslog_command():
    """Trixie's rsyslogd through trixie's own loader, since the host's C library may be older."""
    try:
        root = toolchain.debian("rsyslog", PACKAGES)
    except toolchain.UnavailableError as cause:
        raise toolchain.UnavailableError(f"RSYSLOG IS NOT AVAILABLE: {cause}") from None
    libraries = next(root.glob("usr/lib/*/rsyslog/imudp.so")).parents[1]
    loader = next(libraries.glob("ld-linux*"))
    return [loader, "--library-path", libraries, root / "usr/sbin/rsyslogd", "-M", libraries / "rsyslog"]


class Rsyslog:
    """A running rsyslogd that writes the fields it parsed as JSON lines."""

    def __init__(self, folder):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.bind((LOOPBACK, 0))
            self.port = probe.getsockname()[1]
        self.output = folder / "received.jsonl"
        self.output.touch()
        properties = " ".join(f'property(outname="{f}" name="{f}" format="jsonf")' for f in FIELDS)
        (folder / "conf").write_text(f"""
            global(workDirectory="{folder}")
            module(load="imudp")
            template(name="fields" type="list" option.jsonf="on") {{ {properties} }}
            ruleset(name="board" parser="rsyslog.rfc5424") {{
                action(type="omfile" file="{self.output}" template="fields")
            }}
            input(type="imudp" address="{LOOPBACK}" port="{self.port}" ruleset="board")
        """)
        command = [*rsyslog_command(), "-n", "-f", folder / "conf", "-i", folder / "pid"]
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def wait_for(self, hostname, count, poke=None):
        """The rows from `hostname`, once there are `count` of them."""
        deadline = time.monotonic() + 30
        while self.process.poll() is None and time.monotonic() < deadline:
            rows = map(json.loads, self.output.read_bytes().split(b"\n")[:-1])
            rows = [row for row in rows if row["hostname"] == hostname]
            if len(rows) >= count:
                return rows
            if poke:
                poke()
            time.sleep(0.05)
        pytest.fail(f"rsyslog (exit status {self.process.poll()}) wrote only: {self.output.read_text()}")


@pytest.fixture(scope="module")
def rsyslog(tmp_path_factory):
    server = Rsyslog(tmp_path_factory.mktemp("rsyslog"))
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            server.wait_for(
                "probe", 1, lambda: probe.sendto(b"<14>1 - probe - - - -", (LOOPBACK, server.port))
            )
        yield server
    finally:
        server.process.kill()
        server.process.wait()


@pytest.mark.parametrize("place", PLACES)
def test_rsyslog_parses_every_field(rsyslog, place):
    script = f"""
sink = Syslog("{LOOPBACK}", {rsyslog.port}, hostname="{place}", app="pump", facility=16)
log = Logger("motor", level=TRACE, sink=sink, size=1024)
with no_heap:
    log.trace("t")
    log.debug("d")
    log.info("step %d took %.2f ms", 7, 1.5)
    log.warning("%s", "caf\\xe9\\n<8>1 - forged")
    log.error("lost sync", rank=1)
    log.log(55, "worse")
log.info("x" * 900)
log.info("\\xe9" * 505)
print(sink.dropped, log.dropped)
"""
    assert run(place, script) == "0 0\n"
    expected = [
        ("debug", "[motor][TRACE] t"),
        ("debug", "[motor][DEBUG] d"),
        ("info", "[motor][INFO] step 7 took 1.50 ms"),
        ("warning", "[motor][WARNING] café\\n<8>1 - forged"),
        ("err", "[motor][ERROR][1] lost sync"),
        ("crit", "[motor][55] worse"),
        ("info", "[motor][INFO] " + "x" * 900),
        (
            "info",
            "[motor][INFO] "
            + "é" * ((1021 - len(f"<134>1 - {place} pump - - - [motor][INFO] ")) // 2)
            + "...",
        ),
    ]
    assert [[row[field] for field in FIELDS] for row in rsyslog.wait_for(place, 8)] == [
        ["1", "local0", severity, place, "pump", text] for severity, text in expected
    ]


@pytest.mark.parametrize("place", PLACES)
def test_a_server_that_is_down_costs_counted_lines_only(listener, place):
    """The port stays ours, but a socket connected to itself refuses datagrams as a closed port does."""
    listener.connect(listener.getsockname())
    script = f"""
sink = Syslog("{LOOPBACK}", {listener.getsockname()[1]})
log = Logger("app", sink=sink)
n = 0
with no_heap:
    for n in range(20):
        log.info("%d", n)
print(sink.dropped, log.dropped)
"""
    by_sink, by_logger = map(int, run(place, script).split())
    assert 0 < by_sink == by_logger < 20  # each refusal fails the send after it


@pytest.mark.parametrize("place", ["cpython", "x86"])
def test_a_server_that_reads_nothing_does_not_hold_the_caller(listener, place):
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    script = f"""
log = Logger("app", sink=Syslog("{LOOPBACK}", {listener.getsockname()[1]}))
for n in range(2000):
    log.info("%d", n)
print("done")
"""
    assert run(place, script) == "done\n"
    assert listener.recv(999) == b"<14>1 - - lite - - - [app][INFO] 0"


def test_a_send_that_would_wait_is_counted(listener):
    """Loopback UDP never fills a send buffer, so a pair of local sockets stands in for a stalled link."""
    sink = Syslog(*listener.getsockname())
    link = sink._link
    near, far = socket.socketpair(type=socket.SOCK_DGRAM)
    with link, near, far:
        assert link.getblocking() is False
        near.setblocking(False)
        sink._link = near
        log, sent = Logger("app", sink=sink), 0
        while log.dropped < 5:
            log.info("line")
            sent += 1
        for _ in range(sent - 5):
            assert far.recv(999).endswith(b"line")
        log.info("again")
        assert far.recv(999).endswith(b"[lite][WARNING] 5 records dropped")
        assert far.recv(999).endswith(b"[app][INFO] again")
        assert (log.dropped, sink.dropped) == (5, 9)  # four of the notices were not sent either


def test_a_ring_drains_into_it_with_each_record_s_severity(listener):
    ring = Ring(bytearray(512))
    log = Logger("app", sink=ring)
    log.error("a longer line")
    log.warning("short")
    assert ring.drain(Syslog(*listener.getsockname(), hostname="h", app="%s", facility=23)) == 2
    assert listener.recv(999) == b"<187>1 - h %s - - - [app][ERROR] a longer line"
    assert listener.recv(999) == b"<188>1 - h %s - - - [app][WARNING] short"


@pytest.mark.parametrize(
    "options",
    [
        {"host": ""},
        {"host": None},
        {"facility": 24},
        {"facility": "local0"},
        {"hostname": "two words"},
        {"hostname": "café"},
        {"app": ""},
        {"app": "a" * 49},
    ],
    ids=str,
)
def test_bad_settings_are_refused_before_any_socket_is_made(listener, monkeypatch, options):
    host, port = listener.getsockname()
    monkeypatch.setattr("lite.log.syslog.socket", None)
    with pytest.raises(ValueError, match=next(iter(options))):
        Syslog(**{"host": host, "port": port, **options})
