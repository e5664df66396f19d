"""Run a script on a firmware as the unix port would. `tests/harness/firmware.py` is the other end."""

import gc
import io
import os
import sys

import micropython
import vfs


class _File(io.IOBase):
    def __init__(self, file):
        self.readinto = file.readinto

    def ioctl(self, request, argument):
        return 0


class _Flash:
    """`/rom/lib` as an ordinary file system, whose modules take heap. From ROMFS they would run in place."""

    def mount(self, read_only, format):
        pass

    def stat(self, path):
        return os.stat("/rom/lib" + path)

    def open(self, path, mode):
        return _File(open("/rom/lib" + path, "rb"))


def _ballast(heap):
    """Take all but `heap` bytes."""
    gc.collect()
    return bytearray(max(0, gc.mem_free() - heap))


def _main():
    vfs.mount(_Flash(), "/lib")
    os.chdir("/rom")
    sys.path[:] = ["/rom/script", "/lib"]
    with open("arguments") as file:
        sys.argv[:], heap = eval(file.read())
    names = {"__name__": "__main__", "__file__": sys.argv[0], "__ballast__": _ballast(heap)}
    print("@@start")
    try:
        execfile(sys.argv[0], names)  # noqa: F821 (a built-in of MicroPython)
    except BaseException as error:
        micropython.heap_lock()  # so that there is a lock to undo
        while micropython.heap_unlock():
            pass
        names.clear()
        if isinstance(error, SystemExit) and not isinstance(error.value, str):
            print("@@end", int(error.value or 0))
        else:
            print("@@end 1")
            sys.print_exception(error)
    else:
        print("@@end 0")


_main()
