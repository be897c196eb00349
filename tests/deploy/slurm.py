"""Usage, as root: sh tests/deploy/run.sh slurm BUILD_FOLDER [CASE...]

Runs deploy/slurm.sh, a group of seeds and a sweep under a real Slurm. Each must end on the bits of
a plain local run. It waits for Slurm's timers for minutes, so CI does not run it.
"""

import json
import os
import shutil
import sys
import tempfile
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster import Cluster, Job, await_that
from recipes import REPOSITORY, Fault, Tree, output_of, require

SCRIPT = REPOSITORY / "deploy/slurm.sh"
TRAIN = ["cartpole-ppo", "env.name=../held.so", "env.size=5", "run.steps=20000", "run.shards=4"]
TRAIN += ["algo.epochs=1", "eval.episodes=4"]
RUN = [SCRIPT, "run", *TRAIN, "--allow-env", "../held.so"]
GROUP = " ".join(["rondo", "train", *TRAIN, "--seeds=3", "--run-dir=group"])
SEEDS = ["seed-1", "seed-2", "seed-3"]
SLOW_DISK = "--export=ALL,LD_PRELOAD=../held.so"
TIMED = {"seconds", "learner_busy", "steps_per_second", "updates_per_second", "rss_mb"}

# The manual's plug-in. While there is a file named `hold` it crawls after its first steps, so a run
# lasts as long as a case needs, with the same result. Preloaded, it makes a checkpoint take
# seconds once there is a file named `slow`, as a large one would.
HELD = """
#include <unistd.h>

int fsync(int fd) {
    if (truncate("slow", 1) == 0) sleep(1);
    return fdatasync(fd);
}

static int held_step(void *vector, const uint8_t *chosen, const void *actions,
                     const RondoStep *out, RondoWhy *why) {
    static _Atomic int calls;
    if (calls++ > 500 && access("hold", F_OK) == 0) usleep(200000);
    return catch_step(vector, chosen, actions, out, why);
}

const RondoEnv rondo_env"""


def bits(run: Path) -> tuple[bytes, list[Tree]]:
    policy = (run / "policy.safetensors").read_bytes()
    logs = [run / f"{name}.jsonl" for name in ("metrics", "evaluations", "episodes")]
    rows = [json.loads(line) for log in logs for line in log.read_text().splitlines()]
    tensors = policy[8 + int.from_bytes(policy[:8], "little") :]
    return tensors, [{key: row[key] for key in row.keys() - TIMED} for row in rows]


def require_plain(run: Path) -> None:
    require(bits(run) == bits(Path("plain/run")), f"{run} differs from the local run")


def is_under_way(run: Path) -> bool:
    metrics = run / "metrics.jsonl"
    return metrics.exists() and metrics.stat().st_size > 0


def start_held(folder: Path, *words: str | Path, runs: tuple[str, ...] = ("run",)) -> Job:
    (folder / "hold").touch()
    job = Job(folder, *words)
    await_that("it trains", lambda: all(is_under_way(folder / run) for run in runs))
    return job


def finish(folder: Path, job: Job) -> None:
    (folder / "hold").unlink(missing_ok=True)
    job.await_end("COMPLETED")
    require_plain(folder / "run")


def require_saved(run: Path) -> None:
    summary = run / "summary.json"
    require(summary.exists(), f"{run} was killed before it could save a checkpoint")
    require(not json.loads(summary.read_text())["finished"], f"{run} finished too early")


def processes_in(folder: Path) -> list[str]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink() == folder:
                found.append((process / "comm").read_text().strip())
        except OSError:
            continue  # it has ended
    return [name for name in found if name != "slurmstepd"]


def cancel(folder: Path, job: Job) -> None:
    require("actor" in processes_in(folder), "the job's processes are not to be seen")
    (folder / "slow").touch()
    output_of("scancel", job.id)
    job.await_end("CANCELLED")
    require((folder / "slow").stat().st_size, "the disk was not slow")
    await_that("no process outlives the job", lambda: not processes_in(folder), 10)


