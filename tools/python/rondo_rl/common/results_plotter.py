"""Curves of the training episodes that a `Monitor` wrote."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

import numpy as np

from rondo_rl.common.monitor import load_results
from rondo_rl.errors import InputError

__all__ = ["load_results", "plot_curves", "plot_results", "rolling_window", "ts2xy", "window_func"]

X_TIMESTEPS, X_EPISODES, X_WALLTIME = "timesteps", "episodes", "walltime_hrs"
POSSIBLE_X_AXES = [X_TIMESTEPS, X_EPISODES, X_WALLTIME]
EPISODES_WINDOW = 100


def rolling_window(array: Any, window: int) -> Any:
    return np.lib.stride_tricks.sliding_window_view(array, window, axis=-1)


def window_func(var_1: Any, var_2: Any, window: int, func: Callable[..., Any]) -> tuple[Any, Any]:
    """`func` of each window of `var_2`, beside the `var_1` at which the window ends."""
    return var_1[window - 1 :], func(rolling_window(var_2, window), axis=-1)


def ts2xy(data_frame: Any, x_axis: str) -> tuple[Any, Any]:
    """When each episode ended, and its return."""
    axes = {
        X_TIMESTEPS: data_frame["l"].to_numpy().cumsum(),
        X_EPISODES: np.arange(len(data_frame)),
        X_WALLTIME: data_frame["t"].to_numpy() / 3600,
    }
    if x_axis not in axes:
        raise InputError(f"x_axis must be one of {', '.join(axes)}, and is {x_axis!r}")
    return axes[x_axis], data_frame["r"].to_numpy()


def plot_curves(
    xy_list: Sequence[tuple[Any, Any]], x_axis: str, title: str, figsize: tuple[int, int] = (8, 2)
) -> None:
    """A dot for each episode, and a line for their moving mean."""
    from matplotlib import pyplot

    _, axes = pyplot.subplots(figsize=figsize, layout="tight")
    for x, y in xy_list:
        axes.scatter(x, y, s=2)
        if len(x) >= EPISODES_WINDOW:
            axes.plot(*window_func(x, y, EPISODES_WINDOW, np.mean))
    axes.set(title=title, xlabel=x_axis, ylabel="return")
    axes.set_xlim(left=0)


def plot_results(
    dirs: Sequence[str | PathLike[str]],
    num_timesteps: int | None,
    x_axis: str,
    task_name: str,
    figsize: tuple[int, int] = (8, 2),
) -> None:
    tables = [load_results(folder) for folder in dirs]
    if num_timesteps is not None:
        tables = [table[table["l"].cumsum() <= num_timesteps] for table in tables]
    plot_curves([ts2xy(table, x_axis) for table in tables], x_axis, task_name, figsize)
