"""Start the unix port as a board starts. `tests/harness/pty_board.py` is the other end."""


def _start():
    import os
    import sys

    machine = __import__("board_machine")
    sys.modules["machine"] = sys.modules.pop("board_machine")
    del machine.__file__  # as if it were built in
    sys.path[0] = ""
    programs = ["boot.py"] if machine.reset_cause() == machine.SOFT_RESET else ["boot.py", "main.py"]
    try:
        print(end="\0booted\0")
        for name in programs:
            if name in os.listdir():
                execfile(name, globals())  # noqa: F821 (a built-in of MicroPython)
    except BaseException as error:
        sys.print_exception(error)


_start()
