"""Users' text, made safe for each place where it is shown."""

import html
import re
import unicodedata
from collections.abc import Callable
from typing import Any

_MARKDOWN = str.maketrans({mark: f"\\{mark}" for mark in "\\`*_[]|$~"})
_BIDI_CONTROLS = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def for_terminal(text: str) -> str:
    """Spell out control characters, so that none can move the cursor or reorder a line."""
    return "".join(
        repr(mark)[1:-1]
        if unicodedata.category(mark) in ("Cc", "Cs", "Zl", "Zp") or mark in _BIDI_CONTROLS
        else mark
        for mark in text
    )


def for_csv(text: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else text


def for_markdown(text: str) -> str:
    return html.escape(for_terminal(text), quote=False).translate(_MARKDOWN)


def split_math(text: str) -> list[str]:
    """Split at dollar signs. Text is at the even places, and mathematics at the odd ones."""
    return re.split(r"(?<!\\)\$([^$]*[^$\\])\$", text)


def with_math(text: str, escape: Callable[[str], str], math: bool) -> str:
    """Escape a text, except for its mathematics if `math` is true."""
    parts = split_math(text) if math else [text]
    return "".join(
        f"${for_terminal(part)}$" if place % 2 else escape(part) for place, part in enumerate(parts)
    )


def for_plot(text: str, math: bool = False) -> str:
    """Escape a text for Matplotlib, which typesets what stands between dollar signs."""
    return with_math(text, lambda part: for_terminal(part).replace("$", r"\$"), math)


def display_width(text: str) -> int:
    marks = (mark for mark in text if not unicodedata.combining(mark))
    return sum(2 if unicodedata.east_asian_width(mark) in ("W", "F") else 1 for mark in marks)


def text_of(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def for_html(text: str) -> str:
    """Escape a text. Each dollar sign gets a span, or a notebook would start mathematics there."""
    return html.escape(for_terminal(text)).replace("$", "<span>$</span>")


def encodable(text: str) -> str:
    """Spell out half of an emoji (a lone surrogate), which JSON allows and UTF-8 does not."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
