"""The tables of settings and policies, from their declarations. To write them into docs/:

python -m manual.tables
"""

from pathlib import Path

import fastduel as fd
from fastduel.cli.arguments import flag_of
from fastduel.engine.settings import JOBS, RUN_SETTINGS
from fastduel.estimators.options import ASK
from fastduel.fitting.settings import FIT_SETTINGS
from fastduel.policies.catalogue import BUILT_IN, ESTIMATORS
from fastduel.problems.settings import CONDITIONS, SETTINGS
from fastduel.support.settings import sentence
from fastduel.sweeps.spec import MOST_PLAYED

DOCS = Path(__file__).parent.parent / "docs"
_NOTICE = "<!-- Written by python -m manual.tables. Edit the declarations, not this file. -->"


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _value(value):
    if value is None or value == ():
        return ""
    return f"`{str(value).lower().removesuffix('.0')}`"


def _settings(settings):
    rows = (
        [
            f"`{one.name}`",
            "" if one is MOST_PLAYED else f"`{(one.flags or [flag_of(one.name)])[0]}`",
            _value(one.default),
            sentence(one.help),
        ]
        for one in settings
    )
    return _table(["Name", "Flag", "Default", "Meaning"], rows)


def settings_page():
    arms = (one for name, one in SETTINGS.items() if name not in CONDITIONS)
    return [
        "# Settings",
        "## The run",
        "These are keywords of `simulate`, flags of `fastduel run`, and keys at the top of a "
        "[sweep's spec](sweeps.md#the-spec). Only a spec takes `most_played`, and "
        "no spec takes `n_jobs`.",
        _settings([*RUN_SETTINGS.values(), MOST_PLAYED, JOBS]),
        "## The arms",
        "These are flags, and keys of a spec's `[problem]`. In Python, each kind of arms has "
        "[its own class](problems.md).",
        _settings(arms),
        "## The crowd",
        "These are keywords of every problem, flags, and keys of a spec's `[problem]`. "
        "The chances, `taste_variance` and `cost` take one number, or one for each evaluator.",
        _settings(CONDITIONS.values()),
        "## A fit",
        "These are keywords of [`fit`](fitting.md), and flags of `fastduel fit`. `--no-cluster` "
        "and `--no-position` stand for False.",
        _settings(FIT_SETTINGS.values()),
    ]


def _owners(option):
    estimators = [name for name, declared in ESTIMATORS.items() if option in declared().options]
    rules = [n for n, recipe in BUILT_IN.items() if option in recipe.declaration().options]
    names = ", ".join(f"`{name}`" for name in estimators or rules)
    if not estimators:
        return names
    return f"Estimators {names}" if len(estimators) > 1 else f"Estimator {names}"


def policies_page():
    policies = {name: fd.Policy(name) for name in BUILT_IN}
    rows = (
        [
            f"`{name}`",
            recipe.about,
            f"`{recipe.estimator}`",
            " ".join(f"`{key}={value}`" for key, value in recipe.options.items()),
        ]
        for name, recipe in BUILT_IN.items()
    )
    declared = (one for policy in policies.values() for one in policy.valid_options.values())
    options = sorted(dict.fromkeys(o for o in declared if o.name != "ask"), key=lambda o: o.name)
    option_rows = (
        [f"`{one.name}`", _value(one.default), sentence(one.help), _owners(one) or "All"]
        for one in [ASK, *options]
    )
    return [
        "# Policies and options",
        "`fastduel policies` prints the same. [Policies](policies.md) has their goals and sources.",
        "## Policies",
        _table(["Name", "What it is", "Estimator", "Options that it sets"], rows),
        "## Options",
        "Every policy also takes `label` and, if its rule reads estimates, another `estimator`. "
        "It has the options of its estimator and those that name it here. "
        "[The model](model.md#estimators) explains the radius, the ridge and the descent.",
        _table(["Option", "Default", "Meaning", "Belongs to"], option_rows),
    ]


def files():
    pages = {"settings.md": settings_page(), "options.md": policies_page()}
    return {DOCS / name: "\n\n".join([_NOTICE, *blocks]) + "\n" for name, blocks in pages.items()}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
