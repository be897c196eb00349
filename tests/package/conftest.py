import pytest


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Each test has its own directory, and its own notes of allowed code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if anything is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("no_skips") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nFAILED: tests were skipped", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
