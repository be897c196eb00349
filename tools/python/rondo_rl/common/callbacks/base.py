"""What callbacks are made of, and how they are combined."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Union

from rondo_rl.errors import InputError

if TYPE_CHECKING:
    from rondo_rl.common.logger import Logger
    from rondo_rl.live import LiveRun


Function = Callable[[Any, Any], Any]
MaybeCallback = Union["BaseCallback", Function, Sequence["MaybeCallback"], None]


class Locals(Mapping[str, Any]):
    """Stands for the variables of a training loop. Asking for one that we lack is an error, also
    with `get` or `in`, so that no callback goes on in the belief that nothing has happened."""

    def __init__(self, live: "LiveRun", model: Any = None, total_timesteps: int = 0) -> None:
        self.live = live
        self.known = {} if model is None else {"self": model, "total_timesteps": total_timesteps}

    def __getitem__(self, name: str) -> Any:
        if name not in self.known:
            raise InputError(
                f"a callback cannot have locals[{name!r}]: the environments and the updates run in"
                " other processes. self.metrics has the episodes' means and the losses, and a"
                " wrapper of the environment sees each step"
            )
        return self.known[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.known)

    def __len__(self) -> int:
        return len(self.known)


class BaseCallback(ABC):
    """Subclass it, and return False from `_on_step` to stop training."""

    model: Any
    locals: Locals
    globals: Locals

    def __init__(self, verbose: int = 0) -> None:
        self.verbose = verbose
        self.n_calls = 0
        self.num_timesteps = 0
        self.parent: BaseCallback | None = None

    @property
    def training_env(self) -> Any:
        return self.model.get_env()

    @property
    def logger(self) -> "Logger":
        return self.model.logger

    @property
    def metrics(self) -> Mapping[str, Any]:
        """The run's newest metrics, under the keys of metrics.jsonl."""
        return self.locals.live.metrics

    def init_callback(self, model: Any) -> None:
        self.model = model
        for child in self._children():
            child.init_callback(model)
        self._init_callback()

    def on_training_start(self, locals_: Locals, globals_: Locals) -> None:
        self.locals, self.globals = locals_, globals_
        self.num_timesteps = self.model.num_timesteps
        for child in self._children():
            child.on_training_start(locals_, globals_)
        self._on_training_start()

    def on_rollout_start(self) -> None:
        self._on_rollout_start()

    def on_step(self) -> bool:
        self.n_calls += 1
        self.num_timesteps = self.locals.live.num_timesteps
        return self._on_step()

    def on_rollout_end(self) -> None:
        self._on_rollout_end()

    def on_training_end(self) -> None:
        self._on_training_end()

    @abstractmethod
    def _on_step(self) -> bool:
        return True

    def _init_callback(self) -> None:
        return

    def _on_training_start(self) -> None:
        return

    def _on_rollout_start(self) -> None:
        return

    def _on_rollout_end(self) -> None:
        return

    def _on_training_end(self) -> None:
        return

    def _children(self) -> list["BaseCallback"]:
        return []

    def _idle_calls(self) -> float:
        """How many of the next calls would do nothing. The learner does not wait for those."""
        return 0

    def _skip(self, calls: int) -> None:
        """Takes the place of idle calls."""
        self.n_calls += calls
        self.num_timesteps = self.locals.live.num_timesteps

    def _close(self) -> None:
        """Called once the run's processes have ended, for whatever cause."""
        for child in self._children():
            child._close()

    def _say(self, text: str, level: int = 1) -> None:
        if self.verbose >= level:
            print(text)


def idle_calls(callback: BaseCallback) -> float:
    """A user's subclass may act at any step, whatever its base class does."""
    return callback._idle_calls() if type(callback).__module__.startswith("rondo_rl.") else 0


def calls_before_multiple(n_calls: int, frequency: int) -> float:
    return frequency - 1 - n_calls % frequency if frequency > 0 else math.inf


class CallbackList(BaseCallback):
    def __init__(self, callbacks: Sequence[MaybeCallback]) -> None:
        super().__init__()
        self.callbacks = [as_callback(each) for each in callbacks if each is not None]

    def _children(self) -> list[BaseCallback]:
        return self.callbacks

    def init_callback(self, model: Any) -> None:
        for callback in self.callbacks:
            callback.parent = self.parent
        super().init_callback(model)

    def _on_rollout_start(self) -> None:
        for callback in self.callbacks:
            callback.on_rollout_start()

    def _on_step(self) -> bool:
        # Each is called, even after one has asked for a stop.
        return all([callback.on_step() for callback in self.callbacks])

    def _on_rollout_end(self) -> None:
        for callback in self.callbacks:
            callback.on_rollout_end()

    def _on_training_end(self) -> None:
        for callback in self.callbacks:
            callback.on_training_end()

    def _idle_calls(self) -> float:
        return min(map(idle_calls, self.callbacks), default=math.inf)

    def _skip(self, calls: int) -> None:
        super()._skip(calls)
        for callback in self.callbacks:
            callback._skip(calls)


class ConvertCallback(BaseCallback):
    """Calls `function(locals, globals)` at each step. As for `_on_step`, None stops training."""

    def __init__(self, callback: Function | None, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.callback = callback

    def _on_step(self) -> bool:
        return self.callback is None or bool(self.callback(self.locals, self.globals))


def as_callback(given: MaybeCallback) -> BaseCallback:
    if isinstance(given, BaseCallback):
        return given
    if isinstance(given, list | tuple):
        return CallbackList(given)
    if callable(given) and not isinstance(given, type):
        return ConvertCallback(given)
    raise InputError(
        "callback must be an instance of rondo_rl.common.callbacks.BaseCallback, a function or a"
        f" list of them, and is {given!r}"
    )


class EventCallback(BaseCallback):
    """Calls its child when its `_on_step` calls `_on_event`."""

    def __init__(self, callback: MaybeCallback = None, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.callback = self._as_child(callback)

    def _as_child(self, given: MaybeCallback) -> BaseCallback | None:
        if given is None:
            return None
        child = as_callback(given)
        child.parent = self
        return child

    def _children(self) -> list[BaseCallback]:
        return [] if self.callback is None else [self.callback]

    def _on_event(self) -> bool:
        return self.callback is None or self.callback.on_step()

    def _on_step(self) -> bool:
        return True
