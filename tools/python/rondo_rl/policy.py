"""A trained policy in this process. It acts with the actors' own C code."""

import operator
import threading
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rondo_bridge import Refusal

from rondo_rl.errors import InputError
from rondo_rl.policy_library import Batch, Network
from rondo_rl.policy_spaces import PolicySpaces

if TYPE_CHECKING:
    from rondo_rl.torch_policy import TorchPolicy

MAX_FILE_BYTES = (1 << 30) + (16 << 20)  # as in common/policy/policy_file.h

State = tuple[Any, ...]


class Buffers:
    """What the C code reads and writes, for a batch of one size."""

    def __init__(self, spaces: PolicySpaces, state_width: int, rows: int) -> None:
        self.rows = rows
        # Each is [rows, history, frame...], with the oldest frame first.
        self.stacks = [
            np.zeros((rows, entry.history, *entry.field.shape), entry.field.dtype)
            for entry in spaces.inputs
        ]
        self.newest = [stack[:, -1] for stack in self.stacks]
        self.histories = [stack for stack in self.stacks if stack.shape[1] > 1]
        self.hidden = np.zeros((rows, state_width), np.float32)
        self.mask = np.ones((rows, spaces.choice_count), np.uint8)
        self.masked = False
        self.actions = np.zeros((rows, spaces.actions.count), spaces.actions.dtype)
        self.batch = Batch(count=rows, mask=self.mask.ctypes.data, hidden=self.hidden.ctypes.data)
        self.batch.actions = self.actions.ctypes.data
        for i, stack in enumerate(self.stacks):
            self.batch.frames[i] = stack.ctypes.data
        self.state_in = [self.hidden] * (state_width > 0) + [s[:, :-1] for s in self.histories]
        self.state_out = [self.hidden] * (state_width > 0) + [s[:, 1:] for s in self.histories]

    def set_mask(self, mask: Any) -> None:
        if mask is not None or self.masked:
            self.masked = mask is not None
            self.mask[...] = mask if self.masked else 1

    def set_state(self, state: State | None, episode_start: Any) -> None:
        """After the newest frames. An episode's first frame fills its history."""
        starts = np.ravel(False if episode_start is None else episode_start)
        if starts.dtype.kind not in "biuf" or starts.size not in (1, self.rows):
            raise Refusal(f"episode_start must be a flag for each of {self.rows} observations")
        if state is not None:
            self.check_state(state)
            for place, part in zip(self.state_in, state, strict=True):
                place[...] = part
            if not starts.any():
                return
        fresh = slice(None) if state is None or starts.size == 1 else starts != 0
        self.hidden[fresh] = 0
        for stack in self.histories:
            stack[fresh, :-1] = stack[fresh, -1:]

    def check_state(self, state: Any) -> None:
        wanted = [place.shape for place in self.state_in]
        is_sequence = isinstance(state, tuple | list)
        found = [np.shape(part) for part in state] if is_sequence else type(state).__name__
        if found != wanted:
            raise Refusal(
                "state must be None, or what predict returned for a batch of this size: arrays "
                f"of the shapes {wanted}, not {found}"
            )


class Policy:
    """It needs no environment, and threads may share it."""

    def __init__(self, data: bytes) -> None:
        self._data = bytes(data)
        self._network = Network(self._data)
        description = self._network.description
        try:
            self._spaces = PolicySpaces(description)
        except (Refusal, LookupError, TypeError, ValueError, AssertionError) as error:
            raise InputError(f"its spaces are damaged: {error!r}") from None
        self.observation_space: Any = self._spaces.observation_space
        self.action_space: Any = self._spaces.actions.space
        self.steps: int = description["steps"]
        self.recurrent: bool = description["state_width"] > 0
        #: The chance that a DQN's `predict` takes a random action, unless it is deterministic.
        self.exploration_rate = float(description["epsilon"])
        self._lock = threading.Lock()
        self._buffers = self._make_buffers(1)
        self._seed = self._calls = 0

    @classmethod
    def from_bytes(cls, data: bytes) -> "Policy":
        return cls(data)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Policy":
        """A policy file, or a run directory's best policy, or failing that its latest."""
        file = Path(path)
        if file.is_dir():
            best = file / "best.safetensors"
            file = best if best.exists() else file / "policy.safetensors"
        try:
            if file.stat().st_size > MAX_FILE_BYTES or not file.is_file():
                raise InputError("it is not a policy file")
            return cls(file.read_bytes())
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}") from None
        except InputError as error:
            raise InputError(f"{file}: {error}") from None

    def to_bytes(self) -> bytes:
        return self._data

    def __reduce__(self) -> tuple[Any, ...]:
        kept = {name: getattr(self, name) for name in ("exploration_rate", "_seed", "_calls")}
        return type(self), (self._data,), kept

    def __repr__(self) -> str:
        return f"Policy({self.observation_space} -> {self.action_space}, steps={self.steps})"

    def seed(self, seed: int) -> None:
        """Starts the draws of `predict` again. A policy that is never seeded has the seed 0."""
        with self._lock:
            self._seed, self._calls = operator.index(seed) % (1 << 64), 0

    def predict(
        self,
        observation: Any,
        state: State | None = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, State | None]:
        """The environment's action for its observation, or a batch of them for a batch.

        A recurrent cell and a history of frames travel in `state`: give back what the last call
        returned, with `episode_start` true for each row whose episode has just begun.
        """
        spaces = self._spaces
        try:
            values, count = spaces.read(observation)
            rows = count or 1
            mask = spaces.mask(values, action_masks, rows)
            with self._lock:
                if self._buffers.rows != rows:
                    self._buffers = self._make_buffers(rows)
                buffers = self._buffers
                for entry, frames, value in zip(spaces.inputs, buffers.newest, values, strict=True):
                    entry.write(frames, value)
                buffers.set_mask(mask)
                if buffers.state_in:
                    buffers.set_state(state, episode_start)
                self._act(buffers.batch, deterministic)
                actions = spaces.actions.convert(buffers.actions)
                if buffers.state_in:
                    state = tuple(part.copy() for part in buffers.state_out)
        except Refusal as refusal:
            raise InputError(str(refusal)) from None
        return actions if count else actions[0], state

    def to_torch(self) -> "TorchPolicy":
        """An equal torch.nn.Module, with its own copy of the weights."""
        from rondo_rl.torch_policy import TorchPolicy

        with self._lock:
            graph, tensors = self._network.graph()
        return TorchPolicy(self._network.description, self._spaces, graph, tensors)

    def _make_buffers(self, rows: int) -> Buffers:
        buffers = Buffers(self._spaces, self._network.description["state_width"], rows)
        buffers.batch.temperature = self._network.description["temperature"]
        return buffers

    def _act(self, batch: Batch, deterministic: bool) -> None:
        batch.sample = not deterministic
        if not deterministic:
            batch.seed, batch.call, batch.epsilon = self._seed, self._calls, self.exploration_rate
            self._calls += 1
        self._network.act(batch)
