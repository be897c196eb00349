"""Seeds ale-py's own environments without loading the ROM again, which is slow.

Loading leaves the same state for every seed, but for the generator of sticky actions. So that state
is kept, and restored with the generator that the seed would have made. The episodes are the same.
"""

import re
import struct
from typing import Any

import ale_py
import numpy as np

LENGTH = struct.Struct("<I")  # before each text of a serialized state
MACHINE_AT = 24  # where the text of the whole machine begins; the generator's is its last part
GENERATOR = re.compile(rb"(?<=\0)(?:\d+ ){624}624")  # std::mt19937, as a stream prints a fresh one


def serialized(ale: Any) -> bytes:
    return bytes(ale.cloneState(include_rng=True).serialize())


def speed_up(game: Any) -> None:
    """`game` is an AtariEnv. One that draws as it loads, as Berzerk does, is left as it is."""
    loaded = serialized(game.ale)
    found = GENERATOR.search(loaded)
    if not found:
        return
    machine = loaded[MACHINE_AT + LENGTH.size : found.start() - LENGTH.size]

    def seeded() -> bytes:
        words = np.random.RandomState(game.ale.getInt("random_seed") % 2**32).get_state()[1]
        generator = " ".join(map(str, [*words.tolist(), 624])).encode()
        text = machine + LENGTH.pack(len(generator)) + generator
        return loaded[:MACHINE_AT] + LENGTH.pack(len(text)) + text + loaded[found.end() :]

    if seeded() == loaded:
        game.load_game = lambda: game.ale.restoreState(ale_py.ALEState(seeded()))
