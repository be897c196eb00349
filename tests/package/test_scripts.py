import pytest
from sb3_scripts import SCRIPTS, run_script, with_rondo


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_script_runs_with_only_the_import_changed(script):
    run_script(with_rondo(script.read_text()))
