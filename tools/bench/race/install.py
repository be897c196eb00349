"""Installs the peers from their packages, each version once."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .process import call, say

# The Python peers share one environment, since PyTorch is large. PufferLib and Sample Factory
# accept no later NumPy or Gymnasium.
TORCH = "torch==2.16.0", "numpy==1.26.4", "gymnasium==0.29.1"
SB3 = *TORCH, "stable-baselines3==2.9.2"
RLTOOLS = ("rltools==2.2.1",)
MKL = "mkl==2026.2.2", "mkl-include==2026.2.2"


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
