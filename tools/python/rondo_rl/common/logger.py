"""A logger of named numbers, for `model.set_logger` and for a callback's `self.logger`."""

import csv
import json
import os
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Protocol

from rondo_rl.errors import InputError

DEBUG, INFO, WARN, ERROR, DISABLED = 10, 20, 30, 40, 50

# The keys of metrics.jsonl that Stable-Baselines3 has under another name than train/KEY.
METRIC_NAMES = {
    "steps": "time/total_timesteps",
    "episodes": "time/episodes",
    "seconds": "time/time_elapsed",
    "steps_per_second": "time/fps",
    "return_mean": "rollout/ep_rew_mean",
    "length_mean": "rollout/ep_len_mean",
    "updates": "train/n_updates",
    "lr": "train/learning_rate",
}

Values = Mapping[str, float | str]


class KVWriter(Protocol):
    def write(self, key_values: Values, key_excluded: Mapping[str, Any], step: int = 0) -> None: ...

    def close(self) -> None: ...


class Output:
    """Writes the values that are not excluded from its format."""

    def __init__(self, name: str, path: Path | None) -> None:
        self.name, self.path = name, path

    def write(self, key_values: Values, key_excluded: Mapping[str, Any], step: int = 0) -> None:
        kept = {k: v for k, v in key_values.items() if self.name not in key_excluded[k]}
        if kept:
            self.add(kept, step)

    def add(self, values: Values, step: int) -> None:
        raise NotImplementedError

    def append(self, line: str) -> None:
        if self.path is None:
            print(line, file=sys.stdout, flush=True)
        else:
            with self.path.open("a", encoding="utf-8") as file:
                print(line, file=file)

    def close(self) -> None:
        pass


class TextOutput(Output):
    def add(self, values: Values, step: int) -> None:
        width = max(map(len, values))
        for key, value in sorted(values.items()):
            self.append(f"{key:{width}}  {value:{'.4g' if isinstance(value, float) else ''}}")
        self.append("")


class JsonOutput(Output):
    def add(self, values: Values, step: int) -> None:
        self.append(json.dumps(values))


class CsvOutput(Output):
    """Adds to the rows that the file has. A new column makes it write them all again."""

    def __init__(self, name: str, path: Path) -> None:
        self.name, self.file = name, path
        self.columns: list[str] = []

    def add(self, values: Values, step: int) -> None:
        if not values.keys() <= set(self.columns):
            self.widen(list(values))
        with self.file.open("a", newline="", encoding="utf-8") as file:
            csv.DictWriter(file, self.columns).writerow(values)

    def widen(self, keys: list[str]) -> None:
        self.file.touch()
        wider = self.file.with_suffix(".partial")
        with (
            self.file.open(newline="", encoding="utf-8") as old,
            wider.open("w", newline="", encoding="utf-8") as new,
        ):
            rows = csv.DictReader(old)
            self.columns = list(dict.fromkeys([*(rows.fieldnames or []), *keys]))
            writer = csv.DictWriter(new, self.columns)
            writer.writeheader()
            writer.writerows(rows)
        wider.replace(self.file)


class TensorBoardOutput(Output):
    def __init__(self, name: str, path: Path) -> None:
        from tensorboard.summary.writer.event_file_writer import EventFileWriter

        super().__init__(name, path)
        self.writer = EventFileWriter(str(path))

    def add(self, values: Values, step: int) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.plugins.text.summary_v2 import text_pb

        event = Event(wall_time=time.time(), step=step)
        for key, value in values.items():
            if isinstance(value, str):
                event.summary.MergeFrom(text_pb(key, value))
            else:
                event.summary.value.add(tag=key, simple_value=value)
        self.writer.add_event(event)
        self.writer.flush()

    def close(self) -> None:
        self.writer.close()


def make_output_format(name: str, log_dir: str | os.PathLike[str]) -> KVWriter:
    folder = Path(log_dir)
    folder.mkdir(parents=True, exist_ok=True)
    match name:
        case "stdout":
            return TextOutput(name, None)
        case "log":
            return TextOutput(name, folder / "log.txt")
        case "json":
            return JsonOutput(name, folder / "progress.json")
        case "csv":
            return CsvOutput(name, folder / "progress.csv")
        case "tensorboard":
            return TensorBoardOutput(name, folder)
    raise InputError(f"no log format {name!r}: there are stdout, log, json, csv and tensorboard")


