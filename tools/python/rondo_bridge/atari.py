"""Atari games through ale-py, preprocessed as by Mnih et al. (2015)."""

import math
import struct
from dataclasses import dataclass
from typing import Any

import ale_py
import ale_py.roms
import gymnasium
import numpy as np

from rondo_bridge import Refusal
from rondo_bridge.maker_settings import read_settings, suggestion, within

NOOP = 0
# The generator, the score, the part of it given as rewards, the last action, whether the next
# episode continues the game, and the length of the emulator's state. The frame and that follow.
STATE_HEADER = struct.Struct("<QqqB?I")
STATE_SLACK = 256  # the emulator writes numbers of varying length


@dataclass(frozen=True)
class Settings:
    sticky: float = within(0.25, 0, 1)  # the chance that a frame keeps the action before
    life_loss: bool = False  # in training, a lost life ends the episode
    fire: bool = False  # each life starts by itself
    clip_rewards: bool = True  # in training, a reward is the sign of the points
    noops: int = within(30, 0, 1000)  # a game starts with 1 to this many idle frames
    repeat: int = within(4, 1, 100)  # frames in a step
    size: int = within(84, 8, 160)
    history: int = within(4, 1, 16)
    max_frames: int = within(108_000, 2000, 2**31 - 1)
    all_actions: bool = False  # all 18, and not only those that the game uses


def area_weights(source: int, target: int) -> Any:
    """[target, source]: how much of each source pixel lies in each target pixel, in whole units.

    The pattern repeats along the side, and this is one period of it.
    """
    periods = math.gcd(source, target)
    source, target = source // periods, target // periods
    old = np.arange(source + 1) * target
    new = np.arange(target + 1)[:, None] * source
    overlap = np.minimum(new[1:], old[1:]) - np.maximum(new[:-1], old[:-1])
    return overlap.clip(min=0).astype(np.float32)


class AreaResize:
    """Every sum is a whole number below 2^24, so any BLAS on any machine gives the same bits."""

    def __init__(self, height: int, width: int, size: int) -> None:
        self.size = size
        self.rows = area_weights(height, size)
        self.columns = area_weights(width, size).T.copy()
        self.area = self.rows[0].sum() * self.columns[:, 0].sum()

    def __call__(self, screen: Any) -> Any:
        bands = screen.astype(np.float32).reshape(-1, self.rows.shape[1], screen.shape[1])
        sums = (self.rows @ bands).reshape(-1, len(self.columns)) @ self.columns
        return np.rint(sums / self.area).astype(np.uint8).reshape(self.size, self.size, 1)


def load_game(name: str) -> Any:
    """The name is looked up first, since the emulator exits when it cannot read a ROM."""
    games = {rom.title().replace("_", ""): rom for rom in ale_py.roms.get_all_rom_ids()}
    rom = games.get(name, name)
    if rom not in games.values():
        raise Refusal(f"ale-py has no game called '{name}'{suggestion(name, games)}")
    path = ale_py.roms.get_rom_path(rom)
    if path is None or not ale_py.ALEInterface.isSupportedROM(str(path)):
        raise Refusal(f"ale-py has no ROM of '{name}' that one player can play")
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    ale = ale_py.ALEInterface()
    ale.setInt("random_seed", 0)
    # The emulator's state leaves out the action that sticks, so actions stick in `Atari.emulate`.
    ale.setFloat("repeat_action_probability", 0.0)
    ale.loadROM(str(path))
    ale.reset_game()
    return ale


