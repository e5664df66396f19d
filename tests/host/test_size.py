"""`make size` itself. It is not part of `make test`, so these show that it can fail, and what it counts."""

from tests.harness import size, targets


def test_a_figure_counts_every_module_that_the_import_loads():
    library = targets.bundle("--board", size.BOARD, "--features", "containers", "--bytecode")
    files = {file.stem: file.stat().st_size for file in library.rglob("*.mpy")}
    mpy, heap = size.measure(size.Part("", "containers", "lite.string"), "--bytecode")
    assert files["__init__"] + files["string"] + files["vector"] <= mpy < heap
    assert mpy <= sum(files.values()) - files["fmt"]  # which String loads only for printf


def test_native_code_counts_as_heap():
    part = size.Part("", "fmt", "lite.fmt")
    (bytecode_mpy, _), (native_mpy, native_heap) = size.measure(part, "--bytecode"), size.measure(part)
    assert bytecode_mpy < native_mpy < native_heap


def test_one_byte_over_any_budget_fails(capsys):
    part = size.Part("Vector", "vector", "lite.vector")
    mpy, heap = size.measure(part, "--bytecode")
    total = size.total(None)
    assert size.main([part._replace(budgets=(mpy, heap))], total) == 0
    assert size.main([part._replace(budgets=(mpy - 1, heap - 1))], total - 1) == 1
    assert capsys.readouterr().err.count("OVER BUDGET") == 3
