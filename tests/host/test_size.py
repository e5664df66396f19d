"""`make size` itself. It is not part of `make test`, so these show that it can fail, and what it counts."""

import subprocess

import mpy_cross

from lite.host.build import machine_code
from tests.harness import size, targets


def test_a_figure_counts_the_modules_that_load_and_no_others():
    library = targets.library("arm-bytecode") / "lite"
    least = sum((library / f"{name}.mpy").stat().st_size for name in ("__init__", "string", "vector"))
    mpy, heap = size.measure("import lite.string", "none")
    assert least <= mpy < heap
    assert mpy < size.measure("import lite.string, lite.fmt", "none")[0]


def test_objects_count_as_heap():
    (_, bare), (_, made) = (
        size.measure(f"import lite.vector; made = bytearray({count})", "none") for count in (0, 4000)
    )
    assert 3500 < made - bare < 4500


def test_machine_code_counts_as_heap():
    native, bytecode = (size.measure("import lite.fmt", arch) for arch in ("armv6m", "none"))
    assert native[1] - bytecode[1] > (native[0] - bytecode[0]) / 2 > 500


def test_machine_code_is_told_from_the_rest_of_a_file(tmp_path):
    def compiled(decorator, statements):
        constants = f"DATA = ({'é' * 2000!r}, b'x', 1.5, 10**30, (None, ...))"
        function = f"class C:\n {decorator}\n def f(self, x: int):\n" + "  x = x * x\n" * statements
        (tmp_path / "m.py").write_text(f"{constants}\n{function}", "utf-8")
        subprocess.run([mpy_cross.mpy_cross, "-march=armv6m", "m.py"], cwd=tmp_path, check=True)
        mpy = (tmp_path / "m.mpy").read_bytes()
        return len(mpy), machine_code.loaded_size(mpy)

    assert compiled("", 100)[1] == 0
    for decorator in "@micropython.viper", "@micropython.native":
        (short_file, short_code), (long_file, long_code) = compiled(decorator, 1), compiled(decorator, 100)
        assert 0 < short_code < 500
        assert abs((long_code - short_code) - (long_file - short_file)) < 32


def test_one_byte_above_a_ceiling_fails(tmp_path):
    path = tmp_path / "ceilings.csv"
    path.write_text('Part,Native heap\n"Part, of one",11000\n')
    assert not list(size.excesses({"Part, of one": {"Native heap": 11_000}}, path))
    assert list(
        size.excesses({"Part, of one": {"Native heap": 11_001}, "New": {"Native heap": 1}}, path)
    ) == [
        "ABOVE ITS CEILING: Part, of one, Native heap: 11,001 bytes, of 11,000",
        "ABOVE ITS CEILING: New, Native heap: 1 bytes, of 0",
    ]
