"""Callbacks with Stable-Baselines3's names and arguments.

The environments step in other processes, a round at a time. So `_on_step` is called for each step
of a round in one burst, once that round is trained. The learner waits meanwhile: the model has the
weights of that round, and a stop takes effect there.
"""

from rondo_rl.common.callbacks.base import (
    BaseCallback,
    CallbackList,
    ConvertCallback,
    EventCallback,
    Locals,
    MaybeCallback,
    as_callback,
)
from rondo_rl.common.callbacks.evaluating import (
    EvalCallback,
    StopTrainingOnMaxEpisodes,
    StopTrainingOnNoModelImprovement,
    StopTrainingOnRewardThreshold,
)
from rondo_rl.common.callbacks.periodic import (
    CheckpointCallback,
    EveryNTimesteps,
    LogEveryNTimesteps,
)
from rondo_rl.common.callbacks.reporting import ProgressBarCallback, WandbCallback

__all__ = [
    "BaseCallback",
    "CallbackList",
    "CheckpointCallback",
    "ConvertCallback",
    "EvalCallback",
    "EventCallback",
    "EveryNTimesteps",
    "Locals",
    "LogEveryNTimesteps",
    "MaybeCallback",
    "ProgressBarCallback",
    "StopTrainingOnMaxEpisodes",
    "StopTrainingOnNoModelImprovement",
    "StopTrainingOnRewardThreshold",
    "WandbCallback",
    "as_callback",
]
