"""The notes of `engine/aims.py` for stored runs, whose readers never saw the warning."""

from collections.abc import Sequence

from fastduel.analysis.series import Series
from fastduel.engine.aims import Run, aim_notes
from fastduel.policies.catalogue import BUILT_IN
from fastduel.problems.problem import AnyProblem, sources_of
from fastduel.problems.stored import decode_problem
from fastduel.support.checks import InputError


def _built_in_problem(series: Series) -> AnyProblem | None:
    """Return its problem, unless that takes a user's code, which a table must not need."""
    try:
        problem = decode_problem(series.settings["problem"])
    except InputError:
        return None
    return None if sources_of(problem) else problem


def notes_on_aims(group: Sequence[Series]) -> list[str]:
    built_in = [s for s in group if s.policy["name"] in BUILT_IN and "source_hash" not in s.policy]
    examples = {id(series.settings["problem"]): series for series in built_in}
    problems = {key: _built_in_problem(series) for key, series in examples.items()}
    entries = []
    for series in built_in:
        if problem := problems[id(series.settings["problem"])]:
            own = series.settings
            run = Run(problem, own["gap"], own["horizon"], own["seed"], series.wanted)
            entries.append((series.keys["policy"], BUILT_IN[series.policy["name"]].aim, run))
    return aim_notes(entries)
