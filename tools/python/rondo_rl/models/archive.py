"""Saved models and replay buffers: a zip of JSON and of a run's own files (docs/formats.md)."""

import io
import json
import os
import re
import secrets
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from rondo_rl.errors import InputError

Place = str | os.PathLike[str] | IO[bytes]

FORMAT = 1
HEADER = "rondo.json"
POLICY = "policy.safetensors"
ENTRY = re.compile(
    r"rondo\.json|policy\.safetensors|checkpoint/(state-\d{1,18}|replay-[\d-]{1,40})", re.ASCII
)
MOST_HEADER_BYTES = 1 << 20


def newest_state(directory: Path) -> Path | None:
    states = [p for p in directory.glob("checkpoint/state-*") if p.name[6:].isdigit()]
    return max(states, key=lambda path: int(path.name[6:]), default=None)


def files_of(directory: Path, *, policy: bool, replay: bool) -> dict[str, Path]:
    """The files of a run directory's last checkpoint, by their names in a zip."""
    chunks = sorted(directory.glob("checkpoint/replay-*")) if replay else []
    paths = [directory / POLICY if policy else None, newest_state(directory), *chunks]
    files = {path.relative_to(directory).as_posix(): path for path in paths if path}
    return {name: path for name, path in files.items() if ENTRY.fullmatch(name)}


def with_suffix(place: str | os.PathLike[str], suffix: str) -> Path:
    path = Path(place)
    return path if path.suffix else path.with_name(path.name + suffix)


def pack(file: IO[bytes], header: str, files: Mapping[str, Path]) -> None:
    """A ZipInfo has a fixed date, so the same contents give the same bytes."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), header)
        for name, path in files.items():
            entry = zipfile.ZipInfo(name)
            entry.file_size = path.stat().st_size
            with path.open("rb") as source, archive.open(entry, "w") as target:
                shutil.copyfileobj(source, target)


def write(place: Place, suffix: str, header: Mapping[str, Any], files: Mapping[str, Path]) -> None:
    """A file that is there already is replaced in one step, or not at all."""
    text = json.dumps({"format": FORMAT, **header}, indent=1)
    if not isinstance(place, str | os.PathLike):
        pack(place, text, files)
        return
    path = with_suffix(place, suffix).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with part.open("xb") as file:
            if path.is_file():
                shutil.copymode(path, part)
            pack(file, text, files)
            file.flush()
            os.fsync(file.fileno())
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


def check_entries(archive: zipfile.ZipFile, size: int) -> None:
    names = archive.namelist()
    if HEADER not in names and {"data", "_stable_baselines3_version"} & set(names):
        raise ValueError(
            "Stable-Baselines3 saved it, with pickles and PyTorch's weights, which Rondo does not "
            "load; train the model again with rondo_rl"
        )
    if HEADER not in names or len(set(names)) != len(names):
        raise ValueError("it was not saved by rondo_rl")
    entries = archive.infolist()
    if any(m.compress_type != zipfile.ZIP_STORED or m.flag_bits & 1 for m in entries):
        raise ValueError("it has been compressed or encrypted since it was saved")
    too_long = archive.getinfo(HEADER).file_size > MOST_HEADER_BYTES
    if too_long or sum(entry.file_size for entry in entries) > size:
        raise ValueError("the sizes of its entries are impossible")


def unpack(file: IO[bytes], kind: str, directory: Path) -> dict[str, Any]:
    size = file.seek(0, io.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        check_entries(archive, size)
        header = json.loads(archive.read(HEADER))
        if not isinstance(header, dict) or not isinstance(header.get("format"), int):
            raise ValueError(f"its {HEADER} has no format")
        if header["format"] > FORMAT:
            raise ValueError(f"it has format {header['format']}, from a newer Rondo")
        if header.get("kind") != kind:
            raise ValueError(f"it holds a {header.get('kind')}, and not a {kind}")
        (directory / "checkpoint").mkdir()
        for name in archive.namelist():
            if not ENTRY.fullmatch(name):
                raise ValueError(f"it has an entry {name!r} that Rondo never writes")
            with archive.open(name) as source, (directory / name).open("xb") as target:
                shutil.copyfileobj(source, target)
    return header


def read(place: Place, suffix: str, kind: str, directory: Path) -> dict[str, Any]:
    """Returns the header, and leaves the other entries in `directory`, which is empty."""
    try:
        if not isinstance(place, str | os.PathLike):
            return unpack(place, kind, directory)
        paths = [with_suffix(place, suffix), Path(place), Path(os.fspath(place) + suffix)]
        place = next((path for path in paths if path.is_file()), paths[0])
        with place.open("rb") as file:
            return unpack(file, kind, directory)
    except (zipfile.BadZipFile, EOFError, NotImplementedError) as error:
        raise InputError(
            f"cannot load {place}: it is damaged, or was not saved by rondo_rl ({error})"
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"cannot load {place}: {error}") from error
