"""A run's directory, read from Python."""

import json
import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rondo_rl import native
from rondo_rl.errors import InputError
from rondo_rl.words import option_words, setting_words

if TYPE_CHECKING:
    from rondo_rl.policy import Policy

Table = dict[str, Any]  # a NumPy array for each column
EXPORT_OPTIONS = {".onnx": "--onnx", ".c": "--c"}


def read_lines(path: Path) -> list[dict[str, Any]]:
    """A run that is still going may be in the middle of its last line."""
    if not path.exists():
        return []
    with path.open("rb") as file:
        return [json.loads(line) for line in file if line.endswith(b"\n")]


def make_table(lines: Iterable[Mapping[str, Any]], always: Iterable[str] = ()) -> Table:
    rows = list(lines)
    names = dict.fromkeys([*always, *(name for row in rows for name in row)])
    return {
        name: np.array([np.nan if row.get(name) is None else row[name] for row in rows])
        for name in names
    }


def read_table(path: Path, always: list[str]) -> Table:
    return make_table(read_lines(path), always)


def unquote(value: str) -> str:
    """Undoes the two kinds of quotes that Rondo writes."""
    if value.startswith("$'"):
        escaped = os.fsencode(value[2:-1])
        return os.fsdecode(re.sub(rb"\\x(..)", lambda m: bytes([int(m[1], 16)]), escaped))
    return value[1:-1] if value.startswith('"') else value


class Run:
    """The results in a run directory. Each is read anew, so the run may still be going.

    `metrics`, `episodes` and `evaluations` are dictionaries of NumPy columns, with NaN for a
    missing value: `pandas.DataFrame(run.metrics)` makes a frame of one. `env` is needed only to
    evaluate on an environment that was given as a Python object.
    """

    def __init__(self, path: str | os.PathLike[str], env: Any = None) -> None:
        self.path = Path(path).absolute()
        self._env = env
        if not (self.path / "config.ini").is_file():
            raise InputError(f"{os.fspath(path)} holds no run: it has no config.ini")

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def config(self) -> dict[str, str]:
        """Every setting as text, under names such as "algo.lr"."""
        config, section = {}, ""
        for line in os.fsdecode((self.path / "config.ini").read_bytes()).split("\n"):
            if line.startswith("["):
                section = line.strip("[]")
            elif " = " in line:
                key, _, value = line.partition(" = ")
                config[f"{section}.{key}"] = unquote(value)
        return config

    @property
    def summary(self) -> dict[str, Any]:
        """As of the last time that the run finished or stopped. Empty until then."""
        file = self.path / "summary.json"
        return json.loads(file.read_bytes()) if file.exists() else {}

    @property
    def steps(self) -> int:
        lines = read_lines(self.path / "metrics.jsonl")
        return lines[-1]["steps"] if lines else 0

    @property
    def finished(self) -> bool:
        summary = self.summary
        return bool(summary.get("finished")) and summary["steps"] == self.steps

    @property
    def metrics(self) -> Table:
        return read_table(self.path / "metrics.jsonl", ["steps", "return_mean"])

    @property
    def episodes(self) -> Table:
        return read_table(self.path / "episodes.jsonl", ["episode", "steps", "return", "length"])

    @property
    def evaluations(self) -> Table:
        return read_table(self.path / "evaluations.jsonl", ["steps", "mean_return"])

    def policy(self, latest: bool = False) -> "Policy":
        """The policy that was best in an evaluation. With `latest`, or with none, the newest."""
        from rondo_rl.policy import Policy

        return Policy.load(self.path / "policy.safetensors" if latest else self.path)

    def to_torch(self, latest: bool = False) -> Any:
        return self.policy(latest).to_torch()

    def evaluate(
        self,
        episodes: int | None = None,
        *,
        settings: Mapping[str, object] | None = None,
        **options: object,
    ) -> dict[str, Any]:
        """What `rondo eval --json` gives. `options` are that command's, as `seed=3` or
        `table="episodes.csv"`, and `settings` are the env.* settings to change."""
        from rondo_rl.environments import resolve_env

        words = option_words({"episodes": episodes, "python": sys.executable, **options})
        with ExitStack() as stack:
            own = [] if self._env is None else stack.enter_context(resolve_env(self._env).options())
            return json.loads(
                native.rondo(
                    "eval", "--json", *own, *words, "--", self, *setting_words(settings or {})
                )
            )

    def export(self, path: str | os.PathLike[str], **options: object) -> Path:
        """Writes the policy as FILE.onnx or FILE.c. `options` are those of `rondo export`."""
        file = Path(path)
        if file.suffix not in EXPORT_OPTIONS:
            raise InputError(f"cannot export to {file}: the name must end in .onnx or .c")
        native.rondo(
            "export", f"{EXPORT_OPTIONS[file.suffix]}={file}", *option_words(options), "--", self
        )
        return file

    def plot(self, metric: str = "return_mean", ax: Any = None) -> Any:
        """Draws a metric against steps with Matplotlib, and returns the axes. The return is drawn
        with the evaluations."""
        metrics, evaluations = self.metrics, self.evaluations
        if metric not in metrics:
            raise InputError(f"the run has no metric {metric!r}; it has {', '.join(metrics)}")
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots()
        name = self.path.name.replace("$", r"\$")
        (line,) = ax.plot(metrics["steps"], metrics[metric], label=f"{name}: training")
        if metric == "return_mean" and len(evaluations["steps"]):
            style = {"color": line.get_color(), "label": f"{name}: evaluation"}
            ax.plot(evaluations["steps"], evaluations["mean_return"], "o", **style)
        ax.set(xlabel="steps", ylabel="return" if metric == "return_mean" else metric)
        ax.legend()
        return ax
