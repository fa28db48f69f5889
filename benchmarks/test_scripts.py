"""The scripts behind the docs' figures are too long for CI, but they must at least load."""

import importlib
from pathlib import Path

import pytest

SCRIPTS = [path.stem for path in sorted(Path(__file__).parent.glob("check_*.py"))]


@pytest.mark.parametrize("name", [*SCRIPTS, "report"])
def test_a_script_loads_and_says_how_to_run_it(name):
    module = importlib.import_module(f"benchmarks.{name}")
    assert f"python -m benchmarks.{name}" in module.__doc__
