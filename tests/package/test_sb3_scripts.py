import pytest
from sb3_scripts import SCRIPTS, run_script

pytest.importorskip("sb3_contrib")


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_script_runs_under_stable_baselines3(script):
    run_script(script.read_text())
