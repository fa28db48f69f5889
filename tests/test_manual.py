"""The reference is whole, its examples run, and the generated tables are current."""

import contextlib
import doctest
import inspect
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import fastduel as fd
from fastduel.kernels.jit import JIT_ENABLED
from fastduel.problems.settings import CONDITIONS
from manual import reference, tables

ROOT = Path(__file__).parent.parent
NAMES = {name: thing for page in reference.pages().values() for name, thing in page.items()}
DOCUMENTED = dict(member for item in NAMES.items() for member in reference.members(*item))


def test_every_public_name_is_in_the_reference():
    public = {f"fd.{name}" for name in fd.__all__} | {f"plugin.{n}" for n in fd.plugin.__all__}
    assert public - NAMES.keys() == {"fd.plugin", "fd.theory", "plugin.NO_VOTE"}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_docstring_has_parameters_returns_and_an_example(name):
    thing = DOCUMENTED[name]
    sections = reference.sections(thing)
    assert thing.__doc__
    if callable(thing):
        assert ">>>" in sections["Examples"]
        listed = sections.get("Parameters", "") + "\n" + sections.get("Other Parameters", "")
        named = {one.lstrip("*") for line in reference.entries(listed) for one in line.split(", ")}
        assert named == {one.name for one in reference.parameters(thing) or ()}
    if callable(thing) and not inspect.isclass(thing):
        gives = inspect.signature(thing).return_annotation not in (None, "None")
        assert ("Returns" in sections) == gives


def test_help_lists_every_keyword_of_a_problem():
    assert CONDITIONS.keys() < inspect.signature(fd.BradleyTerry).parameters.keys()


def test_the_generated_tables_are_current():
    for path, text in tables.files().items():
        assert path.read_text(encoding="utf-8") == text, "run python -m manual.tables"


def test_the_citation_is_of_this_release():
    assert f"\nversion: {fd.__version__}\n" in (ROOT / "CITATION.cff").read_text()


def run_examples():
    """Run the docstrings' examples. Those that call `reproduce` are too long without the JIT."""
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS, verbose=False)

    def run(name, thing, names):
        test = doctest.DocTestParser().get_doctest(inspect.getdoc(thing), names, name, name, 0)
        runner.run(test, clear_globs=False)
        return test.globs

    shared = run("fastduel", fd, {})
    for name, thing in DOCUMENTED.items():
        if JIT_ENABLED or "fd.reproduce(" not in thing.__doc__:
            run(name, thing, shared)
    return runner.summarize(False)


@pytest.mark.slow
@pytest.mark.compiled
def test_the_examples_run():
    """Turn the JIT off, to spare compiling each example's rule. CI also runs them compiled."""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-m", "tests.test_manual"]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        failed, attempted = run_examples()
    sys.exit(bool(failed or not attempted))
