"""Bundles and counts of blocks, on real file systems of each board's geometry."""

import json
import re
import runpy

import pytest

from lite.host.build import blocks, profiles
from lite.host.cli import main
from tests.harness import targets
from tests.harness.flash import Flash

NRF = profiles.load("nrf52840")
PACKED = ("--board", "nrf52840", "--features", "core,ring")
PROGRAM = 8000  # bytes

CORE_AND_RING = """
import lite, sys
assert not [name for name in sys.modules if name.startswith("lite.")]
os.chdir("/")
from lite.check import ensure_at_most
from lite.log import Logger
from lite.log.ring import Ring
from lite.string import String
from lite.vector import Vector
text, ring = String(), Ring(bytearray(256))
text.printf("%.2f", -0.125)
Logger("app", sink=ring).info("%s %d", text, Vector([4, 7], typecode="h").size())
ring.drain()
"""


def as_mip_installs(out):
    urls = json.loads((out / "package.json").read_text())["urls"]
    return {f"lib/{path}": (out / url).read_bytes() for path, url in urls}


@pytest.mark.parametrize("name", [name for name in profiles.names() if name != "unix"])
def test_the_defaults_leave_room_for_a_program_and_take_no_more_than_is_said(tmp_path, capsys, name):
    board = profiles.load(name)
    assert main(["bundle", "--board", name, "--out", str(tmp_path / "out")]) == 0
    out, error = capsys.readouterr()
    said = int(re.search(rf"(\d+) of {board.blocks:,} blocks", out)[1])
    flash = Flash(tmp_path, board)
    empty = flash.free()
    flash.put(as_mip_installs(tmp_path / "out"))
    assert not error and empty - flash.free() <= said - blocks.FOLDER
    flash.put({"main.py": bytes(PROGRAM)})
    flash.put({"settings.json": bytes(1000)})


@pytest.mark.parametrize("name", ["nrf52840", "samd21"])
def test_a_files_blocks_are_counted_exactly(tmp_path, name):
    board = profiles.load(name)
    edges = [count * board.block_size for count in (1, 2, 3, 5, 9)]
    sizes = [edge - less for edge in edges for less in (-1, 0, 3, 4, 11, 12, 27, 28, 59, 60)]
    measure = f"""
empty = os.statvfs(MOUNT)[4]
for size in {sizes}:
    put("f", bytes(size))
    print(empty - os.statvfs(MOUNT)[4])
    os.remove("f")
"""
    taken = Flash(tmp_path, board).run(measure).split()
    assert list(map(int, taken)) == [blocks.of_file(size, board.block_size) for size in sizes]


def test_a_bundle_whose_bytes_fit_but_not_its_blocks_says_so(tmp_path, capsys):
    (tmp_path / "mine.ini").write_text("[board]\nheap = 30 kB\nflash = 24 KiB\nfeatures = vector")
    assert main(["bundle", "--board", str(tmp_path / "mine.ini"), "--out", str(tmp_path / "out")]) == 0
    assert "In blocks of 4,096, that is more than the board's 24,576 bytes" in capsys.readouterr().err


def test_a_model_is_counted_in_blocks(tmp_path, capsys):
    def fits(flash):
        (tmp_path / "mine.ini").write_text(f"[board]\nheap = 30 kB\nflash = {flash} KiB\nblock_size = 4096")
        assert (
            main(["info", "examples/digits/digits.onnx", "--json", "--board", str(tmp_path / "mine.ini")])
            == 0
        )
        return json.loads(capsys.readouterr().out)["board"]["fits_flash"]

    taken = NRF.blocks
    flash = Flash(tmp_path, NRF)
    flash.put({"model": open("examples/digits/digits.onnx", "rb").read()})
    taken -= flash.free()
    assert fits(taken * 4) and not fits(taken * 4 - 1)


@pytest.mark.parametrize("path", ["/flash/lib", "lib"])
def test_a_packed_bundle_loads_each_module_when_it_is_imported(tmp_path, path):
    flash = Flash(tmp_path, NRF, blocks=32)
    flash.put(as_mip_installs(targets.bundle(*PACKED)))
    assert sorted(flash.tree()) == ["lib", "lib/lite", "lib/lite/__init__.mpy"]
    assert flash.run(f"sys.path[:] = [{path!r}]" + CORE_AND_RING) == "[app][INFO] -0.12 2\n"
    with pytest.raises(AssertionError, match="ImportError: no module named 'lite.tensor'"):
        flash.run("import lite.tensor")


def test_a_packed_bundle_freezes_as_modules_and_gives_way_to_the_next(tmp_path):
    assert main(["bundle", *PACKED, "--out", str(tmp_path)]) == 0
    frozen = {}
    runpy.run_path(tmp_path / "manifest.py", {"freeze_mpy": frozen.__setitem__})
    ((folder, paths),) = frozen.items()
    assert "lite/vector.mpy" in paths and all((tmp_path / folder / path).is_file() for path in paths)
    assert main(["bundle", "--board", "esp8266", "--out", str(tmp_path)]) == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lite", "manifest.py", "package.json"]


def test_a_romfs_image_runs(tmp_path, capsys):
    assert main(["bundle", *PACKED, "--romfs", "--out", str(tmp_path / "out")]) == 0
    image = tmp_path / "out/lite.romfs"
    assert f" {image.stat().st_size:,}  bytes, for mpremote romfs deploy" in capsys.readouterr().out
    mount = f"import vfs\nvfs.mount(vfs.VfsRom({image.read_bytes()!r}), '/rom')\nsys.path[:] = ['/rom']"
    assert Flash(tmp_path, NRF).run(mount + CORE_AND_RING) == "[app][INFO] -0.12 2\n"
    assert main(["bundle", *PACKED, "--out", str(tmp_path / "out")]) == 0
    assert not image.exists()
