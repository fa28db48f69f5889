"""Users' text, made safe for each place where it is shown."""

import html
import re
import unicodedata
from collections.abc import Callable
from typing import Any

_MARKDOWN = {
    **{mark: f"\\{mark}" for mark in "\\`*_[]|$~"},
    "<": "&lt;",
    ">": "&gt;",
    "&": "&amp;",
}
_BIDI_CONTROLS = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def for_terminal(text: str) -> str:
    """Control characters are spelled out, so that none can move the cursor or reorder a line."""
    return "".join(
        repr(mark)[1:-1]
        if unicodedata.category(mark) in ("Cc", "Cs", "Zl", "Zp") or mark in _BIDI_CONTROLS
        else mark
        for mark in text
    )


def for_csv(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else text


def for_markdown(text: str) -> str:
    return for_terminal(text).translate(str.maketrans(_MARKDOWN))


def split_math(text: str) -> list[str]:
    """Text at the even places, and what stood between dollar signs at the odd ones."""
    return re.split(r"(?<!\\)\$([^$]*[^$\\])\$", text)


def with_math(text: str, escape: Callable[[str], str], math: bool) -> str:
    """Escaped, except for the mathematics if that is to be typeset."""
    parts = split_math(text) if math else [text]
    return "".join(
        f"${for_terminal(part)}$" if place % 2 else escape(part) for place, part in enumerate(parts)
    )


def for_plot(text: str, math: bool = False) -> str:
    """Matplotlib reads what stands between dollar signs as mathematics."""
    return with_math(text, lambda part: for_terminal(part).replace("$", r"\$"), math)


def display_width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(mark) else 1 + (unicodedata.east_asian_width(mark) in "WF")
        for mark in text
    )


def text_of(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def for_html(text: str) -> str:
    """A dollar sign in a span of its own cannot start mathematics in a notebook."""
    return html.escape(for_terminal(text)).replace("$", "<span>$</span>")


def encodable(text: str) -> str:
    """Half of an emoji, which JSON allows and UTF-8 does not, is spelled out."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
