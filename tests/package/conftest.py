import pytest


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Each test has its own directory, and its own notes of allowed code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
