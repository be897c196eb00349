"""The class that all models derive from, which adds saving and loading."""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import Any, TypeVar

from rondo_rl.errors import InputError
from rondo_rl.models import archive, directories, stored_arguments
from rondo_rl.models.arguments import NORMALIZATION, source_of
from rondo_rl.models.directories import Directory
from rondo_rl.models.learning import LearningModel, policy_in
from rondo_rl.models.translation import refuse, require, whole
from rondo_rl.run import Run

Model = TypeVar("Model", bound="BaseAlgorithm")


class BaseAlgorithm(LearningModel):
    def save(self, path: archive.Place, exclude: Any = None, include: Any = None) -> None:
        """Writes one zip, with all that is needed to act and to go on learning but the replay."""
        for name, value in (("exclude", exclude), ("include", include)):
            if value:
                refuse(name, value, "a saved model has fixed contents")
        normalization, steps = self._normalization, self._steps
        if self._live:
            steps = self._live.steps + self._live.offset  # the round's end, as the weights are
            files = archive.files_of(self._live.checkpoint(), policy=True, replay=False)
            normalization = self._normalization_in(Run(self._live.path))
        elif self._learned:
            files = archive.files_of(self._learned.path, policy=True, replay=False)
        else:
            scratch = directories.temporary()
            files = {archive.POLICY: scratch.path / archive.POLICY}
            files[archive.POLICY].write_bytes(self.policy.to_bytes())
        arguments = self._arguments() | {"run_dir": None}
        arguments["settings"] = stored_arguments.kept_settings(arguments["settings"] or {})
        header = {
            "kind": "model",
            "class": self.NAME,
            "policy": self.policy_class,
            "arguments": arguments,
            "num_timesteps": steps,
            "seed": self._seed,
            "runs": self._runs + bool(self._live),
            "normalization": normalization,
        }
        archive.write(path, ".zip", header, files)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is what `save` and `load` give: it has no environment or replay."""
        if self._setting_up:
            raise InputError("the environment holds this model, which has no weights yet")
        self.save(file := io.BytesIO())
        return type(self).load, (file, None, str(self.device))

    def _restore(self, header: Mapping[str, Any], directory: Directory) -> None:
        self._normalization = {
            key: str(value)
            for key, value in header["normalization"].items()
            if key in NORMALIZATION
        }
        self._learned = directory if archive.newest_state(directory.path) else None
        self._last = None
        self._use(policy_in(directory))

    @classmethod
    def _read(cls, path: archive.Place) -> tuple[dict[str, Any], Directory]:
        directory = directories.temporary()
        header = archive.read(path, ".zip", "model", directory.path)
        if header.get("class") != cls.NAME:
            raise InputError(f"{path} holds a model of {header.get('class')}, not of {cls.NAME}")
        return header, directory

    @classmethod
    def load(
        cls: type[Model],
        path: archive.Place,
        env: Any = None,
        device: Any = "auto",
        custom_objects: Mapping[str, Any] | None = None,
        print_system_info: bool = False,
        force_reset: bool = True,
        **kwargs: Any,
    ) -> Model:
        """`custom_objects` and `kwargs` replace saved arguments. Nothing in the file is run."""
        require("print_system_info", print_system_info, (False,), "the file records no system")
        require("force_reset", force_reset, (True,), "a loaded model begins new episodes")
        header, directory = cls._read(path)
        changes = {**(custom_objects or {}), **kwargs, "device": device}
        if "lr_schedule" in changes:
            changes.setdefault("learning_rate", changes.pop("lr_schedule"))
        spaces_given = {n: changes.pop(n, None) for n in ("observation_space", "action_space")}
        for name in changes.keys() - {*cls._defaults(), "n_envs"}:
            refuse(name, changes[name], f"{cls.NAME} has no such argument")
        source = None if env is None else source_of(env)
        try:
            arguments = stored_arguments.decode(header["arguments"])
            if source and source.num_envs:
                arguments["n_envs"] = None
            changes["settings"] = arguments["settings"] | dict(changes.get("settings") or {})
            arguments |= changes | {"_init_setup_model": False}
            model = cls(header["policy"], None, **arguments)  # type: ignore[call-arg]
            model._steps = whole("num_timesteps", header["num_timesteps"], least=0)
            model._runs = whole("runs", header["runs"], least=0)
            model._restore(header, directory)
            if not model._learned and "seed" not in changes:  # it gives the first weights
                model._seed = whole("seed", header["seed"], least=0)
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(f"cannot load {path}: its JSON is damaged ({error!r})") from error
        for name, space in spaces_given.items():
            require(name, space, (None, getattr(model, name)), "the policy has another")
        if source:
            model.set_env(source)
        return model

    def set_parameters(
        self, load_path_or_dict: archive.Place, exact_match: bool = True, device: Any = "auto"
    ) -> None:
        """Takes the networks and the optimizer state of a saved model."""
        self._refuse_if_learning("set_parameters")
        if isinstance(load_path_or_dict, Mapping):
            raise InputError("set_parameters takes a saved model, and no dict of tensors")
        require("exact_match", exact_match, (True,), "all networks are replaced together")
        require("device", str(device), ("auto", str(self.device)), "the model has its own device")
        header, directory = self._read(load_path_or_dict)
        policy = policy_in(directory)
        for name in ("observation_space", "action_space"):
            if getattr(policy, name) != getattr(self, name):
                raise InputError(f"the saved {name} is {getattr(policy, name)}, unlike the model's")
        self._restore(header, directory)
