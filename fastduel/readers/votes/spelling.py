"""Lists the usual names of columns and labels, and compares spellings."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import product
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
# Nothing marks the start of a word in names such as `modela` and `LEFTITEM`.
_LONG_SIDES = ["left", "right", "first", "second"]
_COMPOUNDS = [*product(ARM_WORDS, ["a", "b", *_LONG_SIDES]), *product(_LONG_SIDES, ARM_WORDS)]
RUN_TOGETHER: dict[Any, tuple[str, ...]] = {("".join(parts),): parts for parts in _COMPOUNDS}
# Columns that come in pairs, but describe the arms and do not name them.
DETAIL_WORDS = _set(
    "response responses conversation answer output text completion score scores rating elo "
    "tokens length len time latency votes count goals points rank prompt turn"
)
WIN_WORDS = _set("winner win wins won selected chosen preferred better best picked")
FILLER_WORDS = _set("is was has did the") | ARM_WORDS
WINNER_WORDS = _set("winner winning won chosen preferred selected")
LOSER_WORDS = _set("loser losing lost rejected")
# Often the outcome, but only when no column is more clearly so.
OUTCOME_WORDS = _set(
    "label outcome result choice preference vote verdict decision judgment judgement selection"
)
EVALUATOR_WORDS = _set(
    "evaluator judge worker annotator rater observer voter user labeler labeller reviewer "
    "participant performer assessor respondent grader"
)
# These may as well be the topic of the prompt, or a group of votes.
WEAK_EVALUATOR_WORDS = _set("subject visitor student")
SETTING_WORDS = ARM_WORDS | _set("level version size setting step checkpoint temperature seed")
SCORE_WORDS = _set("score scores goals points pts runs")
COUNTS = _set(
    "count counts n weight weights frequency freq times votes nvotes numvotes votecount "
    "numberofvotes totalvotes sampleweight"
)
WEIGHT_WORDS = _set("weight weights wt")
_COUNT_WORDS = WEIGHT_WORDS | _set("count counts frequency freq")
_VOTES = _set("vote votes comparison comparisons battle battles")
_OF_VOTES = _VOTES | _set("n num total sample sampling row case importance survey")
# A count of these describes the texts that were judged.
_OF_TEXT = _set(
    "token tokens word words char chars character line turn turns header bold list sentence"
)
NOT_COUNT_WORDS = _set(
    "rate ratio share fraction pct percent percentage prob probability odds break breaker id reason"
)
SWAP_WORDS = _set("swap swapped flip flipped reversed switched")
TIE_FLAGS = _set("tie tied draw bothbad bothgood bothequal tiebothbad tiebothgood")
TIE_FILLER_WORDS = (FILLER_WORDS | WIN_WORDS) - {"id"}
TIE_COUNT = r"\b((n|num)?ties|tied?|draws?|both ?(bad|good)|neither)\b"
TIES = _set(
    "tie tied ties draw drawn equal equally same both neither bothbad bothgood tiebothbad "
    "tiebothgood botharebad botharegood equallygood equallybad nopreference nodifference "
    "indifferent aboutthesame = == a=b 0.5 1/2 1/2-1/2 ½"
)
TRUE = _set("1 true t yes y")
FALSE = _set("0 false f no n")

_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # for full-width letters
_WORD = re.compile(r"[^\W\d_]+|\d+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


@lru_cache(maxsize=1024)
def words(name: str) -> tuple[str, ...]:
    """Split a name, so that `isASelected`, `is_a_selected` and `Is A selected` come out equal."""
    spaced = _CAMEL_HUMP.sub(" ", re.sub(r"^(Input|Answer)\.", "", name)).casefold()
    return tuple(_WORD.findall(re.sub(r"not[\W_]*(chosen|selected|preferred)", "rejected", spaced)))


def surely_counts(name: str) -> bool:
    """Say whether a column's name means the votes in a row, as `n` and `sample_weight` do."""
    parts = set(words(name))
    says_count = bool(parts & _COUNT_WORDS or (parts & {"n", "num"} and parts & _VOTES))
    return "".join(words(name)) in COUNTS or (says_count and parts <= _COUNT_WORDS | _OF_VOTES)


def may_count(name: str) -> bool:
    """Say whether a column's name may mean that, as `rater_count` may and `token_count` cannot."""
    parts = set(words(name))
    return surely_counts(name) or bool(parts & _COUNT_WORDS and not parts & _OF_TEXT)


def as_number(text: str) -> float:
    """Return the number that the text spells, or NaN. A comma is a decimal mark."""
    text = text.replace("−", "-")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan


def key(text: str) -> str:
    """Return a spelling that ignores case, spacing, punctuation and the form of a number."""
    number = as_number(text)
    if not math.isnan(number):
        return repr(number).removesuffix(".0")
    return re.sub(r"[\s_()\[\].,:]|(?<=[^\W\d])-", "", text.replace("−", "-").casefold()) or text


def folded(name: str) -> str:
    """Return a name without its case or spacing. A space between digits stays: 1 1 is not 11."""
    spaced = " ".join(unicodedata.normalize("NFC", name.translate(_NARROW)).casefold().split())
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced)


def listed(texts: Iterable[str]) -> str:
    names = list(texts)
    more = f" and {len(names) - 20:,} more" if len(names) > 20 else ""
    return ", ".join(map(shown, names[:20])) + more


def option(**choices: Any) -> str:
    """Spell out options for Python and for the command line, as in "tie='x' (--tie x)"."""
    keywords, flags = [], []
    for name, value in choices.items():
        texts = value if isinstance(value, list) else [value]
        is_bare = re.fullmatch(r"-?\d+(\.\d+)?|\.\.\.", str(value)) and key(value) == value
        keywords.append(f"{name}={value if is_bare else shown(value)}")
        for text in texts:
            is_one_word = re.fullmatch(r"[\w.-]{1,80}", text)
            flags.append(f"--{name.replace('_', '-')} {text if is_one_word else shown(text)}")
    return f"{', '.join(keywords)} ({' '.join(flags)})"