def plain_value(key: str, value: Any) -> float | str:
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, str):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    raise InputError(f"the logger takes numbers and text, and {key} is a {type(value).__name__}")


class Logger:
    """Collects values with `record`, and writes them as one row with `dump`."""

    def __init__(self, folder: str | None = None, output_formats: Sequence[KVWriter] = ()) -> None:
        self.dir = folder
        self.output_formats = list(output_formats)
        self.level = INFO
        self.name_to_value: dict[str, Any] = {}
        self.name_to_count: dict[str, int] = {}
        self.name_to_excluded: dict[str, tuple[str, ...]] = {}

    def record(self, key: str, value: Any, exclude: str | Sequence[str] | None = None) -> None:
        if value is None:
            return
        self.name_to_value[key] = plain_value(key, value)
        self.name_to_excluded[key] = (exclude,) if isinstance(exclude, str) else (*(exclude or ()),)

    def record_mean(self, key: str, value: Any, exclude: str | Sequence[str] | None = None) -> None:
        if value is None:
            return
        count = self.name_to_count[key] = self.name_to_count.get(key, 0) + 1
        mean = self.name_to_value.get(key, 0.0)
        self.record(key, mean + (value - mean) / count, exclude)

    def record_metrics(self, metrics: Mapping[str, Any]) -> None:
        """Records a line of a run's metrics.jsonl, under Stable-Baselines3's names."""
        for key, value in metrics.items():
            self.record(METRIC_NAMES.get(key, f"train/{key}"), value)

    def dump(self, step: int = 0) -> None:
        if self.level < DISABLED:
            for output in self.output_formats:
                output.write(self.name_to_value, self.name_to_excluded, step)
        self.name_to_value, self.name_to_count, self.name_to_excluded = {}, {}, {}

    def log(self, *words: object, level: int = INFO) -> None:
        for output in self.output_formats:
            if isinstance(output, TextOutput) and level >= self.level:
                output.append(" ".join(map(str, words)))

    def debug(self, *words: object) -> None:
        self.log(*words, level=DEBUG)

    def info(self, *words: object) -> None:
        self.log(*words, level=INFO)

    def warn(self, *words: object) -> None:
        self.log(*words, level=WARN)

    def error(self, *words: object) -> None:
        self.log(*words, level=ERROR)

    def set_level(self, level: int) -> None:
        self.level = level

    def get_dir(self) -> str | None:
        return self.dir

    def close(self) -> None:
        for output in self.output_formats:
            output.close()


class CallbackLogger(Logger):
    """A model's logger until `set_logger`. It writes what callbacks record, beside the run."""

    def record_metrics(self, metrics: Mapping[str, Any]) -> None:
        """The learner reports these itself."""

    def open(self, folder: Path, format_strings: Sequence[str]) -> None:
        self.dir = str(folder)
        self.output_formats = [make_output_format(name, folder) for name in format_strings]

    def finish(self, step: int) -> None:
        self.dump(step)
        self.close()
        self.output_formats = []


def configure(
    folder: str | os.PathLike[str] | None = None, format_strings: Sequence[str] | None = None
) -> Logger:
    """A logger that writes to `folder`, or to a new temporary one. It adds to earlier logs."""
    folder = tempfile.mkdtemp(prefix="rondo-log-") if folder is None else os.fspath(folder)
    names = ("stdout", "log", "csv") if format_strings is None else format_strings
    return Logger(folder, [make_output_format(name, folder) for name in names])


def __getattr__(name: str) -> Any:
    if name in ("HParam", "Image", "Figure", "Video", "TensorBoardOutputFormat"):
        raise ImportError(
            f"rondo_rl has no {name}: its logger takes numbers and text. Write anything else with"
            " a SummaryWriter of your own; a run's config.ini has its hyperparameters"
        )
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
