import itertools
import json

import numpy as np
import onnx
import pytest

from lite.host import cli
from lite.tensor import Tensor
from lite.trace import capture


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


class Diff:
    """`lite diff`. A side is a path, a model, bytes, a dict (an .npz) or a list of them (a capture)."""

    def __init__(self, folder, capsys):
        self._paths = (folder / f"side{number}" for number in itertools.count())
        self._capsys = capsys

    def file(self, side):
        path = next(self._paths)
        if isinstance(side, onnx.ModelProto):
            onnx.save(side, path := path.with_suffix(".onnx"))
        elif isinstance(side, dict):
            np.savez(path := path.with_suffix(".npz"), **side)
        elif isinstance(side, bytes):
            path.write_bytes(side)
        elif isinstance(side, list):
            with open(path, "wb") as stream:
                for run in side:
                    for name, value in run.items():
                        capture(name, value if isinstance(value, Tensor) else tensor(value), stream)
        else:
            return side
        return path

    def text(self, got, want, *options):
        status = cli.main(["diff", *map(str, (self.file(got), self.file(want), *options))])
        return status, *self._capsys.readouterr()

    def __call__(self, got, want, *options):
        status, out, error = self.text(got, want, "--json", *options)
        assert out, error
        result = json.loads(out, parse_constant=_refuse)
        assert status == (0 if result["passed"] else 1 if result["first"] is not None else 2)
        assert result["verdict"] == ("passed", "failed", "undecided")[status]
        result["kinds"] = [cause["kind"] for cause in result["causes"]]
        result["statuses"] = [(step["run"], step["name"], step["status"]) for step in result["steps"]]
        return result

    def one(self, got, want, *options):
        """Compare two arrays or Tensors."""
        sides = ([{"x": side}] if isinstance(side, Tensor) else {"x": side} for side in (got, want))
        return self(*sides, *options)

    def refusal(self, got, want, *options):
        status, out, error = self.text(got, want, *options)
        assert (status, out, error.count("\n")) == (2, "", 1)
        return error


def tensor(array, **quantization):
    array = np.asarray(array)
    return Tensor(array.tobytes(), array.shape, array.dtype.name, **quantization)


def quantized(real, scale, zero_point=0):
    stored = np.clip(np.round(real / scale) + zero_point, -128, 127).astype(np.int8)
    return tensor(stored, scale=scale, zero_point=zero_point)


@pytest.fixture
def diff(tmp_path, capsys):
    return Diff(tmp_path, capsys)
