"""Users' text, made safe for each place where it is shown."""

import html
import unicodedata
from typing import Any

_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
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


def for_latex(text: str) -> str:
    return for_terminal(text).translate(str.maketrans(_LATEX))


def for_markdown(text: str) -> str:
    return for_terminal(text).translate(str.maketrans(_MARKDOWN))


def for_plot(text: str) -> str:
    """Matplotlib reads what stands between dollar signs as mathematics."""
    return for_terminal(text).replace("$", r"\$")


def display_width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(mark) else 1 + (unicodedata.east_asian_width(mark) in "WF")
        for mark in text
    )


def tick_of(value: Any) -> str:
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    return text if len(text) <= 48 else f"{text[:30]}…{text[-15:]}"


def for_html(text: str) -> str:
    """A dollar sign in a span of its own cannot start mathematics in a notebook."""
    return html.escape(for_terminal(text)).replace("$", "<span>$</span>")


def encodable(text: str) -> str:
    """Half of an emoji, which JSON allows and UTF-8 does not, is spelled out."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
