"""The other side of a row: how each peer is set up and started, and the choices that it has."""

import hashlib
import json
import math
import os
import runpy
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path

from . import install, machine
from .install import Venv
from .process import Command, RaceError, call, say
from .work import Row, Run, Settings, check_work, needs_mujoco

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = ROOT / "tools/bench/peers"
UPDATE_PROGRAMS: dict[str, str] = runpy.run_path(str(PROGRAMS / "torch_fastest.py"))["PROGRAMS"]

# Each option with its values, the likeliest to be fastest first.
Choices = dict[str, list[object]]


def run_program(command: Command, variables: dict[str, str] | None = None) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        output = call(command, variables, Path(scratch))
    lines = [line for line in output.splitlines() if line.startswith('{"seconds"')]
    if not lines:
        raise RaceError("the peer printed no result")
    return Run(**json.loads(lines[-1]))


class Peer(ABC):
    requirements: tuple[str, ...]
    venv_name = "venv"

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.venv = Venv(directory / self.venv_name)

    def install(self) -> None:
        self.venv.install(self.requirements)

    @abstractmethod
    def start(self, job: Settings) -> Run: ...

    def choices(self, row: Row) -> Choices:
        return {"threads": [*sorted({1, machine.CORES})]}

    def run(self, row: Row, seed: int, options: Settings) -> Run:
        job = row.job(seed) | options
        if row.update:
            return self.start(job | {"update": row.update})
        if row.goal:
            return self.start(job | {"goal": row.goal[1]})
        job["run.steps"] = row.peer_steps or job["run.steps"]
        run = self.start(job)
        check_work(job, run, str(row.peer), row.seeds)
        return run


class RLtools(Peer):
    """Always on the CPU. The flags are those that its own package compiles with."""

    venv_name = "rltools"
    requirements = install.RLTOOLS
    FLAGS = "-std=c++17", "-O3", "-march=native", "-ffast-math", "-DNDEBUG"

    def install(self) -> None:
        self.venv.install(self.requirements, "--no-deps")

    def choices(self, row: Row) -> Choices:
        return {"blas": ["OpenBLAS", "MKL"], **super().choices(row)}

    def blas_flags(self, blas: str) -> list[str]:
        if blas == "OpenBLAS":
            return call(["pkg-config", "--cflags", "--libs", "openblas"]).split()
        self.venv.install(install.MKL)
        library = next(self.venv.root.glob("lib/libmkl_rt.so*"))
        return ["-isystem", str(self.venv.root / "include"), str(library)]

    def compile(self, job: Settings) -> Path:
        source = PROGRAMS / f"rltools_{job['algo.name']}.cpp"
        at_run_time = "threads", "blas", "run.seed", "run.device"
        constants = {key: value for key, value in job.items() if key not in at_run_time}
        command = [
            *("g++", *self.FLAGS, f"-I{ROOT}", str(source)),
            *("-isystem", str(self.venv.packages / "rltools/external/rl_tools/include")),
            *(f"-D{key.upper().replace('.', '_')}={value}" for key, value in constants.items()),
            *(f"-DRL_TOOLS_BACKEND_ENABLE_{job['blas'].upper()}", *self.blas_flags(job["blas"])),
        ]
        texts = source.read_text(), (PROGRAMS / "rltools.h").read_text()
        flags = [word for word in command if word not in (f"-I{ROOT}", str(source))]
        recipe = repr((texts, flags, self.requirements, machine.processor("flags")))
        program = (
            self.venv.root / f"{source.stem}-{hashlib.sha256(recipe.encode()).hexdigest():.12}"
        )
        if not program.exists():
            say(f"compiling {source.name} with {job['blas']}")
            call([*command, "-o", program.with_suffix(".new")])
            program.with_suffix(".new").rename(program)
        return program

    def start(self, job: Settings) -> Run:
        variables = {
            "OPENBLAS_NUM_THREADS": str(job["threads"]),
            "MKL_NUM_THREADS": str(job["threads"]),
            "LD_LIBRARY_PATH": str(self.venv.root / "lib"),
        }
        # On a processor newer than itself, OpenBLAS would fall back on slow kernels.
        if "avx512bw" in machine.processor("flags").split():
            variables["OPENBLAS_CORETYPE"] = "SkylakeX"
        return run_program([self.compile(job), str(job["run.seed"])], variables)


