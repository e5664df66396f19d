"""What a board says about itself, and the profile that goes with that."""

from __future__ import annotations

import re
from dataclasses import dataclass

from lite.host.build.compiler import mpy_version
from lite.host.build.profiles import ARCHITECTURES
from lite.host.device.link import Link

_OLDEST = (1, 23)
_ARCHITECTURES = dict(enumerate(ARCHITECTURES, 1))

# Patterns of "PORT: BOARD with PROCESSOR".
_PROFILES = {
    "rp2: Raspberry Pi Pico with .*": "rpi_pico",
    "rp2: Raspberry Pi Pico W with .*": "rpi_pico_w",
    "rp2: Raspberry Pi Pico ?2 with .*": "rpi_pico2",
    "rp2: Raspberry Pi Pico ?2 W with .*": "rpi_pico2_w",
    "esp32: .* with ESP32(-D2WD|-UNICORE)?": "esp32",
    "esp32: .* with ESP32-?C3": "esp32_c3",
    "esp32: .* with ESP32-?S3": "esp32_s3",
    "esp8266: .*": "esp8266",
    "mimxrt: OpenMV IMXRT1060 with .*": "openmv_rt1062",
    "nrf.*: .* with NRF52840": "nrf52840",
    r"pyboard: PYBv1\.[01] with .*": "pyboard",
    "samd: .* with SAMD21.*": "samd21",
    "(linux|darwin): .*": "unix",
}

_ASK = """
import gc, sys
_python = sys.implementation
_machine = getattr(_python, "_machine", sys.platform)
_heap = gc.mem_free() + gc.mem_alloc()
_facts = (sys.platform, _machine, _python.version[:3], getattr(_python, "_mpy", 0), _heap)
"""


@dataclass(frozen=True)
class Firmware:
    """What a board says about its firmware."""

    port: str
    machine: str
    release: tuple[int, ...]
    mpy: int  # `sys.implementation._mpy`: the format's version, its sub-version, and the architecture
    heap: int

    def __str__(self) -> str:
        return f"{self.machine}, {self._name}, {self.heap / 1e3:,.0f} kB of heap"

    @property
    def _name(self) -> str:
        return "MicroPython " + ".".join(map(str, self.release))

    @property
    def arch(self) -> str | None:
        """The `-march` of the machine code that it loads."""
        return _ARCHITECTURES.get((self.mpy >> 10) & 0xF)

    @property
    def profile(self) -> str | None:
        """The name of this board's profile, if lite has one."""
        name = f"{self.port}: {self.machine}"
        for pattern, profile in _PROFILES.items():
            if re.fullmatch(pattern, name, re.IGNORECASE):
                return profile
        return None

    @property
    def is_espressif(self) -> bool:
        """Whether it loads machine code into instruction RAM, which is apart from the heap and scarce."""
        return self.port in ("esp32", "esp8266")

    def why_not_native(self) -> str | None:
        """Say what keeps it from loading our machine code, if anything does."""
        if not self.arch:
            return "this firmware has no native emitter"
        if (self.mpy >> 8) & 0x3 != mpy_version().native:
            return f"the machine code of this mpy-cross is not that of {self._name}"
        return None

    def check(self) -> None:
        """Refuse a firmware that can run no bundle."""
        if self.release < _OLDEST:
            raise ValueError(
                "lite needs MicroPython {}.{} or later, and this is {}".format(*_OLDEST, self._name)
            )
        if self.mpy & 0xFF != mpy_version().bytecode:
            raise ValueError(
                f"this {self._name} does not load .mpy files of version {mpy_version().bytecode}: "
                "install the source, with mpremote mip install package.json"
            )


def ask(board: Link) -> Firmware:
    """Ask the board what it is. Raise ValueError if lite cannot run there."""
    board.run(_ASK)
    firmware = Firmware(*board.eval_as("_facts", tuple))
    firmware.check()
    return firmware
