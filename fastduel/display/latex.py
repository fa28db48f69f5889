"""Escaping of any text, so that pdflatex compiles it with no package."""

import itertools
import re
import unicodedata

from fastduel.display.text import for_terminal

_SYMBOLS = """
αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi
πpi ρrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda
ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega ±pm ×times ·cdot ≤leq ≥geq ≠neq ≈approx ∞infty →rightarrow
←leftarrow ∈in √surd ℓell
"""
_ESCAPES = {
    **{word[0]: f"$\\{word[1:]}$" for word in _SYMBOLS.split()},
    **{mark: f"$^{digit}$" for digit, mark in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{mark: f"$_{digit}$" for digit, mark in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # after \\ they would be its arguments
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r'\texttt{"}',
    "−": "$-$",
    "†": r"$^\dagger$",
}
_AS_TYPED = "ßæÆøØœŒłŁı¡¿§©®°µ¼½¾£¥€–—‘’“”…"
_ACCENTS = {
    **dict(zip("\u0300\u0301\u0302\u0303\u0304\u0307\u0308", "`'^~=.\"", strict=True)),
    **dict(zip("\u0306\u030a\u030b\u030c\u0323\u0327", "urHvdc", strict=True)),
}
_MATH_ACCENTS = dict(
    zip("\u0301\u0302\u0303\u0304\u0307", ("acute", "hat", "tilde", "bar", "dot"), strict=True)
)


def _escaped(letter: str) -> str | None:
    """Return LaTeX for a letter with its accents, or None if LaTeX's own fonts lack it."""
    base, *accents = list(unicodedata.normalize("NFD", letter))
    if letter in _ESCAPES:
        return _ESCAPES[letter]
    text = _ESCAPES.get(base, base if base.isascii() or base in _AS_TYPED else None)
    if text is None or not accents:
        return text
    is_math = text.startswith("$")  # a Greek letter, which takes the accents of mathematics
    commands = _MATH_ACCENTS if is_math else _ACCENTS
    if not (base.isalpha() and set(accents) <= commands.keys()):
        return None
    text = text.strip("$")
    for accent in accents:
        text = f"\\{commands[accent]}{{{text}}}"
    return f"${text}$" if is_math else text


def _letters(text: str) -> list[str]:
    """Split a text into letters, each with the accents that follow it."""
    letters: list[str] = []
    for mark in unicodedata.normalize("NFC", text):
        if letters and mark in _ACCENTS:
            letters[-1] += mark
        else:
            letters.append(mark)
    return letters


def for_latex(text: str) -> str:
    """Escape a text. XeLaTeX and LuaLaTeX show other scripts, and pdflatex their code points."""
    parts = []
    letters = _letters(for_terminal(text))
    for is_foreign, run in itertools.groupby(letters, lambda letter: _escaped(letter) is None):
        if is_foreign:
            word = "".join(run)
            codes = " ".join(f"U+{ord(mark):04X}" for mark in word)
            kept = word.translate(str.maketrans({k: v for k, v in _ESCAPES.items() if k.isascii()}))
            parts.append(rf"\ifdefined\Umathchar {kept}\else({codes})\fi{{}}")
        else:
            parts += [_escaped(letter) or "" for letter in run]
    return re.sub("-(?=-)", "-{}", "".join(parts))  # or hyphens would join into a dash
