"""A board that boots a `main.py` again and again, with a disk and backup memory that outlive its resets."""

import binascii
import os
import sys

from ramdisk import CUT, MOUNT, power_cuts

import lite.log.flash
import lite.log.ring  # noqa: F401 (before `time` is replaced)


class Reset(BaseException):
    """Ends a run with no `except Exception` seeing it. Its argument is the next boot's reset cause."""


class Board:
    """It stands in for the modules `machine`, `time` and `app`."""

    PWRON_RESET, HARD_RESET, WDT_RESET = 1, 2, 3

    def __init__(self, recipe):
        self._recipe = compile(recipe, "main.py", "exec")
        self._memory = memoryview(bytearray(2048))
        self.power_cycle()
        for name in "machine", "time", "app":
            sys.modules[name] = self

    def mem_backup(self):
        return self._memory

    def reset_cause(self):
        return self._cause

    def reset(self):
        raise Reset(self.HARD_RESET)

    def sleep(self, seconds):
        pass

    def power_cycle(self):
        for i in range(len(self._memory)):
            self._memory[i] = (i * 167 + 13) & 0xFF
        self._cause = self.PWRON_RESET

    def main(self, log):
        self._log = log
        for step in range(self._steps):
            log.info("%s step %d", self._name, step)
        raise self._ending

    def boot(self, name, steps, ending, folder=MOUNT):
        """Run the recipe on a program that logs `steps` records and then raises `ending`."""
        self._name, self._steps, self._ending = name, steps, ending
        os.chdir(folder)
        try:
            exec(self._recipe, {})
        except Reset as reset:
            self._cause = reset.args[0]
        except KeyboardInterrupt:  # a timer goes on logging at the prompt, until the watchdog bites
            self._log.info("tick")
            self._cause = self.WDT_RESET
        os.chdir("/")

    def crash(self, name, folder=MOUNT):
        self.boot(name, 2, ValueError(name), folder)

    def run_well(self, steps=100, folder=MOUNT):
        """A run that ends when the power goes."""
        self.boot("healthy", steps, Reset(self.PWRON_RESET), folder)
        self.power_cycle()

    def cut_power(self, kind, disk, name):
        """For each moment of a crash's save, yield the folder of the disk that a cut there leaves."""
        for _ in power_cuts(kind, disk, lambda: self.crash(name)):
            self.power_cycle()
            yield CUT


def send(path):
    """Print a file for the test, which ignores all else that reaches the console."""
    with open(path, "rb") as file:
        print("file:", binascii.hexlify(file.read()).decode())
