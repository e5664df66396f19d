import subprocess
import sys

import pytest

from lite.host.cli import main

COMMAND = [sys.executable, "-m", "lite", "decode"]


@pytest.fixture
def decode(tmp_path, capsys):
    def decode(data, *options):
        (tmp_path / "capture").write_bytes(data)
        assert main(["decode", str(tmp_path / "capture"), *options]) == 0
        return capsys.readouterr()

    return decode


@pytest.fixture
def start():
    processes = []

    def start(*arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(subprocess.Popen([*COMMAND, *arguments], bufsize=0, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()