class Atari(gymnasium.Env):
    render_mode = "rgb_array"
    rondo_figures = ("score",)

    def __init__(self, name: str, settings: Settings, training: bool) -> None:
        self.settings = settings
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 60 / settings.repeat}
        self.ends_with_life = training and settings.life_loss
        self.clips = training and settings.clip_rewards
        self.ale = ale = load_game(name)
        actions = ale.getLegalActionSet() if settings.all_actions else ale.getMinimalActionSet()
        self.actions = [action.value for action in actions]
        # Some games wait for a move as well as for the button.
        can_fire = len(actions) > 2 and actions[1] == ale_py.Action.FIRE
        self.opening = self.actions[1:3] if settings.fire and can_fire else []

        height, width = ale.getScreenDims()
        self.resize = AreaResize(height, width, settings.size)
        self.screens = np.zeros((2, height, width), np.uint8)
        # Restoring is far quicker than a reset, and leaves nothing of the game before.
        self.start = ale.cloneState()
        self.start_frame = self.frame = self.resize(ale.getScreenGrayscale())
        self.generator = self.score = self.rewarded = 0
        self.held = NOOP
        self.continues = False

        self.action_space = gymnasium.spaces.Discrete(len(actions))
        self.observation_space = gymnasium.spaces.Box(0, 255, self.frame.shape, np.uint8)
        self.rondo_history = settings.history
        self.rondo_state_bytes = (
            STATE_HEADER.size + self.frame.size + len(self.start.serialize()) + STATE_SLACK
        )

    def draw(self) -> float:
        """Uniform from 0 to 1, by Knuth's generator, whose whole state is one number."""
        self.generator = (self.generator * 6364136223846793005 + 1442695040888963407) % 2**64
        return (self.generator >> 11) / 2**53

    def out_of_time(self) -> bool:
        return self.ale.getEpisodeFrameNumber() >= self.settings.max_frames

    def over(self) -> bool:
        return self.ale.game_over() or self.out_of_time()

    def emulate(self, action: int) -> None:
        if not self.settings.sticky or self.draw() >= self.settings.sticky:
            self.held = action
        self.score += self.ale.act(self.held)

    def play(self, action: int, frames: int) -> None:
        """Sprites flicker, so the picture is the brighter of the last two frames."""
        seen = 0
        for left in reversed(range(frames)):
            self.emulate(action)
            over = self.over()
            if left < 2 or over:
                self.ale.getScreenGrayscale(self.screens[seen])
                seen += 1
            if over:
                break
        self.frame = self.resize(np.maximum(self.screens[0], self.screens[seen - 1]))

    def begin_life(self, actions: list[int]) -> None:
        for action in actions:
            if not self.over():
                self.play(action, self.settings.repeat)

    def begin_game(self) -> None:
        self.ale.restoreState(self.start)
        self.frame = self.start_frame
        self.score = self.rewarded = 0
        self.held = NOOP
        if self.settings.noops:
            for _ in range(int(self.draw() * self.settings.noops)):
                self.emulate(NOOP)
            self.play(NOOP, 1)
        self.begin_life(self.opening)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.generator = int(self.np_random.integers(2**63))
        if not self.continues:
            self.begin_game()
        self.continues = False
        return self.frame.copy(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        lives = self.ale.lives()
        self.play(self.actions[action], self.settings.repeat)
        life_lost = self.ale.lives() < lives
        # Evaluation needs this too: a policy that never had to fire would wait for ever.
        if life_lost and self.opening:
            self.begin_life([NOOP, *self.opening])

        points, self.rewarded = self.score - self.rewarded, self.score
        reward = (points > 0) - (points < 0) if self.clips else points
        terminated = self.ale.game_over() or (life_lost and self.ends_with_life)
        self.continues = terminated and not self.over()
        info = {"score": self.score} if self.over() else {}
        truncated = self.out_of_time() and not terminated
        return self.frame.copy(), float(reward), terminated, truncated, info

    def render(self) -> Any:
        return self.ale.getScreenRGB()

    def rondo_save(self) -> bytes:
        emulator = self.ale.cloneState().serialize()
        header = STATE_HEADER.pack(
            self.generator, self.score, self.rewarded, self.held, self.continues, len(emulator)
        )
        return (header + self.frame.tobytes() + emulator).ljust(self.rondo_state_bytes, b"\0")

    def rondo_load(self, state: bytes) -> None:
        if len(state) != self.rondo_state_bytes:
            raise Refusal(f"a state has {self.rondo_state_bytes} bytes, not {len(state)}")
        generator, score, rewarded, held, continues, length = STATE_HEADER.unpack_from(state)
        frame_end = STATE_HEADER.size + self.frame.size
        if held not in (NOOP, *self.actions) or frame_end + length > len(state):
            raise Refusal("the state is damaged")
        self.ale.restoreState(ale_py.ALEState(bytes(state[frame_end : frame_end + length])))
        pixels = bytes(state[STATE_HEADER.size : frame_end])
        self.frame = np.frombuffer(pixels, np.uint8).reshape(self.frame.shape)
        self.generator, self.score, self.rewarded = generator, score, rewarded
        self.held, self.continues = held, continues


def make(name: str, training: bool, /, **given: Any) -> gymnasium.Env:
    return Atari(name, read_settings(Settings, given), training)
