"""An environment that drives a simulator, which takes a while to shut down."""

import os
import time

from gymnasium.envs.classic_control import CartPoleEnv


def note(word):
    with open("rigs.log", "a") as log:
        log.write(f"{word}\n")


class Rig(CartPoleEnv):
    def __init__(self):
        super().__init__()
        note("made")

    def step(self, action):
        print("a step " * 100)
        if os.path.exists("slow"):
            note("slowed")
            time.sleep(0.5)
        return super().step(action)

    def close(self):
        time.sleep(0.2)
        print("shutting down")
        note("closed")
