import json
import runpy
import subprocess
import sys

import pytest

from lite.host.build import features, package, profiles
from lite.host.cli import main
from tests.harness import size, targets

# The architecture's number in the header of a native .mpy.
HEADER_ARCH = {"x86": 1, "x64": 2, "armv6m": 4, "armv7m": 5, "armv7emsp": 7}


def bundle(out, *arguments, board="rpi_pico", features="vector"):
    return main(["bundle", "--board", str(board), "--out", str(out), "--features", features, *arguments])


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def compiled(folder):
    return {path: data for path, data in contents(folder).items() if path.endswith(".mpy")}


def architectures(folder):
    return {data[2] >> 2 for data in compiled(folder).values()} - {0}


def names(*chosen):
    return {module.name for module in features.select(chosen, features.modules())}


def run_from(folder, script):
    return targets.run("arm", "-c", script, env={"MICROPYPATH": str(folder)}).stdout.decode()


@pytest.mark.parametrize("name", profiles.names())
def test_every_profile_compiles_with_every_feature(tmp_path, name):
    board = profiles.load(name)
    assert bundle(tmp_path, board=name, features="all") == 0
    assert architectures(tmp_path) == ({HEADER_ARCH[board.arch]} if board.native and board.arch else set())
    assert not [path for path in contents(tmp_path) if "host" in path or "__main__" in path]


@pytest.mark.parametrize(
    "board, options, expected",
    [("rpi_pico", "--bytecode", set()), ("rpi_pico", "--march=x86", {1}), ("esp8266", "--march=xtensa", {9})],
)
def test_options_overrule_the_profiles_code(tmp_path, board, options, expected):
    assert bundle(tmp_path, options, board=board, features="all") == 0
    assert architectures(tmp_path) == expected


def test_a_profile_sets_the_defaults(tmp_path):
    profile = tmp_path / "mine.ini"
    profile.write_text(
        "[board]\nheap=30 kB\nflash=1 MB\nlevel=WARNING\nline_size=40\nchunk_size=72\nfeatures=log"
    )
    assert main(["bundle", "--board", str(profile), "--out", str(tmp_path / "out")]) == 0
    assert "lite/vector.mpy" not in compiled(tmp_path / "out")
    script = "from lite.log import Logger; log = Logger('a'); log.info('quiet'); log.warning('x' * 99)"
    line = targets.run("arm", "-c", script, env={"MICROPYPATH": str(tmp_path / "out")})
    assert line.stdout + line.stderr == b"[a][WARNING] ".ljust(36, b"x") + b"...\n"


def test_a_profile_sets_the_size_of_reads(tmp_path):
    (tmp_path / "mine.ini").write_text("[board]\nheap=30 kB\nflash=1 MB\nchunk_size=200")
    assert bundle(tmp_path / "out", board=tmp_path / "mine.ini", features="onnx") == 0
    script = """
from lite.onnx import Model
class File:
    def __init__(self):
        self.file, self.sizes = open("examples/digits/digits.onnx", "rb"), []
        self.seek, self.tell = self.file.seek, self.file.tell
    def read(self, size):
        self.sizes.append(size)
        return self.file.read(size)
    def readinto(self, buffer):
        self.sizes.append(len(buffer))
        return self.file.readinto(buffer)
file = File()
model = Model(file)
for weights in model.initializers:
    model.tensor(weights.name)
print(max(file.sizes))
"""
    assert run_from(tmp_path / "out", script) == "200\n"


def test_the_sizes_printed_are_the_files(tmp_path, capsys):
    bundle(tmp_path, features="core")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[:-1]]
    sizes = {path: len(data) for path, data in compiled(tmp_path).items()}
    assert {row[0]: int(row[1].replace(",", "")) for row in rows} == {**sizes, "total": sum(sizes.values())}


@pytest.mark.parametrize("options, code", [([], "native"), (["--bytecode"], "bytecode")])
def test_the_table_says_how_a_module_was_compiled(tmp_path, capsys, options, code):
    assert bundle(tmp_path, *options, features="log") == 0
    rows = {line.split()[0]: line for line in capsys.readouterr().out.splitlines()}
    assert rows["lite/log/__init__.mpy"].endswith(code) and rows["lite/__init__.mpy"].endswith("bytecode")


