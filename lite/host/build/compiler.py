"""Link and compile the modules of a bundle."""

from __future__ import annotations

import functools
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lite._base import config
from lite.host.build import features, machine_code
from lite.host.build.features import Module, has_small_logger, roots, select
from lite.host.build.linker import link
from lite.host.build.profiles import Board

_ESPRESSIF_ARCHITECTURES = "xtensa", "xtensawin", "rv32imc"

# The header of a .mpy.
_VERSION_BYTE = 1
_FEATURE_BYTE = 2  # the architecture, above two bits of sub-version
_SUB_VERSION_MASK = 0x3
_ARCH_SHIFT = 2


class Bundle(NamedTuple):
    """Compiled modules and their linked source, both by the path of the `.mpy`."""

    files: dict[str, bytes]
    modules: dict[str, Module]
    arch: str | None


@functools.cache
def _link(roots: tuple[str, ...], is_small: bool, **settings: object) -> dict[str, Module]:
    modules = features.modules()
    if is_small:
        modules = features.with_small_logger(modules)
    return link(modules, roots, settings)


def linked(board: Board, features: Sequence[str], arch: str | None, **overrides: object) -> list[Module]:
    """The source of a bundle's files. `overrides` replace values of `lite._base.config`.

    With the heap-free logger, a file does not depend on the features chosen. So such bundles of one version
    for one board can be installed over each other.
    """
    settings = {name: value for name, value in vars(config).items() if name.isupper()}
    if unknown := overrides.keys() - settings.keys():
        raise ValueError(f"lite._base.config has no {', '.join(sorted(unknown))}")
    is_small = has_small_logger(features)
    settings.update(LEVEL=board.level, LINE_SIZE=board.line_size, CHUNK_SIZE=board.chunk_size)
    settings.update({"NATIVE": bool(arch), **overrides})
    entry_points = roots(features if is_small else ["all"])
    return select(features, _link(entry_points, is_small, **settings))


@functools.cache
def compile_module(module: Module, arch: str | None) -> bytes:
    """The `.mpy` of `module`. With no `arch` it is bytecode."""
    import mpy_cross

    native = [f"-march={arch}"] if arch else []
    with tempfile.TemporaryDirectory() as scratch:
        source, output = Path(scratch, "source.py"), Path(scratch, "output.mpy")
        source.write_bytes(module.source.encode())
        # Firmware finds a frozen module by the name given to -s, so that is the whole path.
        arguments = ["-O3", *native, "-s", module.path, "-o", str(output), str(source)]
        with mpy_cross.run(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as compiler:
            messages = compiler.communicate()[0].decode(errors="replace")
        if compiler.returncode:
            raise ValueError(f"{module.path} does not compile: {' '.join(messages.split())}")
        return output.read_bytes()


def build(board: Board, features: Sequence[str], arch: str | None, **overrides: object) -> Bundle:
    """Compile `features` with the defaults of `board`. With no `arch` they are bytecode."""
    chosen = linked(board, features, arch, **overrides)
    modules = {module.path.removesuffix(".py") + ".mpy": module for module in chosen}
    return Bundle({path: compile_module(module, arch) for path, module in modules.items()}, modules, arch)


class MpyVersion(NamedTuple):
    """The versions that a firmware must match, to load bytecode and to load machine code."""

    bytecode: int
    native: int


def mpy_version() -> MpyVersion:
    """What the installed mpy-cross writes."""
    header = compile_module(Module("", "probe.py", "@micropython.native\ndef probe(): pass"), "armv6m")
    return MpyVersion(bytecode=header[_VERSION_BYTE], native=header[_FEATURE_BYTE] & _SUB_VERSION_MASK)


def is_native(mpy: bytes) -> bool:
    """Whether the header of a `.mpy` names an architecture."""
    return mpy[_FEATURE_BYTE] >> _ARCH_SHIFT != 0


def machine_code_note(bundle: Bundle) -> str:
    """Say how much machine code a bundle has, and where a board puts it. Empty if it has none."""
    size = sum(map(machine_code.loaded_size, bundle.files.values()))
    if not size:
        return ""
    if bundle.arch in _ESPRESSIF_ARCHITECTURES:
        return f"{size:,} bytes of machine code, which an Espressif chip imports into scarce instruction RAM"
    return f"{size:,} bytes of machine code, which take RAM as their modules are imported"


def smaller(bundle: Bundle) -> str:
    """Advice for a bundle that does not fit."""
    return "choose fewer --features, or --bytecode" if bundle.arch else "choose fewer --features"
