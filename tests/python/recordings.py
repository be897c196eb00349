"""Environments to record, and a check of the recording by OpenCV's decoder."""

import os
import sys

import gymnasium
import numpy as np
from gymnasium import spaces

STEPS = 6


def scene(steps):
    image = np.full((50, 100, 3), (10, 20, 200), np.uint8)
    image[20:30, 10 * steps : 10 * steps + 10] = (250, 40 * steps, 0)
    return image


class Blind(gymnasium.Env):
    observation_space = spaces.Box(0, STEPS, (1,), np.float32)
    action_space = spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.full(1, self.steps, np.float32), 1.0, self.steps == STEPS, False, {}


class Slider(Blind):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}

    def render(self):
        return scene(self.steps)


class Easel(Slider):
    """It draws only if it was made to, and like highway-env not under SDL's dummy driver."""

    def __init__(self, render_mode=None):
        self.render_mode = render_mode
        self.draws = render_mode == "rgb_array" and os.environ["SDL_VIDEODRIVER"] != "dummy"

    def render(self):
        return super().render() * self.draws


def check(gif, square_png):
    import cv2

    read, animation = cv2.imreadanimation(gif)
    assert read and animation.loop_count == 0
    assert list(animation.durations) == [200] * STEPS + [1000], animation.durations
    for steps, frame in enumerate(animation.frames):
        assert np.array_equal(frame[:, :, 2::-1], scene(steps).repeat(4, 0).repeat(4, 1)), steps

    square = cv2.imread(square_png)[:, :, ::-1]
    assert square.shape == (100, 100, 3) and np.array_equal(square[25:75], scene(STEPS))


if __name__ == "__main__":
    check(*sys.argv[1:])
