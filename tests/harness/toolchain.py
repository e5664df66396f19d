"""Obtain the programs that the tests run, into `.tools/`, without root.

`python -m tests.harness.toolchain [NAME...]` fetches interpreters ahead of a test run.
"""

import asyncio
import fcntl
import functools
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"

# By the number in bits 10 to 13 of `sys.implementation._mpy`.
ARCHITECTURES = (
    "none x86 x64 armv6 armv6m armv7m armv7em armv7emsp armv7emdp xtensa xtensawin rv32imc rv64imc".split()
)
ARCHITECTURE_NUMBER = "getattr(sys.implementation, '_mpy', 0) >> 10 & 15"

_STARTED_IN = Path.cwd()
_RUNTIME = "micropython libc6 libffi8 libgcc-s1 libmbedcrypto16 libmbedtls21 libmbedx509-7".split()


class UnavailableError(Exception):
    """A program could not be obtained, or cannot run on this machine."""

    required = os.environ.get("CI") == "true"  # whether tests that need it fail rather than skip


def _run(command, cwd=None):
    try:
        done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    except OSError as error:
        raise UnavailableError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        raise UnavailableError(f"{command[0]} failed: {(done.stderr or done.stdout).strip()[-400:]}")
    return done.stdout


def installed(name, install):
    """Return `.tools/name`, calling `install(folder)` unless an earlier call completed."""
    folder, stamp = TOOLS / name, TOOLS / f"{name}.done"
    TOOLS.mkdir(exist_ok=True)
    with open(TOOLS / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (stamp.exists() and folder.exists()):
            print(f"fetching {name} into {TOOLS.name}/", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            stamp.touch()
    return folder


def _debian_mirror():
    """The address from which this machine's apt takes Debian's main archive."""
    apt = Path("/etc/apt")
    for source in [apt / "sources.list", *sorted(apt.glob("sources.list.d/*"))]:
        text = source.read_text() if source.is_file() else ""
        found = re.search(r"^(?:URIs:|deb)\s.*?(\w[\w+]*:\S*/debian)/?(?:\s|$)", text, re.MULTILINE)
        if found:
            return found[1]
    raise UnavailableError("apt has no Debian source here: set LITE_DEBIAN_MIRROR to a mirror's address")


def debian(name, packages, arch=None):
    """Unpack Debian trixie's `packages` into `.tools/name`, through an apt state of our own."""

    def install(folder):
        machine = arch or _run(["dpkg", "--print-architecture"]).strip()
        state = folder / "apt"
        for part in ("lists/partial", "cache/archives/partial", "none"):
            (state / part).mkdir(parents=True)
        (state / "status").touch()
        mirror = os.environ.get("LITE_DEBIAN_MIRROR") or _debian_mirror()
        keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
        (state / "sources.list").write_text(
            f"deb [arch={machine} signed-by={keyring}] {mirror} trixie main\n"
        )
        settings = {
            "Dir::State": state,
            "Dir::State::status": state / "status",
            "Dir::Cache": state / "cache",
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": state / "none",
            "APT::Architecture": machine,
            "APT::Architectures": machine,
            "Acquire::Languages": "none",
            "Acquire::Retries": 3,
        }
        apt = ["apt-get", "-q", *(f"-o{key}={value}" for key, value in settings.items())]
        _run([*apt, "update"])
        _run([*apt, "download", *packages], cwd=state)
        for package in state.glob("*.deb"):
            _run(["dpkg-deb", "-x", package, folder])
        shutil.rmtree(state)
        if not (folder / "lib").exists():
            (folder / "lib").symlink_to("usr/lib")

    return installed(name, install)


def conda_forge(name, specs):
    """Install conda-forge's `specs` into `.tools/name`. Conda's rattler library needs no conda program."""

    async def install(folder):
        try:
            import rattler

            with tempfile.TemporaryDirectory(dir=TOOLS) as cache:
                records = await rattler.solve(
                    ["conda-forge"],
                    specs,
                    gateway=rattler.Gateway(cache_dir=cache),
                    virtual_packages=rattler.VirtualPackage.detect(),
                )
                await rattler.install(records, folder, cache_dir=cache, show_progress=False)
        except Exception as error:  # rattler's errors have no base class of their own
            raise UnavailableError(f"cannot install {' '.join(specs)} from conda-forge: {error}") from None

    return installed(name, lambda folder: asyncio.run(install(folder)))


def _current():
    try:
        return [conda_forge("micropython", ["micropython 1.29.*"]) / "bin/micropython"]
    except UnavailableError:
        if not shutil.which("micropython"):
            raise
        print("conda-forge is out of reach: using the micropython on PATH", file=sys.stderr)
        return [shutil.which("micropython")]


def _arm():
    root = debian("armhf", _RUNTIME, "armhf")
    qemu = shutil.which("qemu-arm") or shutil.which("qemu-arm-static")
    # Trixie links QEMU statically, so it runs whatever the host's C library.
    return [
        qemu or debian("qemu", ["qemu-user"]) / "usr/bin/qemu-arm",
        "-L",
        root,
        root / "usr/bin/micropython",
    ]


def _x86():
    if platform.machine() != "x86_64":
        raise UnavailableError("the host is not x86")
    root = debian("i386", _RUNTIME, "i386")
    libraries = root / "usr/lib/i386-linux-gnu"
    return [libraries / "ld-linux.so.2", "--library-path", libraries, root / "usr/bin/micropython"]


def given(variable):
    """The file that INTERPRETER or FIRMWARE names."""
    path = os.environ.get(variable)
    if not (path and (_STARTED_IN / path).is_file()):
        raise FileNotFoundError(f"{variable}={path or ''} must be the path of a file")
    return _STARTED_IN / path


_FETCHED = {"current": _current, "arm": _arm, "x86": _x86}
INTERPRETERS = {**_FETCHED, "given": lambda: [given("INTERPRETER")]}


@functools.cache
def _probe(name):
    try:
        command = list(map(str, INTERPRETERS[name]()))
        _run([*command, "-c", "pass"])
    except UnavailableError as cause:
        error = UnavailableError(f"MICROPYTHON ({name}) IS NOT AVAILABLE: {cause}")
        error.required |= name == "given"
        error.required &= name != "x86"  # not every host can run x86-32
        return error
    return command


def interpreter(name):
    """The command that starts a MicroPython: "current" (1.29, 64-bit), 32-bit "arm" or "x86", or "given"."""
    found = _probe(name)
    if isinstance(found, UnavailableError):
        raise found
    return list(found)


@functools.cache
def architecture(name):
    """The kind of machine code that an interpreter loads."""
    return ARCHITECTURES[int(_run([*interpreter(name), "-c", f"import sys; print({ARCHITECTURE_NUMBER})"]))]


def main(names):
    failed = False
    for name in names or _FETCHED:
        try:
            interpreter(name)
        except UnavailableError as error:
            failed |= error.required
            print(f"{'!' * 78}\n!! {error}\n{'!' * 78}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
