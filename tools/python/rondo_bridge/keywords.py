"""From the text of the env.* settings to keyword arguments."""

import ast
import contextlib
import json
from typing import Any

from rondo_bridge import Refusal
from rondo_bridge.maker_settings import suggestion
from rondo_bridge.parameters import Parameter, Parameters

FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class FalseWord(str):
    """For a parameter of unknown type: "off" is still that text, and is false as a condition."""

    def __bool__(self) -> bool:
        return False


def parse_value(text: str) -> Any:
    """JSON, or a Python literal, or else the text itself. Nothing is evaluated."""
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError, TypeError):
            return parse(text)
    return text


def value_for(key: str, text: str, parameters: Parameters, strict: bool) -> Any:
    value, flag = parse_value(text), FLAGS.get(text.strip().lower())
    if value is not text:
        return value
    parameter = parameters.named.get(key, Parameter())
    is_flag, words = bool(parameter.kinds & {"bool", "bool_"}), parameters.texts.get(key, set())
    takes_text = "str" in parameter.kinds or bool(words)
    if takes_text and (not is_flag or text in words):
        return text
    plain = text.lower() in ("true", "false")
    if flag is not None and (is_flag or plain or "int" in parameter.kinds):
        return flag
    # A default of False may stand for no file, say, so only a word is refused as a typo.
    if strict and is_flag and not takes_text and (parameter.declared or text.isalpha()):
        raise Refusal(
            f"env.{key} must be true or false, not {text!r}; to pass text, put it in quotes: "
            f"'env.{key}=\"{text}\"'"
        )
    return FalseWord(text) if flag is False else text


def name_for(key: str, parameters: Parameters, strict: bool) -> str:
    """A setting's key matches a name in any letter case, and otherwise stays as it was typed."""
    alike = [name for name in parameters.named if name.lower() == key.lower()]
    if key in alike:
        return key
    if len(alike) > 1 and strict:
        raise Refusal(f"env.{key} could be {' or '.join(alike)}; spell it as one of them")
    if alike:
        return alike[0]
    # The bridge sets the render mode of an environment that ignores the argument.
    if strict and parameters.gathers and parameters.complete and key != "render_mode":
        raise Refusal(
            f"env.{key}: it takes no such keyword argument, and its ** parameter would drop it"
            f"{suggestion(key, parameters.named)}"
        )
    return key


def keywords_for(settings: dict[str, str], parameters: Parameters, strict: bool) -> dict[str, Any]:
    """Without `strict`, it refuses nothing that a stored run may have been trained with."""
    names = {name_for(key, parameters, strict): text for key, text in settings.items()}
    return {name: value_for(name, text, parameters, strict) for name, text in names.items()}
