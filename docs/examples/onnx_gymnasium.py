"""Gives the greedy action of an ONNX export, in an onnxruntime session, for Gymnasium observations.

The metadata rondo.spaces holds the observation and action spaces as JSON, with their conversions.
Exports of built-in environments lack it, and take their fields as they are.
"""

import json
from typing import Any

import numpy as np


def act(session: Any, observation: Any, episode: dict[str, Any], mask: Any = None) -> Any:
    """Start each episode with an empty `episode`. Give `mask` unless the observation holds it."""
    metadata = session.get_modelmeta().custom_metadata_map
    spaces, policy = json.loads(metadata["rondo.spaces"]), json.loads(metadata["rondo.policy"])
    ports, feed = session.get_inputs(), {}

    def leaf(path: list[Any]) -> Any:
        value = observation
        for key in path:
            value = value[key]
        return np.where(np.isneginf(value), -1.0, value)  # a mask may hold -inf

    fields = policy["spaces"]["fields"]
    for entry, field, port in zip(spaces["inputs"], fields, ports, strict=False):
        frame = leaf(entry["path"])
        if "one_hot" in entry:
            frame = np.bincount(frame.ravel().astype(int) + entry["one_hot"], None, *entry["shape"])
        if "axes" in entry:
            frame = frame.transpose(entry["axes"])
        frames = episode.get(port.name, [frame] * field["history"])[1:] + [frame]
        episode[port.name] = frames
        feed[port.name] = np.array(frames, entry["dtype"]).reshape(1, *port.shape[1:])
    if mask is None and spaces["mask"]:
        flags = np.hstack([leaf(p["path"]).flat[p["indices"]] for p in spaces["mask"]["parts"]])
        mask = flags >= 0 if spaces["mask"]["additive"] or flags.min() < 0 else flags != 0
    if policy["spaces"]["actions"].get("masked"):
        feed[ports[len(feed)].name] = np.array(mask, np.uint8).reshape(1, -1)
    if "recurrent" in policy:
        feed[ports[-1].name] = episode.get(ports[-1].name, np.zeros((1, ports[-1].shape[1]), "f"))
    action, _, *memory = session.run(None, feed)
    if memory:
        episode[ports[-1].name] = memory[0]

    space = spaces["action"]
    action = action.reshape(space["shape"])
    if space["dtype"].startswith("float"):
        return action.clip(space["low"], space["high"]).astype(space["dtype"])
    return (action + space.get("start", space.get("low"))).astype(space["dtype"])[()]
