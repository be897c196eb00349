"""Usage, as root: sh tests/deploy/run.sh rehearse FOLDER

Does without a container engine what one would do with the Dockerfile's CPU stages and compose.yaml.
Each stage is a debootstrap root in FOLDER, and one that is already there is used again. The
services run in those roots, as the images' user, in a network namespace of their own.
It takes minutes, so CI does not run it. It needs debootstrap and iproute2.
"""

import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from recipes import REPOSITORY, command_of, context_paths, read_compose, read_stages, require

STAGES = read_stages(REPOSITORY)
NETWORK = f"rondo-rehearsal-{os.getpid()}"
ADDRESS = "10.77.0.1"  # not loopback, so that the programs treat each other as remote
CLEAN = ["env", "-i", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]
Process = subprocess.Popen[bytes]


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def inside(root: Path, user: str, folder: str, mounts: dict[str, Path]) -> list[str]:
    """The start of a command that runs in the root. Its mounts end with it."""
    script = []
    for target, source in {"/proc": Path("/proc"), "/dev": Path("/dev"), **mounts}.items():
        point = root / target.lstrip("/")
        (point if source.is_dir() else point.parent).mkdir(parents=True, exist_ok=True)
        if not source.is_dir():
            point.touch()
        script.append(shlex.join(["mount", "--rbind", str(source), str(point)]))
    enter = [*CLEAN, "chroot", f"--userspec={user}", str(root), "env", "-C", folder]
    return ["unshare", "--mount", "sh", "-ec", "; ".join([*script, 'exec "$@"']), "sh", *enter]


def copy(work: Path, words: list[str], root: Path, folder: str) -> None:
    origin = REPOSITORY
    if words[0].startswith("--from="):
        origin = build(work, words.pop(0).removeprefix("--from="))
    source, target = words
    into = root / Path(folder, target).relative_to("/")
    into.mkdir(parents=True, exist_ok=True)
    if source == ".":
        subprocess.run(
            ["cp", "-r", "--parents", *context_paths(origin), into], cwd=origin, check=True
        )
    else:
        run("cp", "-r", f"{origin}/{source}{'.' if source.endswith('/') else ''}", into)


def build(work: Path, name: str) -> Path:
    if name not in STAGES:
        name = "base"
    finished, root = work / name, work / f"{name}.partial"
    if finished.exists():
        return finished
    run("rm", "-rf", "--one-file-system", root)
    if name == "base":
        run("debootstrap", "--variant=minbase", "bookworm", root)
        return root.rename(finished)
    run("cp", "-a", build(work, STAGES[name].base), root)
    folder = "/"
    for verb, rest in STAGES[name].steps:
        print(f"{name}: {verb} {rest}", flush=True)
        if verb == "WORKDIR":
            folder = rest
        elif verb == "COPY":
            copy(work, rest.split(), root, folder)
        else:
            run(*inside(root, "0:0", folder, {}), "sh", "-c", rest)
    return root.rename(finished)


class Stack:
    def __init__(self, work: Path) -> None:
        self.work = work
        self.state = work / "state"
        self.config = read_compose(REPOSITORY, "compose.yaml")
        self.started: list[Process] = []
        run("rm", "-rf", self.state)
        self.state.mkdir()
        # Like a new volume, this takes its owner from the image.
        run("cp", "-a", build(work, "learner") / "runs", self.state / "runs")
        (self.state / "hosts").write_text(f"127.0.0.1 localhost\n{ADDRESS} learner\n")

    def prefix(self, name: str) -> list[str]:
        service = self.config["services"][name]
        target = service["build"]["target"]
        mounts = {"/etc/hosts": self.state / "hosts"}
        for volume in service.get("volumes", []):
            mounts[volume["target"]] = self.state / volume["source"]  # a bind's is absolute
        for secret in service.get("secrets", []):
            file = Path(self.config["secrets"][secret["source"]]["file"])
            mounts[f"/run/secrets/{secret['source']}"] = self.state / file.relative_to(REPOSITORY)
        root, folder = build(self.work, target), service.get("working_dir", "/")
        return ["ip", "netns", "exec", NETWORK, *inside(root, STAGES[target].user, folder, mounts)]

    def start(self, name: str, *more: str) -> Process:
        service = self.config["services"][name]
        command = command_of(service, STAGES[service["build"]["target"]])
        self.started.append(subprocess.Popen([*self.prefix(name), *command, *more]))
        return self.started[-1]

    def is_healthy(self) -> bool:
        probe = self.config["services"]["learner"]["healthcheck"]["test"][1:]
        return subprocess.call([*self.prefix("learner"), *probe]) == 0


def await_that(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        require(time.monotonic() < deadline, f"waited in vain until {what}")
        time.sleep(0.05)
    print(f"ok: {what}", flush=True)


def expect_exit(what: str, process: Process, status: int) -> None:
    require(process.wait(300) == status, f"{what} exited {process.returncode}, not {status}")
    print(f"ok: {what} exited {status}", flush=True)


def rehearse(stack: Stack) -> None:
    folder = stack.state / "runs/snake"
    metrics, longer = folder / "metrics.jsonl", "run.steps=600000"
    run("sh", REPOSITORY / "deploy/keys.sh", stack.state / "keys", *stack.prefix("rondo"), "sh")
    require(not stack.is_healthy(), "healthy without a learner")
    expect_exit("a learner with a bad setting", stack.start("learner", "run.sed=1"), 2)

    learner = stack.start("learner", longer)
    await_that("the learner is healthy", stack.is_healthy)
    actors = [stack.start("actor") for _ in range(2)]
    await_that("it trains", lambda: metrics.exists() and metrics.stat().st_size > 0)
    learner.terminate()
    expect_exit("the stopped learner", learner, 1)

    expect_exit("the resumed learner", stack.start("learner", longer), 0)
    for actor in actors:
        expect_exit("an actor", actor, 0)
    require(json.loads((folder / "summary.json").read_text())["finished"], "not finished")
    require(metrics.stat().st_uid != 0, "the learner ran as root")
    expect_exit("rondo eval", stack.start("rondo", "eval", "/runs/snake"), 0)


def main(work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    build(work, "compose-actor")
    stack = Stack(work)
    run("ip", "netns", "add", NETWORK)
    try:
        run("ip", "-n", NETWORK, "link", "set", "lo", "up")
        run("ip", "-n", NETWORK, "address", "add", ADDRESS, "dev", "lo")
        rehearse(stack)
    finally:
        for process in stack.started:
            process.kill()
        run("ip", "netns", "delete", NETWORK)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