class PythonPeer(Peer):
    def python(self, program: str, job: Settings, **variables: str) -> Run:
        variables["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's would only spin beside PyTorch's
        variables["PYTHONDONTWRITEBYTECODE"] = "1"
        variables["TORCHINDUCTOR_CACHE_DIR"] = str(self.directory / "inductor")
        command: Command = self.venv.python, PROGRAMS / program, json.dumps(job)
        return run_program([*self.launcher(job), *command], variables)

    def launcher(self, job: Settings) -> list[str]:
        return []


def vector_choices(row: Row) -> Choices:
    # The others need the final observation at a time limit, or learn worse without it.
    if row.settings["algo.name"] != "ppo" or row.goal or needs_mujoco(row.settings):
        return {}
    return {"vector": ["numpy", "plain"]}


class StableBaselines(PythonPeer):
    requirements: tuple[str, ...] = install.SB3

    def start(self, job: Settings) -> Run:
        if not needs_mujoco(job):
            return self.python("sb3.py", job)
        # Its own Gymnasium has no v5 tasks, and a third PyTorch would take gigabytes.
        packages = install.mujoco_venv(self.directory).packages
        return self.python("sb3.py", job, PYTHONPATH=str(packages))

    def choices(self, row: Row) -> Choices:
        return vector_choices(row) | super().choices(row)


class SB3Contrib(StableBaselines):
    requirements = install.SB3_CONTRIB


class PufferLib(PythonPeer):
    venv_name = "venv-jit"
    requirements = *install.JIT_TORCH, install.PUFFER

    def install(self) -> None:
        install.install_puffer(self.venv)

    def start(self, job: Settings) -> Run:
        return self.python("puffer_ppo.py", job, **install.puffer_variables())

    def choices(self, row: Row) -> Choices:
        return {**super().choices(row), "compile": [False, True]}


class SampleFactory(PythonPeer):
    venv_name = "venv-jit"
    requirements = *install.JIT_TORCH, install.FACTORY

    def install(self) -> None:
        self.venv.install(install.FACTORY_NEEDS)
        self.venv.install([install.FACTORY], "--no-deps")

    def start(self, job: Settings) -> Run:
        return self.python("factory_ppo.py", job)

    def choices(self, row: Row) -> Choices:
        return {**super().choices(row), "mode": ["serial", "async"]}


class JaxPeer(PythonPeer):
    program: str
    FAST_MATH = "--xla_cpu_enable_fast_math=true --xla_cpu_prefer_vector_width=512"

    def launcher(self, job: Settings) -> list[str]:
        """XLA starts a thread for each core that it may use."""
        cores = sorted(os.sched_getaffinity(0))[: job["threads"]]
        return ["taskset", "--cpu-list", ",".join(map(str, cores))]

    def start(self, job: Settings) -> Run:
        return self.python(
            self.program,
            job,
            JAX_PLATFORMS="cpu",
            JAX_NUM_CPU_DEVICES=str(job.get("devices", 1)),
            XLA_FLAGS=self.FAST_MATH if job["fast_math"] else "",
        )

    def choices(self, row: Row) -> Choices:
        return {**super().choices(row), "fast_math": [False, True]}


class SBX(JaxPeer):
    venv_name, program = "venv-sbx", "jax_sbx.py"
    requirements = install.SBX

    def choices(self, row: Row) -> Choices:
        return vector_choices(row) | super().choices(row)


class Rejax(JaxPeer):
    venv_name, program = "venv-rejax", "jax_rejax.py"
    requirements = install.REJAX

    def run(self, row: Row, seed: int, options: Settings) -> Run:
        return super().run(row, seed, options | {"seeds": row.seeds})

    def choices(self, row: Row) -> Choices:
        """One device spreads each operation over all cores. Several must share the seeds evenly."""
        if row.seeds == 1:
            return super().choices(row)
        devices: list[object] = [*sorted({1, math.gcd(row.seeds, machine.CORES)})]
        return super().choices(row) | {"threads": [machine.CORES], "devices": devices}


class PyTorch(PythonPeer):
    requirements = install.TORCH

    def start(self, job: Settings) -> Run:
        return self.python(UPDATE_PROGRAMS[job["update"]], job)

    def choices(self, row: Row) -> Choices:
        """Compiling is slow, so it comes last and is tried once."""
        choices: Choices = (
            {"precision": ["fp32", "bf16"], "threads": [*sorted({1, machine.CORES}, reverse=True)]}
            if row.device == "cpu"
            else {"graphs": [True, False], "precision": ["TF32", "bf16"]}
        )
        if row.update == "uav-dqn":
            choices["one_pass"] = [False, True]
        return choices | {"compile": [False, True]}


PEERS: dict[str, type[Peer]] = {
    "RLtools": RLtools,
    "Stable-Baselines3": StableBaselines,
    "sb3-contrib": SB3Contrib,
    "PufferLib": PufferLib,
    "Sample Factory": SampleFactory,
    "SBX": SBX,
    "rejax": Rejax,
    "PyTorch": PyTorch,
}
