"""An environment's provenance: a hash of each module of the user's, and the version of each
installed package. Both go by name, so where the files lie makes no difference.
"""

import ast
import contextlib
import functools
import hashlib
import importlib.metadata
import importlib.util
import json
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from rondo_bridge import Refusal, link, pickled

ALWAYS_USED = ("gymnasium", "numpy")
STANDARD = Path(sysconfig.get_path("stdlib"))
SITE_NAMES = ("site-packages", "dist-packages")


def is_standard(file: Path) -> bool:
    return file.is_relative_to(STANDARD) and not set(SITE_NAMES) & set(file.parts)


def file_of(name: str) -> Path | None:
    """Without importing anything. None for what has no file, or belongs to Python or Rondo."""
    if name.partition(".")[0] in ("rondo_bridge", "rondo_rl", "cloudpickle", "__main__"):
        return None
    spec = None
    with contextlib.suppress(ImportError, ValueError, AttributeError, KeyError):
        spec = spec_of(name)
    if spec is None or spec.name != name or not spec.has_location:
        return None
    file = Path(spec.origin)
    return file if file.is_file() and not is_standard(file) else None


def spec_of(name: str) -> Any:
    parent = name.rpartition(".")[0]
    if name in sys.modules or not parent:
        return importlib.util.find_spec(name)
    places = spec_of(parent).submodule_search_locations
    return PathFinder.find_spec(name, list(places)) if places else None


def hash_of(file: Path) -> str:
    data = file.read_bytes()
    if file.suffix == ".py":
        data = data.replace(b"\r\n", b"\n")
    return hashlib.sha256(data).hexdigest()[:16]


def imports_of(name: str, file: Path) -> Iterator[str]:
    """Also those in a function that the start-up check has not reached. Some may not be modules."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return
    package = name if file.stem == "__init__" else name.rpartition(".")[0]
    yield package
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


class Installed:
    """Which package each file came with. An editable install's files came with none."""

    def __init__(self) -> None:
        self.by_file: dict[str, Any] = {}
        self.by_top: dict[str, Any] = {}
        sites = {*site.getsitepackages(), site.getusersitepackages()}
        for package in importlib.metadata.distributions():
            link.heartbeat()
            root = os.path.normpath(str(package.locate_file("")))
            record = package.read_text("RECORD")
            if record:
                files = (line.partition(",")[0] for line in record.splitlines())
                self.by_file |= dict.fromkeys((f"{root}/{file}" for file in files), package)
            elif root in sites:  # a system's packages list no files
                tops = (package.read_text("top_level.txt") or name_of(package)).split()
                self.by_top |= dict.fromkeys((f"{root}/{top}" for top in tops), package)

    def owner(self, file: Path) -> Any:
        tops = map(str, (file.with_suffix(""), *file.parents)) if self.by_top else ()
        return self.by_file.get(os.path.normpath(file)) or next(
            (self.by_top[top] for top in tops if top in self.by_top), None
        )


@functools.cache
def name_of(package: Any) -> str:
    return str(package.metadata["Name"]).lower().replace("-", "_")


@functools.cache
def version_of(package: Any) -> str:
    """2.1+cpu and 2.1+cu121 are builds of one release."""
    return str(package.version).partition("+")[0]


@functools.cache
def is_release(package: Any) -> bool:
    """One that was installed from a folder or a repository can change and keep its version."""
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    return "dir_info" not in origin and "vcs_info" not in origin


# The calling file, the module's name and its file, for each module that was loaded from a path.
loaded_by_path: set[tuple[Path, str, Path]] = set()


@functools.cache
def watch_loads_by_path() -> None:
    """What importlib.util.spec_from_file_location loads is not in sys.modules."""
    original = importlib.util.spec_from_file_location

    def watched(name: str, location: Any = None, **options: Any) -> Any:
        spec = original(name, location, **options)
        if spec and spec.origin:
            caller = Path(sys._getframe(1).f_code.co_filename)
            loaded_by_path.add((caller, name, Path(spec.origin).absolute()))
        return spec

    importlib.util.spec_from_file_location = watched


def record(env_name: str, loaded_before: set[str]) -> dict[str, dict[str, str]]:
    """Call it once the environment has played."""
    names_module = env_name.count(":") > 1 or env_name.startswith("pettingzoo:")
    own = env_name.split(":")[1].partition(".")[0] if names_module else None
    installed, modules, packages = Installed(), {}, {}
    waiting = [*ALWAYS_USED, *(set(sys.modules) - loaded_before)]
    seen = set()
    while waiting:
        link.heartbeat()
        name = waiting.pop()
        file = file_of(name) if name and name not in seen else None
        seen.add(name)
        if file is None:
            continue
        package = installed.owner(file)
        if package:
            packages[name_of(package)] = version_of(package)
        users = not package or not is_release(package)
        if users or (name.partition(".")[0] == own and file.suffix == ".py"):
            modules[name] = hash_of(file)
        if users and file.suffix == ".py":
            waiting += imports_of(name, file)
    if env_name == pickled.NAME:
        modules["__main__"] = pickled.contents["code_hash"]
    hashes: dict[str, set[str]] = {}
    for caller, name, file in loaded_by_path:
        package = installed.owner(caller)
        users = not is_release(package) if package else not is_standard(caller)
        if users and name not in modules and caller.is_file() and file.is_file():
            hashes.setdefault(f"{name} (loaded by path)", set()).add(hash_of(file))
    modules |= {name: " ".join(sorted(found)) for name, found in hashes.items()}
    return {"modules": dict(sorted(modules.items())), "packages": dict(sorted(packages.items()))}


changes: list[str] | None = None  # between the record and what this process has loaded


def check_loaded(recorded: dict[str, Any]) -> None:
    """A process that starts in the middle of a run must not bring other code into it."""
    global changes
    if changes is None:
        files = {name: file_of(name) for name in recorded["modules"]}
        changes = [
            n for n, file in files.items() if file and hash_of(file) != recorded["modules"][n]
        ]
        for name, version in recorded["packages"].items():
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                if version_of(importlib.metadata.distribution(name)) != version:
                    changes.append(name)
    if changes:
        raise Refusal(
            f"{', '.join(changes)} changed while Rondo was running; undo that, or start again with "
            "--allow-changed-env"
        )
