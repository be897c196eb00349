"""Python values as words of a command line. The programs check the names and the values."""

import os
from collections.abc import Mapping

from rondo_rl.errors import InputError


def value_text(key: str, value: object) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if isinstance(value, int | float):
        return str(value)
    if key.startswith(("env.", "eval.env.")) and isinstance(value, list | tuple | dict | None):
        return repr(value)  # a Python environment reads it as a literal
    if isinstance(value, list | tuple):
        return ",".join(value_text(key, item) for item in value)
    raise InputError(f"{key} must be a number, a flag, text or a list of them, and is {value!r}")


def setting_words(settings: Mapping[str, object]) -> list[str]:
    for key in settings:
        if "=" in key or "/" in key:
            raise InputError(f'{key!r} is no name of a setting; they are like "algo.lr"')
    return [f"{key}={value_text(key, value)}" for key, value in settings.items()]


def option_words(options: Mapping[str, object]) -> list[str]:
    """None and False leave an option out, and a list repeats it."""
    words = []
    for name, given in options.items():
        option = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is True:
                words.append(option)
            elif value is not None and value is not False:
                words.append(f"{option}={value_text(name, value)}")
    return words
