"""An environment with a parameter called history."""

from samples import Quick


class Own(Quick):
    def __init__(self, history=1):
        super().__init__(length=history)
