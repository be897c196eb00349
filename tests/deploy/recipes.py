"""Reads the Dockerfile and the compose files."""

import json
import os
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml

REPOSITORY = Path(__file__).resolve().parents[2]
Tree = dict[str, Any]


class Fault(Exception):
    """Something that would not work when deployed."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Fault(otherwise)


@dataclass
class Stage:
    base: str
    steps: list[tuple[str, str]] = field(default_factory=list)
    user: str = "0:0"
    entrypoint: list[str] = field(default_factory=list)


def read_stages(root: Path) -> dict[str, Stage]:
    stages: dict[str, Stage] = {}
    text = (root / "deploy/Dockerfile").read_text().replace("\\\n", "").replace("${ACTOR}", "actor")
    for verb, rest in re.findall(r"^([^#\s]+) +(.*)", text, re.MULTILINE):
        if verb == "FROM":
            base, _, name = rest.split()
            stage = replace(stages[base], base=base, steps=[]) if base in stages else Stage(base)
            stages[name] = stage
        elif verb == "USER":
            stage.user = rest
        elif verb == "ENTRYPOINT":
            stage.entrypoint = json.loads(rest)
        elif verb not in ("ARG", "ENV"):
            require(verb in ("COPY", "RUN", "WORKDIR"), f"unknown instruction {verb}")
            stage.steps.append((verb, rest))
    return stages


def context_paths(root: Path) -> list[str]:
    """What .dockerignore, which is a list of exceptions, lets the builder see."""
    return re.findall(r"^!(.+)", (root / ".dockerignore").read_text(), re.MULTILINE)


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    require(done.returncode == 0, done.stdout + done.stderr)
    return done.stdout


@cache
def version_of(*compose: str) -> str:
    return output_of(*compose, "version", "--short")


def read_compose(root: Path, *files: str, **variables: str) -> Tree:
    """The files as the Compose in $COMPOSE validates and merges them."""
    compose = shlex.split(os.environ.get("COMPOSE", "docker compose"))
    is_old = version_of(*compose).startswith("1.")
    with tempfile.TemporaryDirectory() as scratch:
        for name in files:
            text = (root / "deploy" / name).read_text()
            # Debian 12 has Compose 1, which knows all but this key.
            Path(scratch, name).write_text(text.replace("\nname:", "\n#") if is_old else text)
            compose.append(f"--file={scratch}/{name}")
        options = [f"--project-directory={root}/deploy", "--profile=tools"]
        given = [f"{name}={value}" for name, value in variables.items()]
        return yaml.safe_load(output_of("env", *given, *compose, *options, "config"))


def command_of(service: Tree, stage: Stage) -> list[str]:
    arguments = service.get("command") or []
    words = shlex.split(arguments) if isinstance(arguments, str) else arguments
    return [*(service.get("entrypoint") or stage.entrypoint), *words]
