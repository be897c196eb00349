"""Usage: open_exports.py onnx|ops|safetensors NAME...

Opens Rondo's files with other people's readers, and writes what they find for test_export.c.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from safetensors import safe_open

TYPES = {"tensor(float)": np.float32, "tensor(uint8)": np.uint8}
OP_CASE_ROWS = 3
EXPORT_EPISODE = 50


def play_episodes(session, feed, port):
    """Plays all episodes side by side, and returns the actions in the order of the rows."""
    feed = {key: rows.reshape(-1, EXPORT_EPISODE, *rows.shape[1:]) for key, rows in feed.items()}
    memory = np.zeros((len(next(iter(feed.values()))), port.shape[1]), np.float32)
    steps = []
    for step in range(EXPORT_EPISODE):
        inputs = {key: episodes[:, step] for key, episodes in feed.items()}
        action, memory = session.run(["action", "next_memory"], {**inputs, port.name: memory})
        steps.append(action)
    return np.stack(steps, axis=1)


def run_onnx(name):
    model = onnx.load(f"{name}.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert model.doc_string.startswith("A policy for")
    assert "spaces" in json.loads(model.metadata_props[0].value)

    session = onnxruntime.InferenceSession(f"{name}.onnx")
    ports = list(session.get_inputs())
    memory = ports.pop() if "output  next_memory" in model.doc_string else None
    feed = {}
    for i, port in enumerate(ports):
        assert port.shape[0] == "batch"
        assert f"input   {port.name}  " in model.doc_string
        feed[port.name] = np.fromfile(f"{name}.{i}", TYPES[port.type]).reshape(-1, *port.shape[1:])
    if memory:
        actions = play_episodes(session, feed, memory)
    else:
        batches = [
            session.run(None, {key: rows[span] for key, rows in feed.items()})[0]
            for span in (slice(0, 1), slice(1, 8), slice(8, None))
        ]
        actions = np.concatenate(batches)
    actions.astype(np.int32 if actions.dtype == np.int64 else np.float32).tofile(f"{name}.actions")


def run_op(name):
    onnx.checker.check_model(onnx.load(f"{name}.onnx"), full_check=True)
    session = onnxruntime.InferenceSession(f"{name}.onnx")
    firsts = np.fromfile(f"{name}.first", np.uint8).reshape(-1, OP_CASE_ROWS, 1)
    xs = np.fromfile(f"{name}.x", np.float32).reshape(len(firsts), OP_CASE_ROWS, -1)
    memory = np.fromfile(f"{name}.state", np.float32)
    steps = []
    for x, first in zip(xs, firsts, strict=True):
        if memory.size:
            feed = {"x": x, "memory": memory.reshape(OP_CASE_ROWS, -1) * (first == 0)}
            outputs, memory = session.run(["outputs", "next_memory"], feed)
        else:
            (outputs,) = session.run(["outputs"], {"x": x})
        steps.append(outputs)
    np.stack(steps).tofile(f"{name}.outputs")


def read_safetensors(name):
    with safe_open(f"{name}.safetensors", "np") as file:
        assert any(name in text for text in file.metadata().values())
        keys = file.keys()
        for key in keys:
            tensor = file.get_tensor(key)
            assert tensor.dtype == np.float32
            shape = np.array(tensor.shape, np.int64)
            Path(f"{name}.{key}").write_bytes(shape.tobytes() + tensor.tobytes())


if __name__ == "__main__":
    for name in sys.argv[2:]:
        {"onnx": run_onnx, "ops": run_op, "safetensors": read_safetensors}[sys.argv[1]](name)
