"""The usual names of columns and labels, and how spellings are compared."""

import math
import re
from functools import lru_cache
from typing import Any

from fastduel.support.checks import shown


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These say "first" and "second" whatever the arm columns are called.
COMMON_SIDES = (("a", "b"), ("left", "right"), ("first", "second"))
SIDES = (
    *COMMON_SIDES,
    *(("1", "2"), ("0", "1"), ("x", "y"), ("i", "j"), ("one", "two")),
    *(("home", "away"), ("white", "black")),
)
ARM_WORDS = _set(
    "model arm item condition system player team option candidate method policy algorithm "
    "variant stimulus entity object ranker agent alternative llm generator bot name id"
)
# Columns that come in pairs, but describe the arms and do not name them.
DETAIL_WORDS = _set(
    "response responses conversation answer output text completion score scores rating elo "
    "tokens length len time latency votes count goals points rank prompt turn"
)
WIN_WORDS = _set("winner win wins won selected chosen preferred better best picked")
FILLER_WORDS = _set("is was has did the") | ARM_WORDS
WINNER_WORDS = _set("winner winning won chosen preferred selected")
LOSER_WORDS = _set("loser losing lost rejected")
# Often the outcome, but only when no column is more plainly so.
OUTCOME_WORDS = _set(
    "label outcome result choice preference vote verdict decision judgment judgement selection"
)
EVALUATOR_WORDS = _set(
    "evaluator judge worker annotator rater observer voter user labeler labeller reviewer "
    "participant performer assessor respondent grader"
)
# These may as well be the topic of the prompt, or a group of votes.
WEAK_EVALUATOR_WORDS = _set("subject visitor student")
COUNTS = _set(
    "count counts n weight weights frequency freq times votes nvotes numvotes votecount "
    "numberofvotes totalvotes"
)
SWAP_WORDS = _set("swap swapped flip flipped reversed switched")
TIE_FLAGS = _set("tie tied draw bothbad bothgood bothequal tiebothbad tiebothgood")
TIE_COUNTS = _set("ties draws nties numties")
TIES = _set(
    "tie tied ties draw drawn equal equally same both neither bothbad bothgood tiebothbad "
    "tiebothgood botharebad botharegood equallygood equallybad nopreference nodifference "
    "indifferent aboutthesame = == a=b 0.5 1/2 1/2-1/2 ½"
)
TRUE = _set("1 true t yes y")
FALSE = _set("0 false f no n")

_WORD = re.compile(r"[^\W\d_]+|\d+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


@lru_cache(maxsize=1024)
def words(name: str) -> tuple[str, ...]:
    """`isASelected`, `is_a_selected` and `Is A selected` have the same words."""
    spaced = _CAMEL_HUMP.sub(" ", re.sub(r"^(Input|Answer)\.", "", name)).casefold()
    return tuple(_WORD.findall(re.sub(r"not[\W_]*(chosen|selected|preferred)", "rejected", spaced)))


def as_number(text: str) -> float:
    """NaN if it is none. A comma is a decimal mark."""
    text = text.replace("−", "-")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan


def key(text: str) -> str:
    """Equal for spellings that differ only in case, spacing or the form of a number."""
    if not math.isnan(number := as_number(text)):
        return repr(number).removesuffix(".0")
    return re.sub(r"[\s_()\[\].,:]|(?<=[^\W\d])-", "", text.replace("−", "-").casefold()) or text


def option(**choices: Any) -> str:
    """How to make a choice, in Python and on the command line."""
    keywords, flags = [], []
    for name, value in choices.items():
        texts = list(map(str, value if isinstance(value, list) else [value]))
        is_bare = re.fullmatch(r"-?\d+(\.\d+)?|\.\.\.", texts[0]) and key(texts[0]) == texts[0]
        written = shown(value) if isinstance(value, list) else texts[0] if is_bare else shown(value)
        keywords.append(f"{name}={written}")
        for text in texts:
            is_basic = re.fullmatch(r"[\w.-]{1,80}", text)
            flags.append(f"--{name.replace('_', '-')} {text if is_basic else shown(text)}")
    return f"{', '.join(keywords)} ({' '.join(flags)})"
