"""Has make build the programs in the checkout, and adds them to the wheel."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

CHECKOUT = Path(__file__).resolve().parent.parent.parent
VERSION_HEADER = CHECKOUT / "common/base/version.h"


def run(*command: str, stdout: int | None = None, **variables: str) -> str:
    # An outer make's job server does not reach through pip. Its variables, as CUDA=no, do.
    inherited = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MAKELEVEL")}
    done = subprocess.run(
        command, cwd=CHECKOUT, env=inherited | variables, stdout=stdout, text=True
    )
    if done.returncode != 0:
        sys.exit(f"rondo-rl was not built: `{' '.join(command)}` failed, as said above.")
    return done.stdout


def require_buildable() -> None:
    if platform.libc_ver()[0] != "glibc":
        sys.exit("rondo-rl needs Linux with glibc. On Windows, use WSL.")
    if not VERSION_HEADER.exists():
        sys.exit("rondo-rl is built from a whole checkout of Rondo, not from tools/python alone.")
    run("sh", "tools/make/packages.sh", "check", "build", "dist")


class Metadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        require_buildable()
        (metadata["version"],) = re.findall(r'RONDO_VERSION "(.+)"', VERSION_HEADER.read_text())
        extras = dict(self.config["extras"])
        release = run("make", "-s", "wheel-cuda-release", stdout=subprocess.PIPE).strip()
        if cublas := self.config["cublas"].get(release.partition(".")[0]):
            extras["gpu"] = [cublas]
        metadata["optional-dependencies"] = extras


class Programs(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if self.target_name != "wheel":
            sys.exit("rondo-rl has no source archive, which would lack the C. Run `make wheel`.")
        if version == "editable":
            sys.exit(
                "rondo-rl has no editable install. "
                "Run `make python-package`, and add build/python to PYTHONPATH."
            )
        self.scratch = TemporaryDirectory()
        folder = Path(self.scratch.name)
        run("make", "wheel-files", WHEEL_FOLDER=str(folder))
        major, minor, *_ = (folder / "glibc").read_text().strip().split(".")
        build_data["tag"] = f"py3-none-manylinux_{major}_{minor}_{platform.machine()}"
        build_data["pure_python"] = False
        for part in (folder / "rondo_rl").iterdir():
            build_data["force_include"][str(part)] = f"rondo_rl/{part.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
