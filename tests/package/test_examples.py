"""Runs the example notebook, and the Python of the README and of the manual."""

import re
from pathlib import Path

import nbclient
import nbformat
import pytest
from sb3_scripts import run_script

ROOT = Path(__file__).parents[2]


def test_notebook_docks_the_boats(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(ROOT / "docs/examples/dock.ipynb", as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)

    nbclient.execute(notebook, cwd=str(tmp_path), timeout=240)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    text = "".join(output.get("text", "") for output in outputs)
    assert "100%" in text and "Warning" not in text, text
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    assert float(re.search(r"ends (\S+) m", text)[1]) < 1


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/experiments.md"])
def test_python_in_the_manual_runs(page):
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert blocks
    run_script("\n".join(blocks))
