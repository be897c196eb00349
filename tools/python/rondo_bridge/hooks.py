"""What an environment may offer beyond Gymnasium's interface. docs/gymnasium.md lists it."""

import os
import struct
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from rondo_bridge import Refusal, opengl

STEPS = struct.Struct("<q")
# The hooks that are plain values, which an adapter copies from what it wraps.
VALUES = ("rondo_history", "rondo_figures", "rondo_isolate")


def layers(env: Any) -> Iterator[Any]:
    """The wrappers from the outside in, and then the environment."""
    yield env
    if isinstance(env, gymnasium.Wrapper):
        yield from layers(env.env)


def find(env: Any, name: str, default: Any = None) -> Any:
    return next((getattr(layer, name) for layer in layers(env) if hasattr(layer, name)), default)


def insert_above(env: Any, layer: Any, wrapper: Any) -> Any:
    """Puts `wrapper`, which wraps `layer`, in that layer's place. Returns the outermost layer."""
    for outer in list(layers(env)):
        if isinstance(outer, gymnasium.Wrapper) and outer.env is layer:
            outer.env = wrapper
    return wrapper if env is layer else env


def is_gymnasiums(layer: Any) -> bool:
    return type(layer).__module__.startswith("gymnasium.")


def time_limits(env: Any) -> list[Any]:
    return [layer for layer in layers(env) if isinstance(layer, gymnasium.wrappers.TimeLimit)]


def state_bytes(env: Any) -> int:
    """The most that `save` returns, or 0 if the environment cannot be copied."""
    names = ("rondo_save", "rondo_load", "rondo_state_bytes")
    missing = [name for name in names if find(env, name) is None]
    if missing == list(names):
        return 0
    if missing:
        raise Refusal(f"it has only some of {', '.join(names)}; add {' and '.join(missing)}")
    return max(int(find(env, "rondo_state_bytes")), 1) + STEPS.size * len(time_limits(env))


# gymnasium.make adds a time limit that the environment's own hooks know nothing of.
def save(env: Any) -> bytes:
    state, limit = bytes(find(env, "rondo_save")()), find(env, "rondo_state_bytes")
    if len(state) > limit:
        raise Refusal(f"rondo_save gave {len(state)} bytes, and rondo_state_bytes is {limit}")
    return b"".join(STEPS.pack(layer._elapsed_steps) for layer in time_limits(env)) + state


def load(env: Any, state: bytes) -> None:
    limits = time_limits(env)
    env.reset(seed=0)  # Gymnasium allows no step before a reset
    find(env, "rondo_load")(state[STEPS.size * len(limits) :])
    for i, layer in enumerate(limits):
        (layer._elapsed_steps,) = STEPS.unpack_from(state, STEPS.size * i)


def allowed_by(flags: Any) -> Any:
    """A mask that is added to logits forbids with negative numbers, and allows with 0."""
    return flags >= 0 if flags.dtype.kind in "fi" and flags.min() < 0 else flags != 0


def mask(method: Any, info: dict[str, Any], choices: int) -> Any:
    """A flag for each choice of each part, or None. `method` is action_masks, or None."""
    given = method() if method else info.get("action_mask")
    if given is None:
        return None
    flags = given.ravel() if isinstance(given, np.ndarray) else np.hstack(given)
    if flags.size != choices:
        raise Refusal(f"the action mask has {flags.size} entries, for {choices} choices")
    return allowed_by(flags)


def prepare_sdl() -> None:
    """A picture needs no window and no sound. Some environments draw nothing under "dummy"."""
    if os.environ.get("SDL_VIDEODRIVER", "") in ("", "dummy"):
        os.environ["SDL_VIDEODRIVER"] = "offscreen"
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")


def prepare_renderer(env: Any) -> None:
    renderer = find(env, "mujoco_renderer")
    if renderer is None:
        return
    opengl.choose()
    opengl.require()
    if getattr(renderer, "viewer", None) is not None:
        renderer.viewer.make_context_current()  # each of a vector's environments has its own


def as_bytes(image: Any) -> Any:
    """Some environments, MinAtar's among them, give their colours from 0 to 1."""
    if image.dtype == np.uint8:
        return image
    scale = 255 if image.dtype.kind in "fb" and image.max() <= 1 else 1
    return np.rint(image * float(scale)).clip(0, 255).astype(np.uint8)


def render(env: Any) -> Any:
    """The mode is set here for one whose maker takes no render_mode."""
    late = env.render_mode is None and "rgb_array" in env.metadata.get("render_modes", ())
    if late:
        env.unwrapped.render_mode = "rgb_array"
    if env.render_mode != "rgb_array":
        raise Refusal("pictures need the render mode rgb_array, which it lacks")
    prepare_renderer(env)
    try:
        image = np.asarray(env.render())
    except gymnasium.error.DependencyNotInstalled as error:
        raise Refusal(f"pictures need another package: {error}") from None
    except (TypeError, AttributeError) as error:
        if not late:
            raise
        raise Refusal(
            f"render failed ({error!r}), and it was made with no render mode; let what makes it "
            "take the keyword render_mode, which env.render_mode sets"
        ) from None
    if image.ndim != 3 or image.shape[2] < 3 or not image.size:
        raise Refusal("render gave no RGB image; try env.render_mode=rgb_array")
    return as_bytes(image[:, :, :3])


def picture(env: Any, width: int, height: int) -> Any:
    image = render(env)
    for axis, size in enumerate((height, width)):  # each pixel is the mean of those that it covers
        if size != image.shape[axis]:
            edges = np.arange(size + 1) * image.shape[axis] // size
            counts = np.maximum(np.diff(edges), 1).reshape(-1, *[1] * (2 - axis))
            image = np.add.reduceat(image, edges[:-1], axis, np.uint32) // counts
    return image.astype(np.uint8)
