"""The DeepMind Control Suite through dm_control, from states or pixels, with no display."""

import math
import struct
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from rondo_bridge import Refusal, opengl
from rondo_bridge.maker_settings import read_settings, suggestion, within

EPISODE_TICKS = 1000
RENDER_SIZE = 240
# For a motor with no limit, which dm_control gives as 1e10. Only LQR has such motors, and their
# optimal controls stay below 6.
FREE_MOTOR_BOUND = 10
STATE_HEADER = struct.Struct("<II")  # the episode's seed and its ticks; MuJoCo's state follows


@dataclass(frozen=True)
class Settings:
    from_pixels: bool = False
    repeat: int = within(1, 1, 100)  # ticks for which an action is held
    size: int = within(84, 8, 480)
    history: int = within(3, 1, 16)  # of pictures
    camera: int = within(-1, -1, 100)  # -1 is the one that papers use
    plain: bool = False  # no shadows, reflections or anti-aliasing


opengl.choose()  # dm_control reads the choice as it is imported

import mujoco  # noqa: E402
from dm_control import suite  # noqa: E402
from dm_control.mujoco import Camera  # noqa: E402

WHOLE_STATE = mujoco.mjtState.mjSTATE_INTEGRATION


def load_task(name: str) -> Any:
    tasks = {f"{domain}_{task}": (domain, task) for domain, task in suite.ALL_TASKS}
    if name not in tasks:
        raise Refusal(f"dm_control has no task called '{name}'{suggestion(name, tasks)}")
    # We count the ticks, so that a loaded state can set them. Some models are drawn at random.
    return suite.load(*tasks[name], task_kwargs={"random": 0, "time_limit": math.inf})


def open_context_only_for_pictures(physics: Any) -> None:
    """Escape asks `if physics.contexts` before it uploads its terrain, and asking opens one."""
    usual = type(physics)

    class Physics(usual):  # type: ignore[misc, valid-type]
        draws = False

        @property
        def contexts(self) -> Any:
            return super().contexts if self.draws else None

    physics.__class__ = Physics


class Control(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"]}
    render_mode = "rgb_array"

    def __init__(self, name: str, settings: Settings) -> None:
        self.settings = settings
        self.world = load_task(name)
        self.physics = self.world.physics
        open_context_only_for_pictures(self.physics)
        self.episode_seed = self.ticks = 0
        self.cameras: dict[int, Any] = {}  # by the side of their pictures

        usual_camera = 2 if name.startswith("quadruped") else 0
        self.camera = usual_camera if settings.camera < 0 else settings.camera
        if self.camera >= self.physics.model.ncam:
            raise Refusal(f"env.camera must be below {self.physics.model.ncam} for {name}")
        if settings.plain:
            quality = self.physics.model.vis.quality
            quality.shadowsize = quality.offsamples = 0

        bounds = self.world.action_spec()
        free = bounds.maximum >= mujoco.mjMAXVAL
        self.action_space = gymnasium.spaces.Box(
            np.where(free, -FREE_MOTOR_BOUND, bounds.minimum).astype(np.float32),
            np.where(free, FREE_MOTOR_BOUND, bounds.maximum).astype(np.float32),
        )
        shape = self.observe(self.world.reset()).shape
        if settings.from_pixels:
            self.observation_space = gymnasium.spaces.Box(0, 255, shape, np.uint8)
            self.rondo_history = settings.history
        else:
            self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, shape, np.float32)
        self.numbers = np.zeros(mujoco.mj_stateSize(self.physics.model.ptr, WHOLE_STATE))
        self.rondo_state_bytes = STATE_HEADER.size + self.numbers.nbytes

    def picture(self, size: int) -> Any:
        # physics.render makes a camera each time, which takes longer than a plain picture.
        if size not in self.cameras:
            opengl.require()
            self.physics.draws = True
            self.cameras[size] = Camera(self.physics, size, size, self.camera)
        flags = {"shadow": False, "reflection": False} if self.settings.plain else {}
        return self.cameras[size].render(render_flag_overrides=flags).copy()

    def observe(self, moment: Any) -> Any:
        if self.settings.from_pixels:
            return self.picture(self.settings.size)
        parts = [np.ravel(part) for part in moment.observation.values()]
        return np.concatenate(parts).astype(np.float32)

    def begin_episode(self, seed: int) -> Any:
        self.episode_seed, self.ticks = seed, 0
        self.world.task.random.seed(seed)
        return self.world.reset()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self.observe(self.begin_episode(int(self.np_random.integers(2**32)))), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward = 0.0
        for _ in range(self.settings.repeat):
            moment = self.world.step(action)
            reward += float(moment.reward)
            self.ticks += 1
            over = moment.last() or self.ticks >= EPISODE_TICKS
            if over:
                break
        terminated = bool(moment.discount == 0)
        return self.observe(moment), reward, terminated, over and not terminated, {}

    def render(self) -> Any:
        return self.picture(RENDER_SIZE)

    def close(self) -> None:
        self.physics.free()

    def rondo_save(self) -> bytes:
        mujoco.mj_getState(self.physics.model.ptr, self.physics.data.ptr, self.numbers, WHOLE_STATE)
        return STATE_HEADER.pack(self.episode_seed, self.ticks) + self.numbers.tobytes()

    def rondo_load(self, state: bytes) -> None:
        if len(state) != self.rondo_state_bytes:
            raise Refusal(f"a state has {self.rondo_state_bytes} bytes, not {len(state)}")
        seed, ticks = STATE_HEADER.unpack_from(state)
        self.begin_episode(seed)  # tasks place their targets in the model, which the state omits
        self.ticks = ticks
        self.numbers[:] = np.frombuffer(state, np.float64, offset=STATE_HEADER.size)
        model, data = self.physics.model.ptr, self.physics.data.ptr
        mujoco.mj_setState(model, data, self.numbers, WHOLE_STATE)
        mujoco.mj_step1(model, data)  # dm_control stops each tick half way into the next


def make(name: str, training: bool, /, **given: Any) -> gymnasium.Env:
    return Control(name, read_settings(Settings, given))
