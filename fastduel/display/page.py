"""A self-contained HTML page."""

import base64
import html
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastduel.display.tables import format_table
from fastduel.display.text import for_html
from fastduel.support.files import write_text

_HEAD = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.6rem; } h2 { font-size: 1.15rem; margin-top: 2rem; }
.wide { overflow: auto; max-height: 40rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; }
td[style*=right] { white-space: nowrap; }
th { position: sticky; top: 0; background: #f4f4f4; }
pre { background: #f4f4f4; padding: .8rem; white-space: pre-wrap; overflow-wrap: anywhere; }
img { max-width: 100%; }
</style>"""


def heading(text: str) -> str:
    return f"<h2>{for_html(text)}</h2>"


def paragraph(text: str) -> str:
    return f"<p>{for_html(text)}</p>"


def code(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>"


def table(rows: pa.Table) -> str:
    return f'<div class="wide">{format_table(rows, "html")}</div>'


def image(figure: Any, description: str) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=120, metadata={"Software": None})
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    size = round(figure.get_figwidth() * 90)
    return f'<p><img alt="{html.escape(description)}" width="{size}" src="{source}"></p>'


def write_page(path: Path, title: str, blocks: Iterable[str]) -> None:
    opening = f"{_HEAD}<title>{html.escape(title)}</title></head><body><h1>{for_html(title)}</h1>"
    content = "\n".join([opening, *blocks, "</body></html>\n"])
    write_text(path, content)
