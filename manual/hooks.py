"""MkDocs calls this to add the reference, and to make a page of the tutorial's notebook."""

import json
import re
import sys
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))  # MkDocs loads this file by its path

from manual import reference  # noqa: E402


def _output(output):
    data = {kind: "".join(lines) for kind, lines in output.get("data", {}).items()}
    if "image/png" in data:
        return f"![The cell's figure](data:image/png;base64,{''.join(data['image/png'].split())})"
    return f"```text\n{data.get('text/plain') or ''.join(output['text']).rstrip()}\n```"


def _tutorial():
    notebook = json.loads((ROOT / "notebooks" / "0-tutorial.ipynb").read_bytes())
    for cell in notebook["cells"]:
        text = "".join(cell["source"])
        if cell["cell_type"] == "code":
            yield f"```python\n{text}\n```"
            yield from map(_output, cell["outputs"])
        else:
            yield re.sub(r"\]\(\.\./docs/", "](", text)


def on_files(files, config):
    pages = {f"reference/{title.lower()}.md": reference.page(title) for title in reference.pages()}
    pages |= {"reference/index.md": reference.overview(), "tutorial.md": "\n\n".join(_tutorial())}
    pages["changelog.md"] = (ROOT / "CHANGELOG.md").read_text("utf-8").replace("](docs/", "](")
    for path, text in pages.items():
        if pointer := files.get_file_from_path(path):  # what those who read docs/ as files see
            files.remove(pointer)
        files.append(File.generated(config, path, content=text))
    return files