@pytest.mark.parametrize("board", ["esp32", "esp32_c3", "esp32_s3"])
def test_an_esp32_gets_machine_code_only_on_request_and_then_counted(tmp_path, capsys, board):
    assert bundle(tmp_path, board=board, features="log") == 0
    assert not architectures(tmp_path) and "machine code" not in capsys.readouterr().out
    assert bundle(tmp_path, "--march", profiles.load(board).arch, board=board, features="log") == 0
    count = size.native_bytes(tmp_path.rglob("*.mpy"))
    note = capsys.readouterr().out.splitlines()[-1]
    assert count and f" {count:,} bytes of machine code" in note and "instruction RAM" in note


def test_a_bundle_larger_than_the_flash_says_so(tmp_path, capsys):
    (tmp_path / "mine.ini").write_text("[board]\nheap = 30 kB\nflash = 100")
    assert bundle(tmp_path / "out", board=tmp_path / "mine.ini") == 0
    assert "more than the board's 100 bytes of flash" in capsys.readouterr().err


def test_the_index_and_the_manifest_list_the_modules(tmp_path):
    bundle(tmp_path, features="core")
    files = compiled(tmp_path)
    assert dict(json.loads((tmp_path / "package.json").read_text())["urls"]) == {path: path for path in files}
    frozen = {}
    runpy.run_path(tmp_path / "manifest.py", {"freeze_mpy": frozen.__setitem__})
    assert sorted(frozen["."]) == sorted(files)
    for path, data in files.items():  # firmware files a frozen module under its first string
        assert data[:64].find(path.replace(".mpy", ".py\0").encode()) > 0


