"""Run notebooks, and store their outputs small and free of anything about this machine.

python -m manual.notebooks notebooks/*.ipynb
"""

import base64
import io
import sys
import tempfile

import nbclient
import nbformat
from PIL import Image


def _in_fewer_colours(png):
    image = io.BytesIO()
    colours = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    colours.quantize(256, Image.Quantize.MAXCOVERAGE).save(image, "png", optimize=True)
    return base64.b64encode(image.getvalue()).decode()


def _is_transient(output):
    """Say whether it is progress or a warning, which would name this machine's paths."""
    return output.get("name") == "stderr" or output.get("text", "").startswith(("\r", "Compiling "))


def refresh(path):
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        resources = {"metadata": {"path": folder}}
        nbclient.NotebookClient(notebook, resources=resources, record_timing=False).execute()
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec}
    for cell in notebook.cells:
        if cell.cell_type != "code":
            continue
        cell.outputs = [output for output in cell.outputs if not _is_transient(output)]
        for output in cell.outputs:
            if "image/png" in output.get("data", {}):
                output.data["image/png"] = _in_fewer_colours(output.data["image/png"])
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for path in sys.argv[1:]:
        refresh(path)
