"""A Gymnasium vector environment, whose rows all step at once, behind one interface for its three
autoreset modes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector.utils import iterate

from rondo_bridge import Refusal, hooks, results
from rondo_bridge.spaces import Actions

NEXT_STEP, SAME_STEP, DISABLED = "NextStep", "SameStep", "Disabled"
# How a masked reset takes its seeds: one for each row, as Gymnasium's own vectors do, or one for
# each row that it resets, as ale-py's does. Some vectors have no such reset.
LISTED, PACKED, UNSEEDED = "listed", "packed", "unseeded"


def has_rows(value: Any, count: int) -> bool:
    if isinstance(value, list | tuple):
        return len(value) == count
    return isinstance(value, dict) or tuple(getattr(value, "shape", ()))[:1] == (count,)


def row_info(infos: Mapping[str, Any], row: int, count: int) -> dict[str, Any]:
    """A vector's info has an array for each key, and under `_key` the rows that have a value."""
    return {
        key: row_info(value, row, count) if isinstance(value, dict) else value[row]
        for key, value in infos.items()
        if has_rows(value, count) and (f"_{key}" not in infos or infos[f"_{key}"][row])
    }


class Lockstep:
    def __init__(self, vector: Any) -> None:
        self.vector, self.count = vector, int(vector.num_envs)
        self.shape = (self.count,)
        mode = vector.metadata.get("autoreset_mode", NEXT_STEP)
        self.mode = getattr(mode, "value", mode)
        if self.mode not in (NEXT_STEP, SAME_STEP, DISABLED):
            raise Refusal(f"its metadata's autoreset_mode is {mode!r}, which is no AutoresetMode")
        self.actions = Actions(vector.single_action_space)
        self.has_mask_method = self.has("action_masks")
        self.take(None, {})

    def has(self, name: str) -> bool:
        """Only Gymnasium's sync and async vectors hold single environments, and have `call`."""
        inner = self.vector.unwrapped
        if hasattr(inner, "call"):
            return bool(inner.call("has_wrapper_attr", name)[0])
        return hasattr(inner, name)

    def value_of(self, name: str) -> Any:
        inner = self.vector.unwrapped
        return inner.call(name)[0] if hasattr(inner, "call") else getattr(inner, name)

    def take(self, observations: Any, infos: dict[str, Any]) -> None:
        self.observations, self.infos = observations, infos
        self.reset_infos: dict[int, Any] = {}  # of the rows that were reset since
        self.rows: Any = None  # the observations, one by one
        self.masks: Any = None

    def reset_all(self, seed: int | None) -> None:
        self.take(*results.of_reset(self.vector.reset(seed=seed)))

    def reset_rows(self, rows: Sequence[int], seeds: Sequence[int], seeding: str) -> None:
        """`rows` are in order, and `seeds` has one for each."""
        seed: Any = None
        if seeding != UNSEEDED:
            by_row = dict(zip(rows, seeds, strict=True))
            seed = np.array(seeds) if seeding == PACKED else [*map(by_row.get, range(self.count))]
        if len(rows) == self.count:
            return self.take(*results.of_reset(self.vector.reset(seed=seed)))
        if self.observations is None:
            self.reset_all(0)
        mask = np.zeros(self.count, bool)
        mask[rows] = True
        result = self.vector.reset(seed=seed, options={"reset_mask": mask})
        self.observations, infos = results.of_reset(result)
        self.reset_infos |= dict.fromkeys(rows, infos)
        self.rows = self.masks = None

    def column(self, value: Any, name: str) -> Any:
        column = np.asarray(value)
        if column.shape not in (self.shape, (self.count, 1)) or column.dtype.kind not in "biuf":
            raise Refusal(
                f"step's {name} must be one number for each of its {self.count} environments, not "
                f"{results.shown(value)}"
            )
        return column.reshape(-1)

    def step(self, actions: Any) -> tuple[Any, Any, list[int]]:
        """Returns the rewards, whether each row has terminated, and the rows that have ended."""
        observations, rewards, terminated, truncated, infos = results.five_of(
            self.vector.step(actions)
        )
        array, shape = np.ndarray, self.shape
        if not (
            type(rewards) is type(terminated) is type(truncated) is array
            and rewards.shape == terminated.shape == truncated.shape == shape
        ):
            rewards = self.column(rewards, "reward")
            terminated = self.column(terminated, "terminated")
            truncated = self.column(truncated, "truncated")
        self.take(observations, infos if type(infos) is dict else results.info_of(infos, "step"))
        return rewards, terminated, np.logical_or(terminated, truncated).nonzero()[0].tolist()

    def split(self, observations: Any) -> list[Any]:
        rows = list(iterate(self.vector.observation_space, observations))
        if len(rows) != self.count:
            raise Refusal(f"it gave {len(rows)} observations for {self.count} environments")
        return rows

    def observation(self, row: int) -> Any:
        if type(self.observations) is np.ndarray and self.observations.shape[:1] == self.shape:
            return self.observations[row]
        if self.rows is None:
            self.rows = self.split(self.observations)
        return self.rows[row]

    def info(self, row: int) -> dict[str, Any]:
        return row_info(self.reset_infos.get(row, self.infos), row, self.count)

    def ending(self, row: int) -> tuple[Any, dict[str, Any]]:
        """The final observation and info of a row that the last step has ended."""
        finals, info = self.infos.get("final_obs"), self.info(row)
        if (finals is None) == (self.mode == SAME_STEP):
            has = "no" if finals is None else "a"
            raise Refusal(f"its autoreset mode is {self.mode}, and its info has {has} final_obs")
        if finals is None:
            return self.observation(row), info
        batched = isinstance(finals, Mapping | tuple)
        return (self.split(finals) if batched else finals)[row], info.get("final_info", info)

    def action_masks(self, row: int) -> Any:
        if self.masks is None:
            inner = self.vector.unwrapped
            self.masks = (
                inner.call("action_masks") if hasattr(inner, "call") else inner.action_masks()
            )
        return self.masks[row]

    def spare_action(self, row: int) -> Any:
        """Some legal action, for a row that steps only because the others do."""
        space = self.actions
        numbers = space.low + space.widths / 2 if space.continuous else np.zeros(space.count)
        if space.choices:
            method = (lambda: self.action_masks(row)) if self.has_mask_method else None
            mask = hooks.mask(method, self.info(row), sum(space.choices))
            if mask is not None:
                numbers = [part.argmax() for part in np.split(mask, np.cumsum(space.choices)[:-1])]
        return space.convert(np.array([numbers], space.dtype))[0]

    def step_rows(self, actions: Mapping[int, Any]) -> tuple[Any, Any, list[int]]:
        """As `step`, with spare actions for the rows that have none."""
        rows = range(self.count)
        return self.step(
            np.array([actions[i] if i in actions else self.spare_action(i) for i in rows])
        )

    def restart_spare(self, rows: Sequence[int]) -> None:
        """For rows that have ended, and whose episodes nobody reads."""
        if rows and self.mode == DISABLED:
            self.reset_rows(rows, (), UNSEEDED)
