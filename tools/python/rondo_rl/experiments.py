"""Groups of seeds, comparisons and sweeps. Each table is a dictionary of NumPy columns."""

import json
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from rondo_rl import native
from rondo_rl.errors import InputError
from rondo_rl.long_command import run_long
from rondo_rl.run import Run, Table, make_table, read_lines
from rondo_rl.training import training_words
from rondo_rl.words import option_words, setting_words, value_text

Place = str | os.PathLike[str]


class Results:
    """A directory that a command has left."""

    def __init__(self, path: Place, kind: str) -> None:
        self.path = Path(path).absolute()
        if not (self.path / f"{kind}.json").is_file():
            raise InputError(f"{os.fspath(path)} holds no {kind}: it has no {kind}.json")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)


class Group(Results):
    """A group of seeds. Its tables are those of its runs, one below another, with a `seed` column.
    `env` is as for `Run`."""

    def __init__(self, path: Place, env: Any = None) -> None:
        super().__init__(path, "group")
        self._env = env

    @property
    def runs(self) -> dict[int, Run]:
        """The run of each seed that has started."""
        seeds = json.loads((self.path / "group.json").read_bytes())["seeds"]
        paths = {seed: self.path / f"seed-{seed}" for seed in seeds}
        return {
            s: Run(path, self._env) for s, path in paths.items() if (path / "config.ini").exists()
        }

    def _table(self, name: str, always: list[str]) -> Table:
        rows = [
            row | {"seed": seed}
            for seed, run in self.runs.items()
            for row in read_lines(run.path / name)
        ]
        return make_table(rows, ["seed", "steps", *always])

    @property
    def metrics(self) -> Table:
        return self._table("metrics.jsonl", ["return_mean"])

    @property
    def episodes(self) -> Table:
        return self._table("episodes.jsonl", ["episode", "return", "length"])

    @property
    def evaluations(self) -> Table:
        return self._table("evaluations.jsonl", ["mean_return"])


def train_seeds(
    preset: Place | None = None,
    env: Any = None,
    *,
    seeds: int | None = None,
    settings: Mapping[str, object] | None = None,
    steps: float | None = None,
    seed: int | None = None,
    run_dir: Place | None = None,
    jobs: int | None = None,
    allow_env: str | Sequence[str] | None = None,
    allow_changed_env: bool = False,
    verbose: int = 0,
) -> Group:
    """`rondo train --seeds`: trains with `seeds` seeds from `seed` on, at most `jobs` at once.

    The rest is as for `train`. A `run_dir` that holds a group resumes it, and needs no `seeds`.
    """
    if seeds is None and (run_dir is None or not Path(run_dir, "group.json").exists()):
        raise InputError("seeds is needed, as in seeds=5, unless run_dir holds a group")
    options = {
        "seeds": seeds,
        "run_dir": run_dir,
        "jobs": jobs,
        "allow_env": allow_env,
        "allow_changed_env": allow_changed_env,
    }
    with training_words(preset, env, settings, steps, seed, options) as (words, source):
        return Group(run_long(["train", *words], run_dir, verbose), source)


def estimate_columns(name: str, estimate: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: estimate["value"],
        f"{name}_low": estimate["low"],
        f"{name}_high": estimate["high"],
    }


class Comparison:
    """It prints as the command does, and `json` is what `--json` gives. Columns that end in `_low`
    and `_high` hold a 95% interval."""

    def __init__(self, text: str, result: dict[str, Any]) -> None:
        self._text, self.json = text, result

    def __repr__(self) -> str:
        return self._text.rstrip()

    @property
    def groups(self) -> Table:
        """For each group, its mean and IQM, and the settings in which the groups differ."""
        return make_table(
            {"group": group["name"], "seeds": len(group["runs"])}
            | {key: group[key] for key in ("diverged", "steps", "seconds")}
            | estimate_columns("mean", group["mean"])
            | estimate_columns("iqm", group["iqm"])
            for group in self.json["groups"]
        ) | {key: setting_column(texts) for key, texts in self.json["differences"].items()}

    @property
    def scores(self) -> Table:
        """For each seed."""
        groups = self.json["groups"]
        return make_table({"group": each["name"]} | run for each in groups for run in each["runs"])

    @property
    def pairs(self) -> Table:
        """For each pair of groups, the probability that a seed of the first beats the second's."""
        rows = [
            {side: self.json["groups"][pair[side]]["name"] for side in ("first", "second")}
            | estimate_columns("probability", pair["probability"])
            | {key: pair[key] for key in ("p_value", "outcome")}
            for pair in self.json["pairs"]
        ]
        return make_table(rows, ["first", "second", "probability"])

    def curves(self, against: str = "steps") -> Table:
        """Each group's mean against "steps" or "seconds"."""
        if against not in ("steps", "seconds"):
            raise InputError(f'against must be "steps" or "seconds", and is {against!r}')
        rows = [
            {"group": group["name"], against: point["x"]} | estimate_columns("mean", point)
            for group in self.json["groups"]
            for point in group["curves"][against]
        ]
        return make_table(rows, ["group", against, "mean"])


