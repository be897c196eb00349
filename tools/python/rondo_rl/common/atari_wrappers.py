"""The usual preprocessing of Atari games, on Gymnasium's wrappers. It needs OpenCV.

The name atari:GAME needs none of this, stores each frame once, and resumes exactly.
"""

from typing import Any

import gymnasium
from gymnasium import wrappers

NOOP, FIRE = 0, 1


class Lives(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A lost life ends the episode, and the next reset goes on with the game."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.continues = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"continues": False}  # a copy's emulator has no game in progress

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        continues, self.continues = self.continues, False
        if continues:
            observation, _, terminated, truncated, info = self.env.step(NOOP)
            if not (terminated or truncated):
                return observation, info
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        ale = self.get_wrapper_attr("ale")
        lives = ale.lives()
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.continues = 0 < ale.lives() < lives and not (terminated or truncated)
        return observation, reward, terminated or self.continues, truncated, info


class FireResetEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Some games wait for the button, and then for a move."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        for action in (FIRE, FIRE + 1):
            observation, _, terminated, truncated, info = self.env.step(action)
            if terminated or truncated:
                observation, info = self.env.reset()
        return observation, info


class AtariWrapper(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(
        self,
        env: Any,
        noop_max: int = 30,
        frame_skip: int = 4,
        screen_size: int = 84,
        terminal_on_life_loss: bool = True,
        clip_reward: bool = True,
        action_repeat_probability: float = 0.0,
    ) -> None:
        if action_repeat_probability > 0:
            env = wrappers.StickyAction(env, action_repeat_probability)
        env = wrappers.AtariPreprocessing(
            env, noop_max, frame_skip, screen_size, grayscale_newaxis=True
        )
        if terminal_on_life_loss:
            env = Lives(env)
        if env.unwrapped.get_action_meanings()[FIRE] == "FIRE":
            env = FireResetEnv(env)
        super().__init__(wrappers.ClipReward(env, -1, 1) if clip_reward else env)
