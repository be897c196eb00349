"""Times updates in whatever PyTorch is installed, with each of its options, within a total time.

Prints one JSON object a line, as they come: first {"torch", "device"}, and then for each option
of each update either {"update", "options", "seconds"} or {"update", "options", "error"}.
"""

import argparse
import contextlib
import itertools
import json
import os
import runpy
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

PROGRAMS = {
    "nature-dqn": "torch_nature.py",
    "drq-original": "torch_drq.py",
    "uav-dqn": "torch_uav.py",
    "wide-sac": "torch_sac.py",
    "atari-ppo": "torch_ppo.py",
}
# A trial that compiles nothing gets its update's share of the time, or this if it is more.
LEAST_LIMIT_SECONDS = 30


class TrialError(Exception):
    """Why a trial has no result."""


class Trial(NamedTuple):
    update: str
    precision: str
    graphs: bool
    compile: bool
    one_pass: bool

    @property
    def options(self) -> str:
        names = (
            "CUDA graphs" if self.graphs else "",
            "torch.compile" if self.compile else "",
            "" if self.graphs or self.compile else "eager",
            "one pass" if self.one_pass else "",
            self.precision,
        )
        return ", ".join(filter(None, names))


def trials(updates: list[str], on_gpu: bool) -> list[Trial]:
    """In the order to try them. On a GPU, a trial without graphs matters only if those fail."""
    return [
        Trial(update, precision, graphs, compiled, one_pass)
        for graphs, compiled, one_pass, precision, update in itertools.product(
            (True, False) if on_gpu else (False,),
            (False, True),
            (False, True),
            ("bf16", "TF32" if on_gpu else "fp32"),
            updates,
        )
        if update == "uav-dqn" or not one_pass
    ]


def describe(name: str) -> None:
    try:
        import torch

        device = torch.device(name)
        torch.zeros(1, device=device).item()
        title = torch.cuda.get_device_name(device) if device.type == "cuda" else name
    except Exception as error:
        sys.exit(f"no PyTorch on {name}: {' '.join(str(error).split())}")
    print(json.dumps({"torch": torch.__version__, "device": title}))


def end_with_parent() -> None:
    """The parent holds the other end of standard input, so this works even if it is killed."""
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def child(program: str, argument: str) -> None:
    threading.Thread(target=end_with_parent, daemon=True).start()
    if program == "describe":
        describe(argument)
    else:
        sys.argv = [program, argument]
        runpy.run_path(str(Path(__file__).with_name(program)), run_name="__main__")


def call(program: str, argument: str, seconds: float) -> dict[str, Any]:
    """Runs `child` in a process group of its own, which takes in the compilers that it starts."""
    command = [sys.executable, "-B", __file__, "--child", program, argument]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            bufsize=0,
            start_new_session=True,
        ) as process,
    ):
        assert process.stdout
        end = time.monotonic() + seconds
        try:
            # The result ends the trial: PyTorch takes a second or more to exit.
            while select.select([process.stdout], [], [], max(0, end - time.monotonic()))[0]:
                line = process.stdout.readline()
                if line.startswith((b'{"seconds"', b'{"torch"')):
                    return json.loads(line)
                if not line:
                    break
            else:
                raise TrialError(f"stopped after {seconds:.0f} s")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        status = process.wait()
        log.seek(0)
        said = log.read().strip().splitlines()
    if status < 0 and status != -signal.SIGKILL:
        raise TrialError(f"ended by signal {-status}")
    raise TrialError(said[-1][:300] if said else "ended without a result")


def emit(record: dict[str, Any]) -> None:
    print(json.dumps(record), flush=True)


def try_all(arguments: argparse.Namespace, end: float) -> None:
    updates = list(dict.fromkeys(arguments.updates))
    pending = trials(updates, arguments.device.startswith("cuda"))
    share = max(LEAST_LIMIT_SECONDS, arguments.seconds / len(updates))
    timed: set[str] = set()
    while pending:
        # Every update gets a result before any gets a second.
        trial = min(pending, key=lambda each: each.compile or each.update in timed)
        pending.remove(trial)
        record: dict[str, Any] = {"update": trial.update, "options": trial.options}
        job = trial._asdict() | {"run.device": arguments.device, "small": arguments.small}
        left = end - time.monotonic()
        try:
            if left < 1:
                raise TrialError("not tried, for lack of time")
            limit = left if trial.compile else min(left, share)
            record["seconds"] = call(PROGRAMS[trial.update], json.dumps(job), limit)["seconds"]
            timed.add(trial.update)
        except TrialError as error:
            record["error"] = str(error)
        emit(record)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("updates", nargs="+", choices=PROGRAMS)
    parser.add_argument("--device", default="cuda:0", help="cpu or cuda:N")
    parser.add_argument("--seconds", type=float, default=150, help="for all trials together")
    parser.add_argument("--small", action="store_true", help="tiny batches, for tests")
    arguments = parser.parse_args()
    if not 0 < arguments.seconds <= 86_400:
        parser.error("--seconds must be above 0 and at most 86400")
    for ending in signal.SIGTERM, signal.SIGINT:
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    end = time.monotonic() + arguments.seconds
    try:
        emit(call("describe", arguments.device, arguments.seconds))
    except TrialError as error:
        sys.exit(f"torch_fastest: {error}")
    try_all(arguments, end)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        child(*sys.argv[2:])
    else:
        main()
