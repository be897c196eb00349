from collections.abc import Callable
from typing import Any

import gymnasium

from rondo_rl.errors import InputError


class ActionMasker(gymnasium.Wrapper):
    """Adds `action_masks()`, from a function of the environment or the name of its method."""

    def __init__(self, env: Any, action_mask_fn: str | Callable[[Any], Any]) -> None:
        super().__init__(env)
        if isinstance(action_mask_fn, str) and not env.has_wrapper_attr(action_mask_fn):
            raise InputError(f"action_mask_fn: the environment has no method {action_mask_fn!r}")
        self.action_mask_fn = action_mask_fn

    def action_masks(self) -> Any:
        if isinstance(self.action_mask_fn, str):
            return self.env.get_wrapper_attr(self.action_mask_fn)()
        return self.action_mask_fn(self.env)
