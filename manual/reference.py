"""The reference pages, from the docstrings of the public names."""

import inspect
import re

import fastduel as fd
from fastduel.paper import Reproduction
from fastduel.policies.pairing import Pairing
from fastduel.sweeps.plan import SweepPlan

_GROUPS = {
    "Running": "simulate sweep plan_sweep SweepPlan trace load join Policy InputError",
    "Results": "Results format_table",
    "Problems": "BradleyTerry Intransitive Mallows Linear Instance Instances Submatrix Generated "
    "Phases Beta Mixture Arrivals read_matrix Matrix",
    "Votes": "read_votes Votes fit Fit VotePlan Replay",
    "Agent": "Agent Leaderboard",
    "Paper": "reproduce Reproduction table1_instance estimate_preferences estimate_reliability "
    "estimate_jointly confidence_radius",
}
_RETURNED = {"SweepPlan": SweepPlan, "Reproduction": Reproduction}
_REGISTERING = ("rule", "voter", "problem", "metric", "estimator", "policy_class", "load")
_LISTS = ("Parameters", "Other Parameters", "Attributes")


def pages():
    """Return each page's title, with its objects by the names that users write."""
    found = {
        title: {
            name if name in _RETURNED else f"fd.{name}": _RETURNED.get(name) or getattr(fd, name)
            for name in names.split()
        }
        for title, names in _GROUPS.items()
    }
    plugin = dict.fromkeys([*_REGISTERING, *fd.plugin.__all__])
    found["Plugin"] = {f"plugin.{n}": getattr(fd.plugin, n) for n in plugin if n != "NO_VOTE"}
    found["Theory"] = {f"fd.theory.{n}": getattr(fd.theory, n) for n in fd.theory.__all__}
    return found


def members(name, thing):
    """Yield the thing itself, and then a class's public methods and properties."""
    yield name, getattr(thing, "py_func", thing)
    for owner in getattr(thing, "__mro__", ()):
        if owner is Pairing or not owner.__module__.startswith("fastduel"):
            continue
        for key, value in vars(owner).items():
            if not key.startswith("_") and hasattr(value, "__get__"):
                yield f"{thing.__name__}.{key}", getattr(thing, key)


def sections(thing):
    summary, *rest = re.split(r"\n\n([A-Z][\w ]+)\n-+\n", inspect.getdoc(thing) or "")
    return {"": summary, **dict(zip(rest[::2], rest[1::2], strict=True))}


def entries(text):
    """Return the names that a section such as Parameters lists, each with its text."""
    found = re.findall(r"^(\S.*)\n((?:    .*\n?)+)", text, re.MULTILINE)
    return {names: " ".join(about.split()) for names, about in found}


def parameters(thing):
    """Return the public parameters, or None for a property or a class that users never build."""
    is_built_for_us = inspect.isclass(thing) and "Parameters" not in sections(thing)
    if not callable(thing) or is_built_for_us:
        return None
    listed = inspect.signature(thing).parameters.values()
    return [one for one in listed if one.name != "self" and not one.name.startswith("_")]


def _call(name, thing):
    def without_type(one):
        is_ours = type(one.default).__module__.startswith("fastduel")
        return one.replace(
            annotation=one.empty, default=str(one.default) if is_ours else one.default
        )

    text = name + str(inspect.Signature(list(map(without_type, parameters(thing)))))
    lines = [""]
    for word in re.split(r"(?<=,) ", text):
        if len(lines[-1] + word) > 84:
            lines.append("    ")
        lines[-1] += f"{word} "
    return "\n".join(map(str.rstrip, lines))


def _entry(name, thing, level):
    yield f"{'#' * level} `{name}`"
    if parameters(thing) is not None:
        yield f"```python\n{_call(name, thing)}\n```"
    for title, text in sections(thing).items():
        if title in _LISTS:
            rows = (
                f"| `{names.replace(', ', '`, `')}` | {about.replace('|', '&#124;')} |"
                for names, about in entries(text).items()
            )
            yield "\n".join([f"| {title.capitalize()} | |", "|---|---|", *rows])
        elif title == "Examples":
            yield f"```pycon\n{text}\n```"
        else:
            yield f"**{title}:** {text}" if title else text


def page(title):
    blocks = [f"# {title}", "The examples use the names that [the overview](index.md) sets up."]
    for name, thing in pages()[title].items():
        for number, member in enumerate(members(name, thing)):
            blocks += _entry(*member, level=3 if number else 2)
    return "\n\n".join(blocks)


def overview():
    about, _, code = sections(fd)["Examples"].partition("\n\n")
    rows = (
        f"| [{title}]({title.lower()}.md) | "
        + ", ".join(f"[`{n}`]({title.lower()}.md#{n.replace('.', '').lower()})" for n in names)
        + " |"
        for title, names in pages().items()
    )
    constants = (
        "`fd.__version__` is the release, and `fd.ENGINE_VERSION` changes whenever the numbers for "
        "a seed do. A voter returns `plugin.NO_VOTE` to abstain."
    )
    table = "\n".join(["| Page | Names |", "|---|---|", *rows])
    return "\n\n".join(
        ["# Reference", table, constants, "## Examples", about, f"```pycon\n{code}\n```"]
    )
