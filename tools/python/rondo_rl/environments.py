"""From whatever the user gives as `env` to settings and options of Rondo's programs.

What has a name goes by name. All else is pickled into a private file, which lasts for one command
and is named only on the command lines of this machine's programs.
"""

import contextlib
import functools
import importlib
import inspect
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv
from rondo_bridge import Refusal
from rondo_bridge import makers as bridge
from rondo_bridge.first_row import FirstRow
from rondo_bridge.pickled import NAME as PICKLED

from rondo_rl.common.env_util import make_with_pictures
from rondo_rl.common.monitor import Monitor, without_files
from rondo_rl.common.vec_env import DummyVecEnv
from rondo_rl.envs import layers, makers, module_variables, naming, pickling, state, vectors
from rondo_rl.envs.watch import Watch
from rondo_rl.errors import InputError

FAMILIES = ("gym:", "atari:", "dmc:", "pettingzoo:")


@dataclass
class Plan:
    settings: dict[str, str]
    pickler: pickling.Pickler | None = None


class EnvSource:
    """An environment as the programs get it. Each use sees the user's objects as they are then."""

    num_envs: int | None = None  # of a vector
    _vec_env: Any = None
    _in_training = False
    _given: Watch | None = None  # of the rows that `vec_env` made
    _watch: Watch | None = None  # of all rows, while callbacks run
    _variables: module_variables.Watch | None = None

    def _plan(self, runs: bool = False) -> Plan:
        """`runs` is true if a command follows, which may then reset the user's environment."""
        raise NotImplementedError

    def make(self) -> Any:
        """A new single environment in this process."""
        raise NotImplementedError

    def _make_vec_env(self) -> Any:
        return DummyVecEnv([lambda: Monitor(self.make())])

    @functools.cached_property
    def monitors(self) -> list[Any]:
        """Each Monitor or VecMonitor whose file gets training's episodes."""
        return []

    @property
    def settings(self) -> dict[str, str]:
        return self._plan().settings

    @functools.cached_property
    def _spaces(self) -> tuple[Any, Any]:
        with contextlib.closing(self.make()) as env:
            return env.observation_space, env.action_space

    @property
    def observation_space(self) -> Any:
        return self._spaces[0]

    @property
    def action_space(self) -> Any:
        return self._spaces[1]

    def vec_env(self) -> Any:
        """For loops in this process. What its set_attr changes, later training gets too."""
        if self._vec_env is None:
            self._vec_env = self._make_vec_env()
            self._given = Watch(list(self._vec_env.envs))
            if self._in_training:
                self._watch = self._watch_rows()
            self._mark_training(self._in_training)
        return self._vec_env

    def _watch_rows(self) -> Watch:
        """Of the environments that the user can reach."""
        return Watch(list(self._vec_env.envs) if self._vec_env else [])

    def _vector_is_changed(self) -> bool:
        if self._given and not self._vec_env.is_changed:
            self._vec_env.is_changed = bool(self._given.changes(unless_played=False))
        return bool(self._vec_env and self._vec_env.is_changed)

    def watch_callbacks(self) -> None:
        self._watch = self._watch_rows()
        self._variables = module_variables.Watch(self._shipped())

    def _shipped(self) -> list[Any]:
        """The classes and functions that make up the environment."""
        return []

    def refuse_changes(self) -> None:
        """Those since `watch_callbacks`, which training would not see."""
        names = self._watch.changes(unless_played=True) if self._watch else []
        if names := names + (self._variables.changes() if self._variables else []):
            raise InputError(
                f"a callback changed the environment's {', '.join(names)}, but training steps "
                "copies in other processes; change it between two calls of learn"
            )

    def _mark_training(self, value: bool) -> None:
        self._in_training = value
        if self._vec_env is not None:
            self._vec_env.unwrapped.in_training = value

    @contextlib.contextmanager
    def options(self, permissions: bool = True) -> Iterator[list[str]]:
        """Words for `rondo train` or `rondo eval`, which hold while the block lasts."""
        plan = self._plan(runs=True)
        name = plan.settings["env.name"]
        words = []
        if permissions and name != PICKLED:
            words += [f"--allow-env={name}"] + [
                f"--allow-env={key}={value}"
                for key, value in plan.settings.items()
                if key.startswith("env.") and key != "env.name"
            ]
        with tempfile.NamedTemporaryFile(prefix="rondo-env-") as file:
            file.write(pickling.file_contents(plan.pickler))
            file.flush()
            before = self._in_training
            self._mark_training(True)
            try:
                yield [*words, f"--python={sys.executable}", f"--env-pickle={file.name}"]
            finally:
                self._mark_training(before)

    def log_episodes(self, episodes: Iterable[Mapping[str, Any]]) -> None:
        """Adds lines of episodes.jsonl to the monitors' files."""
        episodes = list(episodes)
        for monitor in self.monitors:
            seconds = round(time.time() - monitor.t_start, 6)
            for episode in episodes:
                row = {"r": episode["return"], "l": episode["length"], "t": seconds}
                monitor.results_writer.write_row(row)


