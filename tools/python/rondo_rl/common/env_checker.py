"""`rondo check-env` for a Python object."""

import subprocess
import warnings
from typing import Any

from rondo_rl import native
from rondo_rl.environments import resolve_env
from rondo_rl.errors import InputError


def check_env(env: Any, warn: bool = True, skip_render_check: bool = True) -> None:
    """Plays copies at random, as training would make them. A mistake raises InputError."""
    source = resolve_env(env)
    settings = source.settings
    words = [f"{key}={value}" for key, value in settings.items() if key.startswith("env.")]
    with source.options(permissions=False) as options:
        done = subprocess.run(
            [native.program("rondo"), "check-env", *options, *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    lines = done.stdout.splitlines()
    if done.returncode != 0:
        failures = [line for line in lines if line.lower().startswith("fail")]
        raise InputError("\n".join([*failures, done.stderr]).strip())
    for line in lines:
        skipped = skip_render_check and line.split()[1:2] == ["drawing"]
        if warn and line.lower().startswith("warn") and not skipped:
            warnings.warn(line, stacklevel=2)
    if not skip_render_check:
        with source.make() as made:
            made.reset(seed=0)
            if made.render_mode:
                made.render()
