from typing import Any

import gymnasium

from rondo_rl.common.evaluation import joined_masks


def get_action_masks(env: Any) -> Any:
    if isinstance(env, gymnasium.Env):
        return joined_masks([env.get_wrapper_attr("action_masks")()])[0]
    return joined_masks(env.env_method("action_masks"))


def is_masking_supported(env: Any) -> bool:
    has = env.has_wrapper_attr if isinstance(env, gymnasium.Env) else env.has_attr
    return bool(has("action_masks"))
