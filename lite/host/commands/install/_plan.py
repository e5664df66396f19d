"""Choose a board's profile and code, and build files that fit it."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from lite.host.build import pack, profiles
from lite.host.build.compiler import Bundle, build, smaller
from lite.host.build.profiles import Board
from lite.host.commands.install._firmware import Firmware
from lite.host.commands.install._place import Place

# An unknown board borrows the first of these profiles that it has the heap and the flash for.
_LENDERS = ("rpi_pico_w", "pyboard", "nrf52840", "esp8266", "samd21")


@dataclasses.dataclass(frozen=True)
class Plan:
    """What is to go on the board."""

    profile: Board
    features: Sequence[str]
    code: str  # its kind, and why
    bundle: Bundle
    files: dict[str, bytes]
    blocks: int

    def flash(self, place: Place) -> str:
        """Say how much of the flash it takes."""
        size = sum(map(len, self.files.values()))
        files = f"in {len(self.files)} files" if self.files == self.bundle.files else "packed into one file"
        blocks = f"{self.blocks:,} of {place.room:,} free blocks of {place.block_size:,} bytes"
        return f"{size:,} bytes {files}: {blocks}"


def _profiles(firmware: Firmware) -> list[Board]:
    """List the profiles to try, best first."""
    if firmware.profile:
        return [profiles.load(firmware.profile)]
    lenders = list(map(profiles.load, _LENDERS))
    return [
        dataclasses.replace(
            lender, name=f"none for this board, so that of {lender.name}, by its heap and flash"
        )
        for lender in lenders
        if lender.heap <= firmware.heap or lender is lenders[-1]
    ]


def _code(firmware: Firmware, profile: Board, *, bytecode: bool, borrowed: bool) -> tuple[str | None, str]:
    """Choose the architecture to compile for, and say why. The firmware's own overrules the profile's."""
    if bytecode:
        return None, "bytecode, as asked"
    if borrowed and firmware.is_espressif:
        return None, "bytecode, because this Espressif chip may have no instruction RAM to spare"
    if not (profile.native and profile.arch):
        return None, "bytecode, as the profile has it"
    if reason := firmware.why_not_native():
        return None, f"bytecode, because {reason}"
    return firmware.arch, f"native, for {firmware.arch}"


def make(
    firmware: Firmware, place: Place, profile: Board | None, features: Sequence[str] | None, bytecode: bool
) -> Plan:
    """Plan an install, with what the user chose. Raise ValueError if there is no room for it."""
    candidates = [profile] if profile else _profiles(firmware)
    borrowed = not (profile or firmware.profile)
    for candidate in candidates:
        arch, code = _code(firmware, candidate, bytecode=bytecode, borrowed=borrowed)
        chosen = features or candidate.features
        bundle = build(candidate, chosen, arch)
        files = pack.arrange(bundle, place.block_size, place.room)
        plan = Plan(candidate, chosen, code, bundle, files, pack.blocks_of(files, place.block_size))
        if plan.blocks <= place.room:
            return plan
    raise ValueError(
        f"lite needs {plan.blocks:,} blocks of {place.block_size:,} bytes, and the board has room for "
        f"{max(place.room, 0):,}: free some flash, or {smaller(plan.bundle)}"
    )
