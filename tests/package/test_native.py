import pytest
from rondo_rl import native
from rondo_rl.errors import InputError


def test_a_command_returns_its_output():
    assert "cartpole-ppo" in native.rondo("presets")


def test_bad_input_is_a_value_error_with_the_cause():
    with pytest.raises(InputError, match="did you mean presets") as raised:
        native.rondo("prests")
    assert isinstance(raised.value, ValueError)