def compare(
    *groups: Place | Iterable[Place],
    metric: str | None = None,
    score: str | None = None,
    minimize: bool = False,
    output: Place | Sequence[Place] | None = None,
) -> Comparison:
    """`rondo compare`, on groups, runs or their paths, or lists of those."""
    paths = [
        path
        for each in groups
        for path in ([each] if isinstance(each, str | os.PathLike) else each)
    ]
    words = option_words({"metric": metric, "score": score, "minimize": minimize, "output": output})
    with tempfile.TemporaryDirectory(prefix="rondo-") as folder:
        file = Path(folder, "comparison.json")
        text = native.rondo("compare", f"--output={file}", *words, "--", *paths)
        return Comparison(text, json.loads(file.read_bytes()))


def setting_column(texts: Sequence[str | None]) -> Any:
    """Numbers, if all that are there are numbers."""
    with suppress(ValueError, OverflowError):
        return np.array([int(text or "") for text in texts], dtype=np.int64)
    with suppress(ValueError):
        return np.array([np.nan if text is None else float(text) for text in texts])
    return np.array(texts, dtype=object)


class Sweep(Results):
    """A sweep's directory. `trials` can be read while it is still going."""

    def __init__(self, path: Place) -> None:
        super().__init__(path, "sweep")

    @property
    def trials(self) -> Table:
        """For each trial, its state, its score, and a column for each tuned setting."""
        rows = read_lines(self.path / "trials.jsonl")
        names = ["trial", "state", "score"]
        keys = rows[0]["settings"] if rows else []
        return make_table(({name: row[name] for name in names} for row in rows), names) | {
            key: setting_column([row["settings"][key] for row in rows]) for key in keys
        }

    @property
    def result(self) -> dict[str, Any]:
        """What `rondo sweep --json` gives: the winner, and its scores on fresh seeds."""
        file = self.path / "result.json"
        if not file.exists():
            raise InputError(f"the sweep in {self.path} has not finished")
        return json.loads(file.read_bytes())

    @property
    def best(self) -> dict[str, str]:
        """The winner's tuned settings, for `settings=`."""
        return self.result["settings"]


def range_words(ranges: Mapping[str, object]) -> list[str]:
    texts = {}
    for key, values in ranges.items():
        if isinstance(values, list | range | np.ndarray):
            values = ",".join(f"[{value_text(key, value)}]" for value in values)
        if not isinstance(values, str):  # a tuple could mean a range or two choices
            raise InputError(
                f'{key} takes a list of choices, or a range as text such as "0.1:0.4" or '
                f'"log:1e-5:1e-2", and not {values!r}'
            )
        texts[key] = values
    return setting_words(texts)


def sweep(
    preset: Place | None = None,
    env: Any = None,
    *,
    tune: Mapping[str, object] | None = None,
    trials: int | None = None,
    across: Mapping[str, object] | None = None,
    settings: Mapping[str, object] | None = None,
    steps: float | None = None,
    seed: int | None = None,
    run_dir: Place | None = None,
    verbose: int = 0,
    **options: object,
) -> Sweep:
    """`rondo sweep`. `tune` gives each setting a list of choices, or a range as `--tune` takes it:
    `{"algo.lr": "log:1e-5:1e-2", "net.hidden": [[64, 64], [256]]}`.

    `options` are the command's others, as `jobs=4` or `grid=True`, and the rest is as for `train`.
    """
    options |= {
        "tune": range_words(tune or {}),
        "across": range_words(across or {}),
        "trials": trials,
        "run_dir": run_dir,
    }
    with training_words(preset, env, settings, steps, seed, options) as (words, _):
        return Sweep(run_long(["sweep", *words], run_dir, verbose))


class WalkForward(Results):
    """A finished walk-forward. `result` is what `--json` gives, and `folds` its table by fold."""

    def __init__(self, path: Place) -> None:
        super().__init__(path, "walk-forward")
        if not (self.path / "result.json").exists():
            raise InputError(f"the walk-forward in {self.path} has not finished")
        self.result: dict[str, Any] = json.loads((self.path / "result.json").read_bytes())
        self.folds = make_table(self.result["folds"])


def walk_forward(
    preset: Place = "trading",
    *,
    settings: Mapping[str, object] | None = None,
    steps: float | None = None,
    seed: int | None = None,
    run_dir: Place | None = None,
    verbose: int = 0,
    **options: object,
) -> WalkForward:
    """`rondo walk-forward`. `options` are the command's, as `test="2months"` or `seeds=3`."""
    options |= {"run_dir": run_dir, "python": None}  # its environment is built in
    with training_words(preset, None, settings, steps, seed, options) as (words, _):
        return WalkForward(run_long(["walk-forward", *words], run_dir, verbose))
