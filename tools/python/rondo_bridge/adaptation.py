"""How the bridge has changed an environment's wrappers. It is stored on the environment."""

from dataclasses import dataclass, field
from typing import Any

from rondo_bridge import hooks


@dataclass
class Adaptation:
    original: bool = False  # env.rondo_conversions=1: as the runs and policies of 0.1.0 need it
    notes: list[str] = field(default_factory=list)
    # The wrappers whose work is now the learner's, by name.
    observation_normalizer: str = ""
    reward_normalizer: str = ""
    # The other layers that seem to keep running statistics, and those at the start.
    statistics: list[tuple[Any, bytes]] = field(default_factory=list)

    def attach(self, env: Any) -> None:
        vars(env)["rondo_adaptation"] = self

    @staticmethod
    def of(env: Any) -> "Adaptation":
        return hooks.find(env, "rondo_adaptation") or Adaptation()

    def describe(self, fields: list[Any]) -> dict[str, Any]:
        return {
            "wrapper_notes": "\n".join(self.notes),
            "observation_normalizer": self.observation_normalizer,
            "reward_normalizer": self.reward_normalizer,
            "small_bytes": not self.original and any(field.stays_small() for field in fields),
        }
