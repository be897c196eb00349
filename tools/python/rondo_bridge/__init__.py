"""The Python side of Rondo's bridge to Gymnasium. actor/env/python is the other side."""


class Refusal(Exception):
    """Something that the user has to put right. It is shown without a traceback."""
