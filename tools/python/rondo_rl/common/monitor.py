"""Episodes' returns and lengths, in `info["episode"]` and in monitor.csv files."""

import contextlib
import contextvars
import csv
import json
import time
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium

from rondo_rl.errors import InputError

SUFFIX = "monitor.csv"

writes_files = contextvars.ContextVar("writes_files", default=True)


@contextlib.contextmanager
def without_files() -> Iterator[None]:
    """For the copies that Rondo makes. Training's episodes come from the learner."""
    token = writes_files.set(False)
    try:
        yield
    finally:
        writes_files.reset(token)


class LoadMonitorResultsError(InputError):
    """A folder has no monitor's file."""


class ResultsWriter:
    """A comment with the time of the start, a line of names, and a line for each episode."""

    def __init__(
        self,
        filename: str | PathLike[str],
        header: Mapping[str, Any],
        extra_keys: tuple[str, ...] = (),
        override_existing: bool = True,
    ) -> None:
        path = Path(filename).absolute()
        if not path.name.endswith(SUFFIX):
            path = path / SUFFIX if path.is_dir() else path.with_name(f"{path.name}.{SUFFIX}")
        self.path, self.keys = path, ("r", "l", "t", *extra_keys)
        if override_existing or not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"#{json.dumps(dict(header))}\n")
            self.write_row({key: key for key in self.keys})

    def write_row(self, episode: Mapping[str, Any]) -> None:
        with self.path.open("a", newline="") as file:
            csv.DictWriter(file, self.keys).writerow(episode)


class Monitor(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Its file gets training's episodes too. Its lists have those that this object played."""

    EXT = SUFFIX

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        filename: str | PathLike[str] | None = None,
        allow_early_resets: bool = True,
        reset_keywords: tuple[str, ...] = (),
        info_keywords: tuple[str, ...] = (),
        override_existing: bool = True,
    ) -> None:
        super().__init__(env)
        if reset_keywords or not allow_early_resets:
            name = "reset_keywords" if reset_keywords else "allow_early_resets=False"
            raise InputError(f"Monitor: {name} cannot be used, since training resets as it needs")
        self.reset_keywords, self.info_keywords = (), tuple(info_keywords)
        self.t_start = time.time()
        self.results_writer = None
        if filename is not None and writes_files.get():
            header = {"t_start": self.t_start, "env_id": getattr(env.unwrapped.spec, "id", None)}
            self.results_writer = ResultsWriter(
                filename, header, self.info_keywords, override_existing
            )
        self.episodes: list[dict[str, Any]] = []
        self.episode_return, self.episode_length, self.total_steps = 0.0, 0, 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.episode_return, self.episode_length = 0.0, 0
        return self.env.reset(seed=seed, **({} if options is None else {"options": options}))

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.episode_return += float(reward)
        self.episode_length += 1
        self.total_steps += 1
        if terminated or truncated:
            episode = finished_episode(self, self.episode_return, self.episode_length, info)
            self.episodes.append(episode)
            info = info | {"episode": episode}
        return observation, reward, terminated, truncated, info

    def get_total_steps(self) -> int:
        return self.total_steps

    def get_episode_rewards(self) -> list[float]:
        return [episode["r"] for episode in self.episodes]

    def get_episode_lengths(self) -> list[int]:
        return [episode["l"] for episode in self.episodes]

    def get_episode_times(self) -> list[float]:
        return [episode["t"] for episode in self.episodes]


def finished_episode(
    monitor: Any, total: float, length: int, info: Mapping[str, Any]
) -> dict[str, Any]:
    episode = {"r": round(total, 6), "l": length, "t": round(time.time() - monitor.t_start, 6)}
    episode |= {key: info[key] for key in monitor.info_keywords}
    if monitor.results_writer:
        monitor.results_writer.write_row(episode)
    return episode


def get_monitor_files(path: str | PathLike[str]) -> list[str]:
    return sorted(str(file) for file in Path(path).glob(f"*{SUFFIX}"))


def load_results(path: str | PathLike[str]) -> Any:
    """A pandas table of a folder's episodes, in order: return `r`, length `l` and seconds `t`."""
    import pandas

    tables, starts = [], []
    for name in get_monitor_files(path):
        with open(name) as file:
            starts.append(json.loads(file.readline().removeprefix("#"))["t_start"])
            table = pandas.read_csv(file, dtype={"r": float, "l": int, "t": float})
        tables.append(table.assign(t=table["t"] + starts[-1]))
    if not tables:
        raise LoadMonitorResultsError(f"{path} has no file whose name ends in {SUFFIX}")
    table = pandas.concat(tables).sort_values("t", kind="stable").reset_index()
    return table.assign(t=table["t"] - min(starts))
