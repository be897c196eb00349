"""A policy as a PyTorch module, built from the same description of its layers as the exports."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from rondo_bridge import Refusal
from rondo_bridge.spaces import look_up
from torch import Tensor, nn

from rondo_rl.errors import InputError
from rondo_rl.policy_spaces import Input, PolicySpaces

Node = dict[str, Any]
UNARY = ("relu", "tanh", "sigmoid", "sqrt", "trunc")
BINARY = ("add", "sub", "mul", "div", "minimum", "maximum")


class Step(NamedTuple):
    action: Tensor  # the greedy one, as `predict` gives it for a batch
    outputs: Tensor  # the last layer, before any mask: logits, action values or means
    state: tuple[Tensor, ...] | None


class Gain(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(width))


def layer_of(node: Node, tensors: dict[str, Any]) -> nn.Module:
    """Rondo keeps a matrix as [inputs, outputs], and a filter as [height, width, in, out]."""
    weight, bias = torch.from_numpy(tensors[node["weight"]]), node.get("bias")
    layer: nn.Module
    # On the meta device, a layer draws nothing from the caller's random generator.
    with torch.device("meta"):
        if node["op"] == "linear":
            weight = weight.view(-1, node["width"]).T
            layer = nn.Linear(weight.shape[1], weight.shape[0], bias=bias is not None)
        elif node["op"] == "conv":
            window = node["window"]
            channels = window["in"][2], window["out"][2]
            weight = weight.view(*window["size"], *channels).permute(3, 2, 0, 1)
            layer = nn.Conv2d(*channels, tuple(window["size"]), tuple(window["stride"]))
        elif node["op"] == "layer_norm":
            layer = nn.LayerNorm(node["width"], node["epsilon"])
        else:
            layer = Gain(len(weight))
    layer.weight = nn.Parameter(weight.contiguous())
    if bias:
        layer.bias = nn.Parameter(torch.from_numpy(tensors[bias]))
    return layer


def layer_name(node: Node) -> str:
    return str(node["weight"]).removesuffix(".weight").replace(".", "_")


def padded_image(x: Tensor, window: dict[str, Any]) -> Tensor:
    pads = []
    for axis in (1, 0):
        seen = (window["out"][axis] - 1) * window["stride"][axis] + window["size"][axis]
        pads += [window["pad"][axis], max(seen - window["in"][axis] - window["pad"][axis], 0)]
    return nn.functional.pad(x.reshape(-1, *window["in"]).permute(0, 3, 1, 2), pads)


def frame_of(entry: Input, value: Tensor) -> Tensor:
    """What Input.write does, in a way that gradients pass. The result is [batch, numbers]."""
    field = entry.field
    if entry.holds_signed_mask:
        value = torch.where(value.isneginf(), -1, value)
    if field.one_hot_offsets is not None:
        codes = value.reshape(len(value), -1).long() - value.new_tensor(field.starts).long()
        parts = zip(codes.T, field.counts.tolist(), strict=True)
        return torch.cat([nn.functional.one_hot(code, count) for code, count in parts], 1)
    if field.axis_order:
        value = value.permute(0, *(axis + 1 for axis in field.axis_order))
    return value.reshape(len(value), -1)


class TorchPolicy(nn.Module):
    """`module(observations, state, episode_start, action_masks)` is `predict` for a batch."""

    def __init__(
        self,
        description: dict[str, Any],
        spaces: PolicySpaces,
        graph: dict[str, Any],
        tensors: dict[str, Any],
    ) -> None:
        super().__init__()
        self.spaces, self.graph = spaces, graph
        self.centered, self.normalized = description["centered"], description["normalized"]
        self.state_width: int = description["state_width"]
        self.layers = nn.ModuleDict(
            {layer_name(n): layer_of(n, tensors) for n in graph["nodes"] if "weight" in n}
        )
        if "log_deviation" in tensors:
            self.log_std = nn.Parameter(torch.from_numpy(tensors["log_deviation"]))
        for name in ("mean", "scale") * self.normalized:
            self.register_buffer(name, torch.from_numpy(tensors[f"normalizer.{name}"]))

    def forward(
        self,
        observations: Any,
        state: tuple[Any, ...] | None = None,
        episode_start: Any = None,
        action_masks: Any = None,
    ) -> Step:
        try:
            values = [self.read(entry, observations) for entry in self.spaces.inputs]
            mask = self.mask(values, action_masks)
        except Refusal as refusal:
            raise InputError(str(refusal)) from None
        like, rows = next(self.parameters()), len(values[0])
        starts = torch.as_tensor(False if episode_start is None else episode_start)
        starts = starts.to(like.device).bool().reshape(-1, 1)
        before = [torch.as_tensor(part).to(like) for part in state or ()]

        hidden = like.new_zeros(rows, self.state_width)
        if before and self.state_width:
            hidden = torch.where(starts, hidden, before.pop(0))
        columns, histories = [], []
        for entry, field, value in zip(self.spaces.inputs, self.spaces.fields, values, strict=True):
            stack = frame_of(entry, value).to(like).repeat(1, entry.history)
            if entry.history > 1:
                size = stack.shape[1] // entry.history
                if before:
                    pushed = torch.cat([before.pop(0).flatten(1), stack[:, -size:]], 1)
                    stack = torch.where(starts, stack, pushed)
                histories.append(stack[:, size:].reshape(rows, -1, *entry.field.shape))
            columns.append(self.network_input(field, stack))

        results = self.run_graph(torch.cat(columns, 1), hidden)
        after = [results[self.graph["state"]]] * (self.state_width > 0) + histories
        action = self.choose(results[self.graph["greedy"]], mask)
        return Step(action, results[self.graph["outputs"]], tuple(after) or None)

    def read(self, entry: Input, observations: Any) -> Tensor:
        part = look_up(observations, entry.path)
        value = part if isinstance(part, Tensor) else torch.tensor(np.ascontiguousarray(part))
        if value.ndim == 0 or value.shape[1:] != entry.shape:
            raise Refusal(
                f"{entry.field.where()} has the shape {tuple(value.shape)}; the module takes a "
                f"batch, each of the shape {entry.shape}"
            )
        return value.to(next(self.parameters()).device)

    def mask(self, values: list[Tensor], given: Any) -> Any:
        holders = {number for number, _ in self.spaces.mask_parts}
        arrays = [v.detach().cpu().numpy() if i in holders else None for i, v in enumerate(values)]
        given = given.cpu().numpy() if isinstance(given, Tensor) else given
        mask = self.spaces.mask(arrays, given, len(values[0]))
        if mask is not None:
            parts = np.split(mask, np.cumsum(self.spaces.actions.choices)[:-1], axis=1)
            if not all(part.any(axis=1).all() for part in parts):
                raise Refusal("a mask allows no action")
        return mask

    def network_input(self, field: dict[str, Any], x: Tensor) -> Tensor:
        """As in common/data/observation.h: an image's history goes into its channels."""
        if field["type"] == "u8":
            x = x * (1 / field["high"]) - 0.5 * self.centered
        if field["history"] > 1 and len(field["shape"]) in (2, 3):
            pixels = math.prod(field["shape"][:2])
            x = x.reshape(len(x), field["history"], pixels, -1).transpose(1, 2).flatten(1)
        return x

    def run_graph(self, x: Tensor, hidden: Tensor) -> list[Tensor]:
        if self.normalized:
            limit = self.graph["normalizer_limit"]
            x = ((x - self.get_buffer("mean")) * self.get_buffer("scale")).clamp(-limit, limit)
        values = [x, hidden]
        for node in self.graph["nodes"]:
            inputs = [values[i] for i in node["inputs"]]
            if node["op"] == "number":
                values.append(x.new_tensor(node["value"]))
            elif node["op"] == "parameter":
                values.append(self.layers[layer_name(node)].get_parameter("weight"))
            elif node["op"] in UNARY + BINARY:
                values.append(getattr(torch, node["op"])(*inputs))
            elif node["op"] == "concat":
                values.append(torch.cat(inputs, 1))
            else:
                values.append(self.run_layer(node, inputs[0]).flatten(1))
        return values

    def run_layer(self, node: Node, x: Tensor) -> Any:
        op = node["op"]
        if op == "slice":
            return x.narrow(1, node["first"], node["width"])
        if op == "mean":
            return x.mean(1, keepdim=True)
        if op == "linear":
            return self.layers[layer_name(node)](x)
        if op == "layer_norm":
            return self.layers[layer_name(node)](x.reshape(len(x), -1, node["width"]))
        window = node["window"]
        image = padded_image(x, window)
        if op == "conv":
            return self.layers[layer_name(node)](image).permute(0, 2, 3, 1)
        pool = nn.functional.avg_pool2d if op == "avg_pool" else nn.functional.max_pool2d
        return pool(image, window["size"], window["stride"]).permute(0, 2, 3, 1)

    def choose(self, greedy: Tensor, mask: Any) -> Tensor:
        actions = self.spaces.actions
        if actions.continuous:
            low, high = greedy.new_tensor(actions.low), greedy.new_tensor(actions.high)
            action = ((low + high) / 2 + greedy * (high - low) / 2).clamp(low, high)
        else:
            if mask is not None:
                greedy = greedy.masked_fill(~torch.tensor(mask, device=greedy.device), -math.inf)
            action = torch.stack([part.argmax(1) for part in greedy.split(actions.choices, 1)], 1)
            action = action + action.new_tensor(actions.low)
        return action.reshape(len(action), *actions.space.shape)
