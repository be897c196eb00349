"""Rondo from Python: Stable-Baselines3's models, and `train` for every preset and setting."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rondo_rl.missing import no_attribute

if TYPE_CHECKING:
    from rondo_rl.errors import InputError as InputError
    from rondo_rl.errors import RondoError as RondoError
    from rondo_rl.experiments import Comparison as Comparison
    from rondo_rl.experiments import Group as Group
    from rondo_rl.experiments import Sweep as Sweep
    from rondo_rl.experiments import WalkForward as WalkForward
    from rondo_rl.experiments import compare as compare
    from rondo_rl.experiments import sweep as sweep
    from rondo_rl.experiments import train_seeds as train_seeds
    from rondo_rl.experiments import walk_forward as walk_forward
    from rondo_rl.models import DDPG as DDPG
    from rondo_rl.models import DQN as DQN
    from rondo_rl.models import PPO as PPO
    from rondo_rl.models import SAC as SAC
    from rondo_rl.models import TD3 as TD3
    from rondo_rl.models import MaskablePPO as MaskablePPO
    from rondo_rl.models import RecurrentPPO as RecurrentPPO
    from rondo_rl.run import Run as Run
    from rondo_rl.training import train as train

# Each module is imported when its name is first used, so that importing the package is quick.
EXPORTS = {
    "InputError": "errors",
    "RondoError": "errors",
    "Run": "run",
    "train": "training",
    "Comparison": "experiments",
    "Group": "experiments",
    "Sweep": "experiments",
    "compare": "experiments",
    "sweep": "experiments",
    "train_seeds": "experiments",
    "WalkForward": "experiments",
    "walk_forward": "experiments",
    "Policy": "policy",
    "PPO": "models",
    "SAC": "models",
    "TD3": "models",
    "DQN": "models",
    "RecurrentPPO": "models",
    "MaskablePPO": "models",
    "DDPG": "models",
}
__all__ = list(EXPORTS)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("rondo_rl.native").rondo("--version").split()[1]
    if name not in EXPORTS:
        raise no_attribute(name)
    return getattr(import_module(f"rondo_rl.{EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *EXPORTS})
