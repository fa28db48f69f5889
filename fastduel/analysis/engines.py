"""What to say of stored runs that this engine would not repeat."""

from collections.abc import Iterable, Sequence

from fastduel.analysis.series import Series
from fastduel.storage.migrations.engines import has_other_votes
from fastduel.versions import ENGINE_VERSION


def engines_in_words(group: Iterable[Series]) -> str:
    return " and ".join(map(str, sorted({engine for one in group for engine in one.engines})))


def _labels(group: Iterable[Series]) -> str:
    return ", ".join(dict.fromkeys(repr(series.keys["policy"]) for series in group))


def outdated_note(group: Sequence[Series]) -> str:
    """Name the policies that behave differently now, or return no text."""
    outdated = [series for series in group if series.is_outdated]
    if not outdated:
        return ""
    note = (
        f"Engine {engines_in_words(outdated)} made runs of {_labels(outdated)}, which engine "
        f"{ENGINE_VERSION} plays differently."
    )
    return f"{note} {mixture_note(group)}".rstrip()


def mixture_note(group: Sequence[Series]) -> str:
    """Name the policies that have both outdated series and current ones, or return no text."""
    current = {one.keys["policy"] for one in group if one.chunks and not one.is_outdated}
    mixed = [one for one in group if one.is_outdated and one.keys["policy"] in current]
    if not mixed:
        return ""
    return (
        f"Some series of {_labels(mixed)} show the old behaviour and others the new, so a line or "
        "a mean over them mixes the two."
    )


def replay_note(group: Sequence[Series]) -> str:
    """Say why playing these series again would not give the stored runs, or return no text."""
    notes = [outdated_note(group)]
    older = [one for one in group if not one.is_outdated and any(map(has_other_votes, one.engines))]
    if older:
        notes.append(
            f"Engine {min(min(one.engines) for one in older)} made runs of {_labels(older)}, to "
            f"which engine {ENGINE_VERSION} gives the same instances and other random votes."
        )
    return " ".join(notes).strip()
