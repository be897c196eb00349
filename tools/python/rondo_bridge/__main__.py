"""The child's first code. Standard input holds the package's sources, as a JSON object."""

import gc
import importlib.abc
import importlib.util
import os
import signal
import sys
from importlib.machinery import ModuleSpec
from typing import Any

PACKAGE = "rondo_bridge"


class Embedded(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """Imports the package from the sources that are compiled into Rondo."""

    def __init__(self, sources: "dict[str, str]") -> None:
        self.files = {f"<rondo>/{name}.py": text for name, text in sources.items()}
        self.on_import: Any = None

    def get_filename(self, name: str) -> str:
        return f"<rondo>/{name.partition('.')[2] or '__init__'}.py"

    def get_data(self, path: str) -> bytes:
        return self.files[path].encode()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> "ModuleSpec | None":
        if self.on_import:
            self.on_import()
        if name.partition(".")[0] != PACKAGE or self.get_filename(name) not in self.files:
            return None
        return importlib.util.spec_from_loader(name, self, is_package=name == PACKAGE)


def main(sources: "dict[str, str]") -> None:
    # There is a child for each core already.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    # Outside the foreground group, a print to a terminal with `tostop` would stop the child.
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    gc.disable()  # imports make many lasting objects, and little garbage
    finder = Embedded(sources)
    sys.meta_path.insert(0, finder)
    from rondo_bridge import link, process

    process.guard_output()
    process.leave_stopping_to_parent()

    if sys.version_info < (3, 10):  # noqa: UP036
        return link.refuse(f"{sys.executable} is older than 3.10; choose another with --python")
    link.next_heartbeat = 0
    finder.on_import = link.heartbeat  # Rondo's own start is no call of the environment
    try:
        from rondo_bridge import mailbox, pickled, server
    except ImportError as error:
        return link.refuse(
            f"{error}; run `{sys.executable} -m pip install gymnasium`, or choose another Python "
            "with --python"
        )
    finder.on_import = None
    try:
        pickled.read(sys.argv[1:])
    except Exception as error:
        return link.refuse(f"--env-pickle: cannot read {sys.argv[1]}: {error}")
    gc.freeze()
    gc.enable()
    link.mailboxes = mailbox.Mailboxes()
    server.serve()
