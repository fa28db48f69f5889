import os
import signal
from pathlib import Path

import pytest

from fastduel.engine.columns import USER_METRICS
from fastduel.fitting import planning
from fastduel.kernels.jit import JIT_ENABLED
from fastduel.policies import catalogue
from fastduel.problems.generated import PROBLEMS
from fastduel.problems.voters import VOTERS

# Each policy takes seconds to compile, so the quick tests play one or two of each family.
QUICK_POLICIES = {
    *("uniform", "ucb", "bs-k", "bs-k-pooled", "bs-un", "bs-un-pooled", "bs-ts", "bs-find"),
    *("rucb", "rcs", "rmed1", "dts", "dts-b", "mbtw", "knockout", "active-ranking"),
    *("bs-lin", "maxpair-ucb"),
}


def plays_a_further_policy(item):
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    names = {value.partition(":")[0] for value in values if isinstance(value, str)}
    return bool(names & (catalogue.BUILT_IN.keys() - QUICK_POLICIES))


def pytest_collection_modifyitems(items):
    for item in items:
        if plays_a_further_policy(item):
            item.add_marker(pytest.mark.slow)
        if not JIT_ENABLED and item.get_closest_marker("compiled"):
            item.add_marker(pytest.mark.skip(reason="needs the JIT"))


@pytest.fixture(autouse=True, scope="session")
def _few_worlds_without_the_jit():
    """Every report holds a plan, whose searches take minutes as Python."""
    if not JIT_ENABLED:
        planning.WORLDS, planning.MOST_VOTES = 4, 200


@pytest.fixture
def public_data():
    if not os.environ.get("FASTDUEL_DATA"):
        pytest.skip("set FASTDUEL_DATA to the folder of public data")
    return Path(os.environ["FASTDUEL_DATA"])


@pytest.fixture
def cli(capsys):
    """Run the command line in this process, and give its status, output and errors."""
    from fastduel.cli.main import main

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def hears_ctrl_c():
    """A shell's background job ignores SIGINT, as do its children, so such a test would hang."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture(autouse=True)
def _forget_registrations():
    tables = (catalogue.POLICIES.maps[0], catalogue.ESTIMATORS, VOTERS, PROBLEMS, USER_METRICS)
    before = [dict(table) for table in tables]
    yield
    for table, saved in zip(tables, before, strict=True):
        table.clear()
        table.update(saved)
