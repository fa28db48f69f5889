import shutil
import subprocess
from pathlib import Path

import nbclient
import nbformat
import pytest

NOTEBOOKS = sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))


def test_the_notebooks_are_found():
    assert "0-tutorial" in [path.stem for path in NOTEBOOKS]


@pytest.mark.slow
@pytest.mark.compiled
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_at_a_small_size_and_shows_plots(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    if any("replicates=" in cell.source for cell in cells):
        assert "REPLICATES = " in cells[0].source
    cells[0].source += "\nREPLICATES = 3"
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert any("image/png" in output.get("data", {}) for cell in cells for output in cell.outputs)
    if path.stem == "0-tutorial" and shutil.which("pdflatex"):
        command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "page.tex"]
        subprocess.run(command, cwd=tmp_path / "runs" / "herd", check=True)
        assert "Overfull" not in (tmp_path / "runs" / "herd" / "page.log").read_text("latin-1")


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_can_be_read_without_running_it(path):
    """To store the outputs: python -m manual.notebooks notebooks/*.ipynb"""
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert any("image/png" in output.get("data", {}) for cell in cells for output in cell.outputs)
    assert path.stat().st_size < 200_000
