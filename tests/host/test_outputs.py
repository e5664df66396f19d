"""An option that names an output replaces only an earlier output."""

import os

import pytest

from lite.host._base.outputs import check_plot

PNG = b"\x89PNG\r\n\x1a\n..."


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "samples/cat").mkdir(parents=True)
    for name in "earlier.png", "input.png", "samples/cat/1.png":
        (tmp_path / name).write_bytes(PNG)
    (tmp_path / "notes.png").write_text("not a picture")
    (tmp_path / "empty.png").touch()
    os.symlink("samples/cat/1.png", "link.png")
    os.link("input.png", "twin.png")


@pytest.mark.parametrize("path", ["new.png", "earlier.png", "empty.png"])
def test_what_a_plot_may_replace(path):
    assert check_plot(path, ["input.png", "samples", "-", "train.py:predict"]) is None


@pytest.mark.parametrize(
    "path, cause",
    [
        ("notes.png", "which is not a PNG"),
        ("input.png", "which is an input"),
        ("twin.png", "which is an input"),
        ("samples/cat/1.png", "which is an input"),
        ("link.png", "which is an input"),
        ("plot.jpg", "must end in .png"),
        ("missing/plot.png", "a folder that exists"),
    ],
)
def test_what_it_may_not(path, cause):
    with pytest.raises(ValueError, match=cause):
        check_plot(path, ["input.png", "samples"])