def finished(folder: Path, _: Cluster) -> None:
    """Two runs side by side, of which one gets no variables from its submitter."""
    only = f"--export=RONDO_BIN={os.environ['RONDO_BIN']}"
    second = Job(folder, "--nodes=1", SCRIPT, "second", *RUN[2:])
    job = start_held(folder, "--nodes=2", only, *RUN)
    await_that("both actors join", lambda: processes_in(folder).count("actor") == 3)
    require(job["MinMemoryNode"] == "0", "the job has only the site's default memory")
    finish(folder, job)
    second.await_end("COMPLETED")
    require_plain(folder / "second")


def refused(folder: Path, _: Cluster) -> None:
    Job(folder, *RUN, "run.sed=1").await_end("FAILED", 2)
    job = Job(folder, SCRIPT, "run", *TRAIN)
    job.await_end("FAILED", 2)
    require("--allow-env" in job.said(), "the log does not say what to allow")


def python(folder: Path, _: Cluster) -> None:
    (folder / "mine.py").write_text(
        "import gymnasium\nmake = lambda: gymnasium.make('CartPole-v1')\n"
    )
    words = [
        "cartpole-ppo",
        "env.name=gym:mine:make",
        "run.steps=2048",
        "eval.every=100%",
        "eval.episodes=2",
    ]
    words += ["--python", os.environ["PYTHON_VENV"]]
    output_of("rondo", "train", *words, "--run-dir=local", folder=folder)
    Job(folder, SCRIPT, "run", *words, "--allow-env=gym:mine:make").await_end("COMPLETED")
    require(bits(folder / "run") == bits(folder / "local"), "it differs from the local run")


def heterogeneous(folder: Path, _: Cluster) -> None:
    job = start_held(folder, "--gres=gpu:1", ":", "--nodes=2", "--exclusive", "--mem=0", *RUN)
    await_that("each node has an actor", lambda: processes_in(folder).count("actor") == 3)
    finish(folder, job)


def requeued(folder: Path, _: Cluster) -> None:
    job = start_held(folder, "--nodes=2", "--time=2", *RUN)
    await_that("it is requeued", lambda: job["Restarts"] == "1")
    seconds = json.loads((folder / "run/summary.json").read_text())["seconds"]
    require(seconds > 60, f"it trained for only {seconds} of its 120 seconds")
    finish(folder, job)
    require("resuming after" in job.said(), "it began again")


def killed_learner(folder: Path, cluster: Cluster) -> None:
    job = start_held(folder, "--nodes=2", *RUN, "run.checkpoint_seconds=1")
    await_that("it has a checkpoint", lambda: any(folder.glob("run/checkpoint/state-*[0-9]")))
    cluster.kill_node(job["BatchHost"])
    await_that("it is requeued", lambda: job["Restarts"] == "1")
    finish(folder, job)
    require("resuming after" in job.said(), "it began again")


def killed_actors(folder: Path, cluster: Cluster) -> None:
    job = start_held(folder, "--nodes=2", *RUN)
    cluster.kill_node(output_of("scontrol", "show", "hostnames", job["NodeList"]).split()[1])
    await_that("it is requeued", lambda: job["Restarts"] == "1")
    finish(folder, job)
    require("resuming after" in job.said(), "it began again")


def cancelled(folder: Path, _: Cluster) -> None:
    cancel(folder, start_held(folder, "--nodes=2", SLOW_DISK, *RUN))
    require_saved(folder / "run")
    finish(folder, Job(folder, "--nodes=1", *RUN))


def start_group(folder: Path, script: str) -> Job:
    words = ["--ntasks=3", "--mem=2000", SLOW_DISK, f"--wrap={script}"]
    job = start_held(folder, *words, runs=tuple(f"group/{run}" for run in SEEDS))
    require(steps_of(job) == 3, "the seeds are not steps of the job")
    return job


def steps_of(job: Job) -> int:
    return output_of("squeue", "--steps", "--noheader", f"--job={job.id}", "--format=%j").count(
        "rondo"
    )


def finish_group(folder: Path, *options: str) -> None:
    (folder / "hold").unlink()
    Job(folder, *options, f"--wrap={GROUP}").await_end("COMPLETED")
    for run in SEEDS:
        require(bits(folder / "group" / run) == bits(Path("plain/group", run)), f"{run} differs")


def seeds_cancelled(folder: Path, _: Cluster) -> None:
    cancel(folder, start_group(folder, GROUP))
    for run in SEEDS:
        require_saved(folder / "group" / run)
    finish_group(folder, "--ntasks=2", "--gres=gpu:1")