def writing_monitors(parts: vectors.Parts) -> list[Any]:
    """Episodes do not belong to rows here, so the first row that has a file gets them all."""
    in_rows = [layer for row in parts.rows for layer in layers.layers(row)]
    found = [layer for layer in in_rows if layers.is_monitor(layer) and layer.results_writer][:1]
    found += [monitor for monitor in parts.monitors if monitor.results_writer]
    if any(monitor.info_keywords for monitor in found):
        raise InputError(
            "Monitor: info_keywords cannot be written in training; name them in the environment's "
            "rondo_figures, and read them from the run's episodes"
        )
    return found


def pickled_plan(function: Any, made_id: str = "", stacks: Iterable[tuple[int, Any]] = ()) -> Plan:
    """With each id that the pickle mentions, since its code may call gymnasium.make."""
    factory = makers.Factory(function, [], list(stacks))
    factory.variables = module_variables.changed()
    pickler = pickling.dump(factory)
    data = pickler.file.getvalue()
    factory.specs = [
        naming.portable(spec)
        for name, spec in gymnasium.registry.items()
        if (name == made_id or name.encode() in data) and naming.name_of(spec) != f"gym:{name}"
    ]
    return Plan({"env.name": PICKLED}, pickling.dump(factory) if factory.specs else pickler)


def whole_vector_plan(rows: list[Any], width: int) -> Plan:
    plan = pickled_plan(makers.of_rows(rows))
    plan.settings |= {"run.shards": "1", "run.envs": str(width)}
    return plan


def rows_plan(rows: list[Any]) -> Plan:
    """Rows that are alike become copies of one. Rows that differ stay a vector, in one shard."""
    with contextlib.ExitStack() as stack:
        copies = [layers.for_training(pickling.clone(row)) for row in rows]
        for env in copies:
            stack.callback(env.close)
        if len(rows) > 1:
            first, *others = map(state.contents_at_start, copies)
            if any(other != first for other in others):
                return whole_vector_plan(rows, len(rows))
        settings = naming.settings_of(copies[0])
    return Plan(settings) if settings else pickled_plan(makers.of_rows(rows[:1]))


def classes_of(envs: list[Any]) -> list[Any]:
    return list({type(layer) for env in envs for layer in layers.layers(env)})


class Objects(EnvSource):
    """An instance, or a vector of them."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.num_envs = None if isinstance(env, gymnasium.Env) else env.num_envs
        self._vec_env = env if vectors.is_vec_env(env) else None
        parts = vectors.take_apart(env)
        self.monitors = writing_monitors(parts)
        if parts.whole:
            self._spaces = parts.whole.single_observation_space, parts.whole.single_action_space
        else:
            first = parts.stacked(parts.rows[0])
            self._spaces = first.observation_space, first.action_space
        self._has_own_rows = not parts.whole and not parts.workers
        self._classes = classes_of(parts.rows or [parts.whole])

    def _shipped(self) -> list[Any]:
        return self._classes

    def _watch_rows(self) -> Watch:
        parts = self._parts()
        if self._has_own_rows:
            return Watch(parts.rows)
        given = list(self._vec_env.envs) if self._vec_env else []
        if not parts.workers:
            return Watch(given)
        return Watch(given + parts.rows, lambda: vectors.follow_workers(parts.workers, parts.rows))

    def _parts(self) -> vectors.Parts:
        with without_files():
            return vectors.take_apart(self.env)

    def _plan(self, runs: bool = False) -> Plan:
        parts = self._parts()
        if parts.is_frozen and runs:
            raise InputError("VecNormalize: training=False, but learning updates the statistics")
        if not self._has_own_rows and self._vector_is_changed():
            raise InputError(
                "get_env gave a copy of this Gymnasium vector, and that copy was changed; change "
                "the vector itself, and give it to set_env"
            )
        if parts.whole:
            return whole_vector_plan([parts.whole], parts.whole.num_envs)
        for row in parts.rows if runs else ():
            pickling.refuse_hidden_changes(row.unwrapped)
        try:
            plan = rows_plan([parts.stacked(row) for row in parts.rows])
        except pickling.Unpicklable:
            if not parts.factory:
                raise
            made = getattr(parts.rows[0].unwrapped.spec, "id", "")
            plan = pickled_plan(parts.factory, made, parts.stacks)
        plan.settings |= parts.settings
        return plan

    def make(self) -> Any:
        parts = self._parts()
        if parts.whole:
            return FirstRow(pickling.clone(parts.whole), resizable=False)
        try:
            return parts.stacked(pickling.clone(parts.rows[0]))
        except pickling.Unpicklable:
            if not parts.factory:
                raise
            return makers.Factory(parts.factory, [], parts.stacks)()

    def _make_vec_env(self) -> Any:
        rows = self._parts().rows or [self.make()]
        rows = [
            row if any(map(layers.is_monitor, layers.layers(row))) else Monitor(row) for row in rows
        ]
        return DummyVecEnv([functools.partial(pickling.same, row) for row in rows])


class Function(EnvSource):
    """A function or a class. Each actor calls it, with the env.* settings as keyword arguments."""

    def __init__(self, function: Any) -> None:
        self.function = function

    def _shipped(self) -> list[Any]:
        return [self.function, *classes_of([self._sample] if self._sample else [])]

    def _call(self) -> Any:
        wanted = bridge.width_parameter(self.function)
        env = self.function(
            **({"num_envs": 1} if wanted and wanted.default is wanted.empty else {})
        )
        if not isinstance(env, gymnasium.Env | VectorEnv):
            raise InputError(
                f"the function given as env must return a Gymnasium environment, not {env!r}"
            )
        layers.refuse_unfit(env)
        return FirstRow(env, resizable=False) if isinstance(env, VectorEnv) else env

    @functools.cached_property
    def _sample(self) -> Any:
        """One that it has made, or None if the function needs the run's settings."""
        try:
            inspect.signature(self.function).bind()
        except TypeError:
            return None
        held = pickling.dump(self.function).environments
        env = self._call()
        if not any(env.unwrapped is other for other in held):  # as from `lambda: env`
            env.close()
        for monitor in writing_monitors(vectors.Parts([env])):
            if not isinstance(monitor, Monitor):
                raise InputError(
                    "every copy of Stable-Baselines3's Monitor would overwrite the same file; "
                    "import it from rondo_rl.common.monitor"
                )
        return env

    @functools.cached_property
    def _spaces(self) -> tuple[Any, Any]:
        env = self._sample
        return (env.observation_space, env.action_space) if env else super()._spaces

    def _plan(self, runs: bool = False) -> Plan:
        if self._vector_is_changed():
            return Objects(self._vec_env)._plan(runs)
        spec = self._sample and self._sample.unwrapped.spec
        return pickled_plan(self.function, spec.id if spec else "")

    def make(self) -> Any:
        with without_files():
            env = self._call()
        shared = self._sample and env.unwrapped is self._sample.unwrapped
        return pickling.clone(env) if shared else env

    @functools.cached_property
    def monitors(self) -> list[Any]:
        return writing_monitors(vectors.Parts([self._sample])) if self._sample else []


