"""The settings for a policy's name and its `policy_kwargs`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from rondo_rl.errors import InputError
from rondo_rl.models.translation import Translation, real, refuse, require, whole

if TYPE_CHECKING:
    from gymnasium import spaces

NO_SDE = "Rondo has no state-dependent exploration (gSDE)"
EXTRACTORS = {"Mlp": "FlattenExtractor", "Cnn": "NatureCNN", "MultiInput": "CombinedExtractor"}


def class_name(value: object) -> str:
    return value if isinstance(value, str) else getattr(value, "__name__", repr(value))


def boxes_in(space: spaces.Space[Any]) -> Iterator[spaces.Box]:
    from gymnasium import spaces

    if isinstance(space, spaces.Box):
        yield space
    elif isinstance(space, spaces.Dict | spaces.Tuple):
        for part in space.values() if isinstance(space, spaces.Dict) else space:
            yield from boxes_in(part)


def is_image(box: spaces.Box) -> bool:
    shaped = len(box.shape) >= 3 or (len(box.shape) == 2 and min(box.shape) >= 36)
    return shaped and box.dtype == np.uint8 and bool(np.all(box.high == 255))


class Network:
    """Takes each of `policy_kwargs` as it is translated. `finish` refuses what is left."""

    def __init__(
        self,
        out: Translation,
        policy: str,
        policy_kwargs: Mapping[str, Any] | None,
        observation_space: spaces.Space[Any],
    ) -> None:
        self.out, self.left = out, dict(policy_kwargs or {})
        self.kind = policy.removesuffix("Policy").removesuffix("Lstm")
        boxes = list(boxes_in(observation_space))
        pixels = "env.pixels" in out.chosen
        if self.kind == "Cnn" and not pixels and all(len(box.shape) < 2 for box in boxes):
            refuse("policy", policy, f"{observation_space} holds no image")
        self.convolves = self.kind == "Cnn" or (
            self.kind == "MultiInput" and any(len(box.shape) >= 3 for box in boxes)
        )
        out.set("net.encoder", "auto" if self.convolves else "none", "policy")

        extractor = class_name(self.left.pop("features_extractor_class", EXTRACTORS[self.kind]))
        reason = 'give its convolutions as settings={"net.encoder": "conv 32x3, maxpool 2"}'
        require("features_extractor_class", extractor, (EXTRACTORS[self.kind],), reason)
        self.features: list[int] = []
        extractor_kwargs = dict(self.left.pop("features_extractor_kwargs", None) or {})
        if self.kind == "Cnn":
            self.features = [whole("features_dim", extractor_kwargs.pop("features_dim", 512))]
        require("features_extractor_kwargs", extractor_kwargs, ({},), reason)

        if any(map(is_image, boxes)):
            self.only("normalize_images", True, "bytes are always divided by their upper bound")
        self.left.pop("normalize_images", None)
        if self.convolves:
            self.only("share_features_extractor", True, "there is one encoder")
        self.left.pop("share_features_extractor", None)
        optimizer = class_name(self.left.pop("optimizer_class", "Adam"))
        require("optimizer_class", optimizer, ("Adam",), "the optimizer is Adam")

    def only(self, name: str, value: object, reason: str) -> None:
        require(name, self.left.pop(name, value), (value,), reason)

    def optimizer(self, **keys: str) -> None:
        """`keys` has the setting for each of the `optimizer_kwargs` that this algorithm takes."""
        usual = {"eps": 1e-8, "betas": (0.9, 0.999), "weight_decay": 0, "amsgrad": False}
        given = self.left.pop("optimizer_kwargs", None)
        if given is not None and "eps" in keys:  # PPO's own 1e-5 holds only if none are given
            given = {"eps": usual["eps"], **given}
        for name, value in (given or {}).items():
            if name in keys:
                self.out.set(keys[name], value, "optimizer_kwargs")
            elif name not in usual or not np.array_equal(value, usual[name]):
                refuse("optimizer_kwargs", {name: value}, "this model's Adam has no such option")

    def widths(self, layers: object) -> str:
        if not isinstance(layers, list | tuple):
            raise InputError(f"net_arch must hold a list of widths, and holds {layers!r}")
        widths = self.features + [whole("a width in net_arch", width) for width in layers]
        return ",".join(map(str, widths)) or "none"

    def layers(self, default: list[int], activation: str, critic: str | None) -> None:
        """`critic` is its key in a `net_arch` that is a dict."""
        arch = self.left.pop("net_arch", None)
        if critic and isinstance(arch, list) and len(arch) == 1 and isinstance(arch[0], dict):
            arch = arch[0]  # as older scripts have it
        actor_layers = critic_layers = default if arch is None else arch
        if critic and isinstance(arch, dict):
            if set(arch) - {"pi", critic}:
                refuse("net_arch", arch, f"its keys are pi and {critic}")
            actor_layers, critic_layers = arch.get("pi", []), arch.get(critic, [])
        hidden, critic_hidden = self.widths(actor_layers), self.widths(critic_layers)
        self.out.set("net.hidden", hidden, "net_arch")
        if critic_hidden != hidden:
            if critic_hidden == "none":
                refuse("net_arch", arch, "the critic needs a hidden layer if the actor has one")
            self.out.set("net.critic_hidden", critic_hidden, "net_arch")

        if not actor_layers and not critic_layers:
            activation = "ReLU"  # which follows NatureCNN's dense layer
        activation = class_name(self.left.pop("activation_fn", activation))
        require("activation_fn", activation, ("ReLU", "Tanh", "relu", "tanh"), "use ReLU or Tanh")
        if critic_hidden != "none":
            self.out.set("net.activation", activation.lower(), "activation_fn")

    def initial_std(self, action_space: spaces.Space[Any]) -> None:
        """Stable-Baselines3's std is in the action's own units, and ours in half its range."""
        from gymnasium import spaces

        log_std = real("log_std_init", self.left.pop("log_std_init", 0))
        if not isinstance(action_space, spaces.Box) or action_space.dtype.kind != "f":
            require("log_std_init", log_std, (0,), "the actions are discrete")
        elif action_space.is_bounded():
            half = (action_space.high.astype(float) - action_space.low) / 2
            log_half = float(np.log(half[half > 0]).mean()) if half.any() else 0
            std = math.exp(min(log_std - log_half, 100))
            self.out.set("net.deviation", float(f"{std:.7g}"), "log_std_init")

    def lstm(self) -> None:
        size = whole("lstm_hidden_size", self.left.pop("lstm_hidden_size", 256))
        self.out.set("net.recurrent", f"lstm {size}", "lstm_hidden_size")
        self.only("n_lstm_layers", 1, "there is one recurrent layer")
        require("lstm_kwargs", self.left.pop("lstm_kwargs", None), (None, {}), "the cell is plain")
        if not self.left.pop("shared_lstm", False):
            self.only("enable_critic_lstm", True, "the critic reads the actor's cell")
        self.left.pop("enable_critic_lstm", None)

    def finish(self) -> None:
        for name, value in {"use_sde": False, "use_expln": False, "squash_output": False}.items():
            self.only(name, value, NO_SDE)
        self.only("full_std", True, NO_SDE)
        for name, value in self.left.items():
            refuse(name, value, "this model's policy_kwargs have no such key")
