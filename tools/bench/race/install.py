"""Installs the peers from their packages, each version once."""

import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import machine
from .process import call, say

# PufferLib and Sample Factory accept no later NumPy or Gymnasium. They also need torch.jit.script,
# which PyTorch deprecated after 2.8 and 2.16 lacks, so they share an environment of their own.
TORCH = "torch==2.16.0", "numpy==1.26.4", "gymnasium==0.29.1"
JIT_TORCH = "torch==2.8.0", *TORCH[1:]
SB3 = *TORCH, "stable-baselines3==2.9.2"
SB3_CONTRIB = *SB3, "sb3-contrib==2.9.2"
# For a row on one of Gymnasium's MuJoCo tasks. Both sides use this one copy.
MUJOCO = "gymnasium==1.4.0", "mujoco==4.2.0", "numpy==2.4.6", "imageio==2.39.0"
JAX = "jax==0.10.2", "flax==0.12.8", "optax==0.2.9"
# JAX needs a later NumPy than PyTorch's other users have.
SBX = "sbx-rl==0.28.0", *JAX, TORCH[0], SB3[-1], "numpy==2.4.6", "gymnasium==1.4.0"
# The step of gymnax 1 returns a sixth value, which rejax does not expect.
REJAX = "rejax==0.1.3", *JAX, "gymnax==0.0.9"
RLTOOLS = ("rltools==2.2.1",)
MKL = "mkl==2026.2.2", "mkl-include==2026.2.2"
PUFFER, FACTORY = "pufferlib==3.0.0", "sample-factory==2.1.1"

# What their training imports. The rest that they ask for is for logging services and sweeps.
PUFFER_NEEDS = (
    *(*JIT_TORCH, "gym==0.23.0", "nvidia-ml-py==13.620.70", "psutil==7.2.2", "pyro-ppl==1.9.2"),
    *("rich==15.0.0", "rich-argparse==1.8.0", "setuptools==84.2.1"),
)
FACTORY_NEEDS = (
    *(*JIT_TORCH, "colorlog==6.12.0", "opencv-python-headless==4.11.0.86", "psutil==7.2.2"),
    *("signal-slot-mp==1.0.5", "tensorboardx==2.6.5", "threadpoolctl==3.8.0"),
)


@dataclass(frozen=True)
class Venv:
    root: Path

    @property
    def python(self) -> Path:
        return self.root / "bin/python"

    @property
    def packages(self) -> Path:
        return next(self.root.glob("lib/python*/site-packages"))

    def has(self, requirement: str) -> bool:
        stem = requirement.replace("-", "_").replace("==", "-")
        return any(self.root.glob(f"lib/python*/site-packages/{stem}.dist-info"))

    def install(self, requirements: Sequence[str], *options: str) -> None:
        if all(map(self.has, requirements)):
            return
        say(f"installing {' '.join(requirements)} in {self.root}")
        if not (self.root / "bin/pip").exists():
            call([sys.executable, "-m", "venv", self.root])
        call([self.python, "-m", "pip", "install", "--quiet", *options, *requirements])


def mujoco_venv(peers: Path) -> Venv:
    venv = Venv(peers / "venv-mujoco")
    venv.install(MUJOCO)
    return venv


def puffer_variables() -> dict[str, str]:
    """PufferLib builds CUDA kernels if it finds nvcc, and asks the card which kind."""
    if machine.HAS_NVIDIA_DRIVER:
        return {}
    path = [each for each in os.get_exec_path() if not Path(each, "nvcc").exists()]
    # The kind is for an nvcc in /usr/bin, which cannot be hidden.
    return {"PATH": os.pathsep.join([*path, os.defpath]), "TORCH_CUDA_ARCH_LIST": "8.0"}


def install_puffer(venv: Venv) -> None:
    """The trainer, and of its environments only CartPole, built with the flags of its setup.py."""
    venv.install(PUFFER_NEEDS)
    binding = venv.packages / "pufferlib/ocean/cartpole/binding.so"
    if venv.has(PUFFER) and binding.exists():
        return
    say(f"building {PUFFER} in {venv.root}")
    pip, options = (venv.python, "-m", "pip", "--quiet"), ("--no-deps", "--no-build-isolation")
    with tempfile.TemporaryDirectory() as scratch:
        # Without NO_OCEAN, its setup.py fetches libraries for its games from outside its package.
        # With it, setup.py reads a name that it has not defined.
        Path(scratch, "sitecustomize.py").write_text("__builtins__['c_extension_paths'] = []\n")
        variables = puffer_variables() | {"NO_OCEAN": "1", "PYTHONPATH": scratch}
        call([*pip, "download", *options, "--dest", scratch, PUFFER], variables)
        call(["tar", "-xf", next(Path(scratch).glob("*.tar.gz")), "-C", scratch])
        source = Path(scratch, PUFFER.replace("==", "-"))
        call([*pip, "install", *options, source], variables)

        raylib = source / "raylib-5.5_linux_amd64"
        python = call([venv.python, "-c", "import sysconfig; print(sysconfig.get_path('include'))"])
        headers = python.strip(), venv.packages / "numpy/core/include", raylib / "include"
        flags = "-shared", "-fPIC", "-O2", "-flto", "-fwrapv", *(f"-I{path}" for path in headers)
        inputs = source / "pufferlib/ocean/cartpole/binding.c", raylib / "lib/libraylib.a"
        call(["cc", *flags, *inputs, "-lm", "-o", binding])