def test_the_list_shows_boards_features_and_estimates(capsys):
    assert main(["bundle", "--list"]) == 0
    rows = {line.split()[0]: line for line in capsys.readouterr().out.splitlines() if line}
    assert rows.keys() >= {*profiles.names(), *features.FEATURES}
    assert " ~225 kB " in rows["rpi_pico"] and " 36 kB " in rows["esp8266"]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("--board pico --out out", "the nearest is 'rpi_pico'"),
        ("--board unix --out out --features log,tensors", "the nearest is 'tensor'"),
        ("--board unix --out out --features host", "unknown feature 'host'"),
        ("--board unix --out out --features ,", "no feature is chosen"),
        ("--board unix --out out --march armv6-m", "the nearest is 'armv6m'"),
        ("--board absent.ini --out out", "absent.ini: No such file"),
        ("--board \x1b[2J --out out", "unknown board '\\x1b[2J'"),
        ("--board unix", "give --board and --out"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(["bundle", *arguments.split()]) == 2
    out, error = capsys.readouterr()
    assert message in error and error.count("\n") == 1
    assert not out and not list(tmp_path.iterdir())


# Choosing modules


@pytest.mark.parametrize("options", [["--bytecode"], []], ids=["bytecode", "native"])
@pytest.mark.parametrize("feature", features.FEATURES)
def test_every_module_of_a_feature_imports_from_its_bundle_alone(tmp_path, feature, options):
    assert bundle(tmp_path, *options, features=feature) == 0
    modules = [path[:-4].removesuffix("/__init__").replace("/", ".") for path in compiled(tmp_path)]
    assert run_from(tmp_path, f"import {', '.join(modules)}; print('ok')") == "ok\n"


def test_every_module_belongs_to_a_feature():
    assert names(*features.FEATURES.keys() - {"all"}) == features.modules().keys()


def test_a_feature_brings_only_what_it_imports():
    assert not names("log") & {"lite.vector", "lite.string", "lite.check", "lite.log.ring", "lite.frame"}
    assert not names("containers") & {"lite.log", "lite.check"}
    assert not names("tensor") & {"lite.onnx", "lite.trace"}


def test_lazy_imports_come_along(tmp_path):
    bundle(tmp_path, features="containers")
    script = "from lite.string import String; text = String(); text.printf('%.1f', 2.5); print(text)"
    assert run_from(tmp_path, script) == "2.5\n"


def test_imports_are_read_from_the_source():
    source = """
import struct, lite.vector as v
from . import ring, Logger
from ..fmt import format_into
if _TYPE_CHECKING:
    from lite.onnx import Model
else:
    import gc
class A:
    def lazy(self):
        "import lite.trace"
        try:
            from lite import frame
        except ImportError:
            import sys
"""
    found = features.imports(features.Module("lite.log.x", "lite/log/x.py", source))
    assert found == set("struct gc sys lite lite.vector lite.log lite.log.ring lite.fmt lite.frame".split())


# The output folder


def test_a_second_run_leaves_just_the_new_bundle_and_other_files(tmp_path):
    bundle(tmp_path / "fresh", board="esp8266")
    out = tmp_path / "out"
    bundle(out, features="all")
    others = {"main.py": b"mine", "lite/log/mine.mpy": b"mine", "lite/check.mpy": b"edited"}
    for path, data in others.items():
        (out / path).write_bytes(data)
    assert bundle(out, board="esp8266") == 0
    assert contents(out) == {**contents(tmp_path / "fresh"), **others}
    assert not (out / "lite/onnx").exists()


@pytest.mark.parametrize("earlier_run", [False, True])
@pytest.mark.parametrize("path", ["package.json", "manifest.py", "lite/vector.mpy"])
def test_a_file_of_someone_elses_stops_the_run(tmp_path, capsys, path, earlier_run):
    if earlier_run:
        bundle(tmp_path, features="core")
    (tmp_path / "lite").mkdir(exist_ok=True)
    (tmp_path / path).write_text('{"name": "mine"}')
    before = contents(tmp_path)
    assert bundle(tmp_path) == 2
    assert f"{tmp_path / path} is not as lite bundle wrote it" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_an_edited_index_is_kept(tmp_path):
    bundle(tmp_path)
    index = tmp_path / "package.json"
    index.write_text(index.read_text().replace('"urls": [', '"urls": [["main.py", "main.py"],'))
    assert bundle(tmp_path, features="log") == 2


def test_line_ends_changed_by_git_are_no_edit(tmp_path):
    bundle(tmp_path)
    for file in (tmp_path / "package.json", tmp_path / "manifest.py"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert bundle(tmp_path, features="log") == 0


def test_a_link_is_not_written_through(tmp_path):
    (tmp_path / "manifest.py").symlink_to("elsewhere")
    assert bundle(tmp_path) == 2
    assert not (tmp_path / "elsewhere").exists()


def test_a_file_in_the_place_of_a_folder_stops_the_run(tmp_path, capsys):
    (tmp_path / "lite").write_text("mine")
    assert bundle(tmp_path) == 2
    assert "is not a folder" in capsys.readouterr().err
    assert contents(tmp_path) == {"lite": b"mine"}


def test_an_index_cannot_claim_files_outside_the_bundle(tmp_path):
    (tmp_path / "mine.mpy").write_bytes(b"mine")
    (tmp_path / "out/lite").mkdir(parents=True)
    digests = dict.fromkeys(["lite/../../mine.mpy", str(tmp_path / "mine.mpy")], package._digest(b"mine"))
    index = package.mip_index({path: path for path in digests}, lite_bundle=digests)
    (tmp_path / "out/package.json").write_text(index)
    assert bundle(tmp_path / "out") == 0
    assert (tmp_path / "mine.mpy").exists()


@pytest.mark.parametrize("writes", range(4))
def test_a_run_that_was_stopped_does_not_block_the_next(tmp_path, monkeypatch, writes):
    bundle(tmp_path, features="log")
    steps = [package._replace] * writes

    def replace(file, data):
        if not steps:
            raise KeyboardInterrupt
        steps.pop()(file, data)

    with monkeypatch.context() as patch:
        patch.setattr(package, "_replace", replace)
        assert bundle(tmp_path, "--bytecode", features="core") == 130
    assert bundle(tmp_path, board="esp32", features="log") == 0


def test_the_small_logger_logs_counts_and_traces():
    script = """
import io, micropython
from lite.log import Logger
stream = io.BytesIO(400)
log = Logger("app", sink=stream)
micropython.heap_lock()
log.info("%s %5d %#x", "a\\n", -10, 2**40, rank=1)
micropython.heap_unlock()
log.exception(KeyError("k"))
print(stream.getvalue().decode(), end="")
stream.close()
log.error("lost")
print(log.dropped)
"""
    library = targets.bundle("--board", "samd21")
    lines = size.run_installed(library, script).decode().splitlines()
    assert lines == ["[app][INFO][1] a\\n   -10 0x10000000000", "[app][ERROR] KeyError: k", "1"]


def test_circuitpython_is_refused_by_name():
    script = "import sys; sys.implementation.name = 'circuitpython'; import lite.log"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.endswith("and does not run on CircuitPython\n")