class Registered(EnvSource):
    def __init__(self, spec: EnvSpec) -> None:
        self.spec = spec

    def _shipped(self) -> list[Any]:
        entry = self.spec.entry_point
        if isinstance(entry, str):
            module, _, name = entry.partition(":")
            entry = getattr(sys.modules.get(module), name, None)
        return [entry]

    def _plan(self, runs: bool = False) -> Plan:
        if self._vector_is_changed():
            return Objects(self._vec_env)._plan(runs)
        if name := naming.name_of(self.spec):
            return Plan({"env.name": name})
        return pickled_plan(functools.partial(gymnasium.make, naming.portable(self.spec)))

    def make(self) -> Any:
        return gymnasium.make(self.spec)

    def _make_vec_env(self) -> Any:
        return DummyVecEnv([lambda: Monitor(make_with_pictures(self.spec, {}))])


class Named(EnvSource):
    """Any env.name of the command line's."""

    def __init__(self, name: str) -> None:
        self.name = name

    def _plan(self, runs: bool = False) -> Plan:
        if self._vector_is_changed():
            return Objects(self._vec_env)._plan(runs)
        return Plan({"env.name": self.name})

    def make(self) -> Any:
        if not self.name.startswith(FAMILIES[:3]):
            raise InputError(
                f"{self.name} is no Gymnasium id, and only rondo_rl.train takes Rondo's other names"
            )
        try:
            env = bridge.make(self.name, {}, training=False, strict=True, width=1)
        except Refusal as refusal:
            raise InputError(str(refusal)) from None
        return FirstRow(env, resizable=False) if isinstance(env, VectorEnv) else env


def resolve_name(name: str) -> EnvSource:
    if name == PICKLED:
        raise InputError(
            "this run's environment was a Python object, which no run holds; give it again as env="
        )
    if name.startswith(FAMILIES) or name.endswith(".so"):
        return Named(name)
    module, _, env_id = name.rpartition(":")
    if module:
        importlib.import_module(module)
    bridge.register_namespace(env_id)
    if (
        env_id not in gymnasium.registry
        and not module
        and name == name.lower()
        and "-v" not in name
    ):
        return Named(name)  # a built-in one
    try:
        return Registered(gymnasium.envs.registration._find_spec(env_id))
    except gymnasium.error.Error as error:
        raise InputError(f"env {name}: {error}") from None


def resolve_env(env: Any) -> EnvSource:
    """Takes an id or an env.name, an instance, a function or a class, a list of those functions,
    a Gymnasium vector, or a VecEnv."""
    if isinstance(env, EnvSource):
        return env
    if isinstance(env, str):
        return resolve_name(env)
    if isinstance(env, EnvSpec):
        return Registered(env)
    if isinstance(env, gymnasium.Env | VectorEnv) or vectors.is_vec_env(env):
        return Objects(env)
    if isinstance(env, list | tuple) and env and all(map(callable, env)):
        return Objects(DummyVecEnv(env))
    if callable(env):
        return Function(env)
    raise InputError(
        "env must be an id, a gymnasium.Env, a function that makes one, or a vector of them, and "
        f"is a {type(env).__module__}.{type(env).__qualname__}"
    )
