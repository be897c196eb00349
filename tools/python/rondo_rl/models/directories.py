"""Where a model's runs lie, and for how long."""

import itertools
import os
import shutil
import tempfile
import weakref
from pathlib import Path


def remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked copy
        shutil.rmtree(path, ignore_errors=True)


class Directory:
    """`scratch` is removed once nothing refers to this object."""

    def __init__(self, path: Path, scratch: Path | None = None) -> None:
        self.path = path
        if scratch:
            weakref.finalize(self, remove, scratch, os.getpid())


def temporary() -> Directory:
    path = Path(tempfile.mkdtemp(prefix="rondo-"))
    return Directory(path, scratch=path)


def named(wanted: str | os.PathLike[str]) -> Directory:
    """The directory itself if it is new or empty, and otherwise NAME-2, NAME-3 and so on."""
    first = path = Path(os.path.abspath(wanted))
    numbers = itertools.count(2)
    while path.is_dir() and any(entry.name != ".lock" for entry in path.iterdir()):
        path = first.with_name(f"{first.name}-{next(numbers)}")
    return Directory(path)


def for_tensorboard(log: str | os.PathLike[str], name: str) -> Directory:
    """LOG/NAME_1, LOG/NAME_2 and so on. The reports stay, and the large checkpoints do not."""
    number = 1
    while True:
        path = Path(os.path.abspath(log), f"{name}_{number}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            number += 1
        else:
            return Directory(path, scratch=path / "checkpoint")
