"""Checks that both of TensorBoard's loaders show what a run's .jsonl files hold.

Usage: tensorboard_curves.py RUN [FILE]. With FILE, it loads the run, says so, and checks once
FILE exists, as a TensorBoard would that stays up through a resume.
"""

import json
import math
import os
import sys
import time
from pathlib import Path

from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
from tensorboard.context import RequestContext
from tensorboard.data import server_ingester
from tensorboard.util.grpc_util import ChannelCredsType

ALL = 10**6
PATIENCE_SECONDS = 40
JSONL_FILES = {"train": "metrics.jsonl", "eval": "evaluations.jsonl"}
FOLDERS = {"train": ".", "eval": "eval"}


def jsonl_curves(run):
    curves = {}
    for group, name in JSONL_FILES.items():
        for line in (run / name).read_text().splitlines():
            metrics = json.loads(line)
            step = metrics.pop("steps")
            for key, value in metrics.items():
                if value is not None:
                    curves.setdefault(f"{group}/{key}", []).append((step, value))
    return curves


def curves_of(provider):
    runs = provider.read_scalars(
        RequestContext(), experiment_id="", plugin_name="scalars", downsample=ALL
    )
    return {
        tag: [(point.step, point.value) for point in points]
        for folder, tags in runs.items()
        for tag, points in tags.items()
        if folder == FOLDERS[tag.split("/")[0]]
    }


def python_loader(run):
    files = plugin_event_multiplexer.EventMultiplexer(tensor_size_guidance={"scalars": ALL})
    provider = data_provider.MultiplexerDataProvider(files, str(run))

    def load():
        files.AddRunsFromDirectory(str(run)).Reload()
        return curves_of(provider)

    return load


def rust_loader(run):
    server = server_ingester.SubprocessServerDataIngester(
        server_ingester.get_server_binary(),
        str(run),
        reload_interval=1,
        channel_creds_type=ChannelCredsType.LOCAL,
        samples_per_plugin={"scalars": ALL},
    )
    server.start()
    return lambda: curves_of(server.data_provider)


def difference(got, want):
    if got.keys() != want.keys():
        return f"the tags differ: {sorted(got.keys() ^ want.keys())}"
    for tag, points in want.items():
        steps = [step for step, _ in got[tag]]
        if steps != [step for step, _ in points] or steps != sorted(set(steps)):
            return f"{tag} has the steps {steps}"
        for (step, value), (_, wanted) in zip(got[tag], points, strict=True):
            if not math.isclose(value, wanted, rel_tol=1e-6, abs_tol=1e-30):
                return f"{tag} is {value} at step {step}, not {wanted}"
    return None


def await_no_complaint(complain):
    end = time.monotonic() + PATIENCE_SECONDS
    while complaint := complain():
        if time.monotonic() > end:
            sys.exit(complaint)
        time.sleep(0.05)


def main():
    os.environ["no_grpc_proxy"] = "localhost"  # noqa: SIM112
    run = Path(sys.argv[1])
    loaders = {"Python": python_loader(run), "Rust": rust_loader(run)}
    if len(sys.argv) > 2:
        # A kill may have come between the last line and its record.
        lines = len(jsonl_curves(run)["train/seconds"]) - 1
        for load in loaders.values():
            await_no_complaint(
                lambda load=load: len(load().get("train/seconds", [])) < lines and "too few steps"
            )
        print("loaded", flush=True)
        await_no_complaint(lambda: not Path(sys.argv[2]).exists() and "the run never resumed")
    want = jsonl_curves(run)
    for name, load in loaders.items():
        await_no_complaint(lambda load=load: difference(load(), want))
        print(f"{name} agrees on {' '.join(want)}", flush=True)


if __name__ == "__main__":
    main()
