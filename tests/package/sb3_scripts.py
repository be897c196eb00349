"""The scripts under scripts/ are written for Stable-Baselines3."""

import os
import re
import subprocess
import sys
from pathlib import Path

SCRIPTS = sorted(Path(__file__).with_name("scripts").glob("*.py"))
IMPORT = re.compile(r"^from (stable_baselines3|sb3_contrib)\b", re.MULTILINE)


def with_rondo(source):
    changed, count = IMPORT.subn("from rondo_rl", source)
    assert count > 0
    return changed


def run_script(source):
    Path("script.py").write_text(source)
    done = subprocess.run(
        [sys.executable, "script.py"],
        env=os.environ | {"MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stdout + done.stderr