def seeds_interrupted(folder: Path, _: Cluster) -> None:
    job = start_group(folder, f"exec {GROUP}")
    (folder / "slow").touch()
    output_of("scancel", "--batch", "--signal=INT", job.id)
    job.await_end("FAILED", 1)
    for run in SEEDS:
        require_saved(folder / "group" / run)
    finish_group(folder, "--ntasks=3", "--mem-per-cpu=200")


def seeds_killed(folder: Path, _: Cluster) -> None:
    """The command is killed, and its allocation lives on."""
    wait = "until [ -e {} ]; do sleep 1; done"
    job = start_group(folder, f"{GROUP} & {wait.format('kill')}; kill -9 $!; {wait.format('end')}")
    (folder / "kill").touch()
    await_that(
        "its steps end", lambda: not steps_of(job) and "learner" not in processes_in(folder), 40
    )
    (folder / "end").touch()
    job.await_end("COMPLETED")
    finish_group(folder, "--nodes=2")


def sweep(folder: Path, _: Cluster) -> None:
    search = [
        "rondo",
        "sweep",
        "cartpole-ppo",
        "run.steps=16384",
        "algo.epochs=2",
        "eval.episodes=4",
    ]
    search += ["--tune=algo.lr=log:1e-5:1e-2", "--trials=10", "--lag=3", "--seeds=2"]
    output_of(*search, "--run-dir=local", folder=folder)
    Job(folder, "--ntasks=3", f"--wrap={' '.join(search)} --run-dir=spread").await_end("COMPLETED")
    for name in ("trials.jsonl", "result.json", "best.ini"):
        ours, theirs = ((folder / side / name).read_text() for side in ("spread", "local"))
        require(ours == theirs, f"{name} differs from the local sweep's")


Case = Callable[[Path, Cluster], None]
CASES: list[Case] = [requeued, killed_learner, killed_actors, finished, refused, python]
CASES += [heterogeneous, cancelled, seeds_cancelled, seeds_interrupted, seeds_killed, sweep]


def passes(case: Case, cluster: Cluster) -> bool:
    folder = Path(case.__name__).resolve()
    folder.mkdir()
    try:
        case(folder, cluster)
        await_that("no process is left", lambda: not processes_in(folder), 30)
    except (Fault, OSError):
        print(f"FAILED: {case.__name__}\n{traceback.format_exc(-2)}", flush=True)
        return False
    print(f"ok: {case.__name__}\n", end="", flush=True)  # one write, as threads share the output
    return True


def main(build: Path, names: list[str]) -> None:
    cases = [case for case in CASES if case.__name__ in names or not names]
    require(len(cases) >= len(names), "there is no such case")
    work = Path(tempfile.mkdtemp(prefix="rondo-slurm-"))
    print(f"The logs are in {work} until all cases have passed.", flush=True)
    work.chmod(0o755)  # munged wants its socket within everyone's reach
    os.chdir(work)
    os.environ["RONDO_BIN"] = str(build / "bin")
    os.environ["PATH"] = f"{build}/bin:{os.environ['PATH']}"
    os.environ["XDG_STATE_HOME"] = str(work / "trust")
    source = (REPOSITORY / "docs/examples/catch.c").read_text()
    source = source.replace("= catch_step", "= held_step").replace("const RondoEnv rondo_env", HELD)
    Path("held.c").write_text(source)
    output_of("cc", "-O2", "-shared", "-fPIC", f"-I{build}/include", "-o", "held.so", "held.c")
    Path("plain").mkdir()
    output_of("rondo", "train", *TRAIN, "--run-dir=run", folder=Path("plain"))
    output_of(*GROUP.split(), folder=Path("plain"))

    cluster = Cluster(work / "cluster", nodes=16)
    with ThreadPoolExecutor(len(cases)) as pool:
        require(all(list(pool.map(lambda case: passes(case, cluster), cases))), "a case failed")
    shutil.rmtree(work, ignore_errors=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if os.getpid() != 1:
        # The daemons can reach nothing else, and they end with this process.
        apart = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
        os.execvp("unshare", [*apart, sys.executable, "-B", *sys.argv])
    try:
        main(Path(sys.argv[1]).resolve(), sys.argv[2:])
    except Fault as found:
        sys.exit(str(found))
