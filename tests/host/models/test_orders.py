"""`lite show` prints an array the same whichever way its file orders it."""

import numpy as np
import pytest

from lite.host.cli import main


@pytest.mark.parametrize("shape", [(3, 700), (700, 2), (4, 5, 6), (2, 1, 3, 2)])
@pytest.mark.parametrize("dtype", ["i1", ">i2", "<f4", ">c16", "<U3"])
def test_fortran_order(tmp_path, capsysbinary, shape, dtype):
    array = (np.random.default_rng(0).uniform(-99, 99, shape) * (1 + 2j if "c" in dtype else 1)).astype(dtype)
    np.savez_compressed(tmp_path / "both.npz", rows=array, columns=np.asfortranarray(array))
    printed = []
    for name in "rows", "columns":
        assert main(["show", str(tmp_path / "both.npz"), "--tensor", name, "--full"]) == 0
        printed.append(capsysbinary.readouterr().out)
    assert printed[0] == printed[1] and len(printed[0]) > array.size
