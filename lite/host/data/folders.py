"""Read a folder of WAV, PNG, JPEG or .npy files, which has a subfolder for each class, or none."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lite.host._base.extras import require
from lite.host._base.inputs import naming
from lite.host.data import labels
from lite.host.data.archives import Array, read_arrays

_CLUTTER = ("__macosx", "__pycache__", "thumbs.db", "desktop.ini")  # beside what starts with a dot
_SOUND_TYPES = {"PCM_24": "int32", "PCM_32": "int32", "FLOAT": "float32", "DOUBLE": "float32"}  # else int16
_GRAY_MODES = ("1", "L", "LA")
_WIDE_GRAY_MODES = ("I", "I;16", "I;16B")
_OPAQUE = 255


class _File(NamedTuple):
    values: Array
    encoding: str  # what the files of one folder must have in common


@dataclass
class FolderSamples:
    """The files of a folder, in the order of their paths."""

    kind: str  # "sounds", "images" or "arrays"
    values: list[Array]  # whose shapes may differ
    labels: labels.Labels | None
    files: list[str]  # from the folder on
    left_out: list[str]  # the files of other types, and those that lie beside the classes' folders


def _read_sound(path: Path) -> _File:
    """The samples as stored: [frames], or [frames, channels]."""
    import soundfile

    try:
        with open(path, "rb") as file, soundfile.SoundFile(file) as sound:
            values = sound.read(dtype=_SOUND_TYPES.get(sound.subtype, "int16"))
            channels = "mono" if sound.channels == 1 else f"{sound.channels} channels"
            return _File(values, f"{sound.samplerate} Hz, {channels}, {values.dtype}")
    except soundfile.LibsndfileError as error:
        raise ValueError(f"it cannot be read as a WAV file: {error.error_string}") from None


def _read_image(path: Path) -> _File:
    """The pixels: [height, width] if they are gray, else [height, width, 3] in RGB order."""
    from PIL import Image, UnidentifiedImageError

    try:
        with Image.open(path) as image:
            if image.mode in _WIDE_GRAY_MODES:
                return _File(np.asarray(image).astype(np.uint16), "16 bits")
            may_be_transparent = "A" in image.mode or "transparency" in image.info
            if may_be_transparent and np.asarray(image.convert("RGBA"))[..., -1].min() < _OPAQUE:
                raise ValueError("it has transparent pixels: save it on the background that the model saw")
            return _File(np.asarray(image.convert("L" if image.mode in _GRAY_MODES else "RGB")), "8 bits")
    except UnidentifiedImageError:
        raise ValueError("it is not a PNG or JPEG image") from None
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"it cannot be read as an image: {error}") from None


def _read_npy(path: Path) -> _File:
    with open(path, "rb") as file:
        values = read_arrays(file).get("")
    if values is None:
        raise ValueError("it is an .npz, not a .npy")
    return _File(values, values.dtype.name)


class _Format(NamedTuple):
    kind: str
    read: Callable[[Path], _File]
    module: str


_IMAGES = _Format("images", _read_image, "PIL")
_FORMATS = {
    ".wav": _Format("sounds", _read_sound, "soundfile"),
    ".png": _IMAGES,
    ".jpg": _IMAGES,
    ".jpeg": _IMAGES,
    ".npy": _Format("arrays", _read_npy, "numpy"),
}


def _entries(folder: Path) -> tuple[list[Path], list[Path]]:
    """The subfolders and the files, without those that an operating system leaves about."""
    entries = [path for path in folder.iterdir() if path.name[0] != "." and path.name.lower() not in _CLUTTER]
    entries.sort(key=lambda path: path.name)
    return [path for path in entries if path.is_dir()], [path for path in entries if not path.is_dir()]


def _is_sample(path: Path) -> bool:
    return path.suffix.lower() in _FORMATS


def _read_all(files: Sequence[Path], names: Sequence[str]) -> tuple[str, list[Array]]:
    """The kind of the files, and their values. All must be encoded alike."""
    formats = [_FORMATS[path.suffix.lower()] for path in files]
    for name, other in zip(names, formats):
        if other != formats[0]:
            raise ValueError(f"it holds both {formats[0].kind} and {other.kind}: {names[0]} and {name}")
    require(formats[0].module)
    found: list[_File] = []
    for path, name in zip(files, names):
        with naming(name):
            found.append(formats[0].read(path))
        if not found[-1].values.size:
            raise ValueError(f"{name} is empty")
        if found[-1].encoding != found[0].encoding:
            raise ValueError(f"{name} has {found[-1].encoding}, but {names[0]} has {found[0].encoding}")
    return formats[0].kind, [file.values for file in found]


def _in_one_color_mode(images: list[Array]) -> list[Array]:
    """Gray images among colored ones become RGB, which loses nothing."""
    rank = max(image.ndim for image in images)
    return [image if image.ndim == rank else np.stack([image] * 3, axis=-1) for image in images]


def read_folder(folder: Path) -> FolderSamples:
    """The samples in `folder`. Their labels are the names of its subfolders."""
    classes, beside = _entries(folder)
    by_class = []
    for subfolder in classes:
        deeper, inside = _entries(subfolder)
        if deeper:
            raise ValueError(
                f"{subfolder.name} holds the folder {deeper[0].name}: "
                "give the folder that has a subfolder of files for each class"
            )
        by_class.append(inside)
    listed = [path for inside in by_class for path in inside]
    files = list(filter(_is_sample, listed))
    folder_labels = None
    if files:
        counts = [sum(map(_is_sample, inside)) for inside in by_class]
        folder_labels = labels.from_folders([subfolder.name for subfolder in classes], counts)
    else:
        files = list(filter(_is_sample, beside))
    if not files:
        raise ValueError("it holds no WAV, PNG, JPEG or .npy files")

    names = [path.relative_to(folder).as_posix() for path in files]
    kind, values = _read_all(files, names)
    if kind == "images":
        values = _in_one_color_mode(values)
    left_out = sorted(path.relative_to(folder).as_posix() for path in {*beside, *listed} - {*files})
    return FolderSamples(kind, values, folder_labels, names, left_out)
