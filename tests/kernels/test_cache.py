"""The cache of compiled code, as new processes meet it in a copy of the package."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastduel
from fastduel.kernels.cache import code_of

PROBE = """
import numpy as np
from fastduel.engine.progress import compile_notices
from fastduel.kernels import random
{}
with compile_notices():
    out = np.zeros((1, 1))
    random._fill(random.new_stream(), 0, np.arange(1), 0, 0.0, 0.0, out, what="the probe")
    print(out[0, 0])
"""
# An administrator can write in spite of a folder's permissions, so Python refuses in their place.
READ_ONLY = """
import os, sys
def refuse(event, args):
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    if (writes or event == "os.remove") and str(args[0]).startswith({!r}):
        raise PermissionError(args[0])
sys.addaudithook(refuse)
"""


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "fastduel"
    shutil.copytree(Path(fastduel.__file__).parent, copy, ignore=lambda *_: ["__pycache__"])
    return copy


@pytest.fixture
def start(package, tmp_path):
    """Run the probe, and give its output and whether it was compiled."""
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    environment["HOME"] = environment["XDG_CACHE_HOME"] = str(tmp_path / "home")

    def run(after_import="pass", **variables):
        command = [sys.executable, "-B", "-c", PROBE.format(after_import)]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout, "Compiling the probe" in done.stderr

    return run


def test_only_code_counts_towards_the_hash():
    source = b'"""About\nit."""\n\n# why\nA = "#1"  # it\'s "so"\nif A:\n    B = \'"#\', 2 # no\n'
    code = b'A = "#1"\nif A:\n    B = \'"#\', 2'
    assert code_of(source) == code_of(code)
    for old, new in ((b"1", b"3"), (b"2", b"3"), (b"    ", b"")):
        assert code_of(code.replace(old, new)) != code_of(code)


@pytest.mark.slow
@pytest.mark.compiled
def test_the_cache_follows_edits_to_code_and_survives_damage(package, start, tmp_path):
    first, compiled = start()
    assert compiled
    checks = package / "support" / "checks.py"  # kernels use its constants
    checks.write_bytes(b"# a comment\n\n" + checks.read_bytes())
    assert start() == (first, False)
    checks.write_bytes(checks.read_bytes() + b"MAX_HORIZON = 10**11\n")
    assert start() == (first, True)
    (entry,) = package.rglob("*.nbc")
    assert len(entry.name) <= 50

    for suffix, kept in itertools.product(("nbi", "nbc"), (0, 60)):
        (entry,) = package.rglob(f"*.{suffix}")
        entry.write_bytes(entry.read_bytes()[:kept])
        assert start() == (first, True)
    assert start() == (first, False)

    # An upgrade between the import and the first run must not file old code under the new hash.
    source = package / "kernels" / "random.py"
    (tmp_path / "new.py").write_text(source.read_text().replace("= normal(stream) if", "= 5.0 if"))
    assert start(f"import shutil; shutil.copy('new.py', {str(source)!r})")[0] == first
    assert start() == ("5.0\n", True)


@pytest.mark.slow
@pytest.mark.compiled
@pytest.mark.parametrize("has_own_folder", [False, True])
def test_a_read_only_cache_is_used(package, start, tmp_path, has_own_folder):
    variables = {"NUMBA_CACHE_DIR": str(package / "image")} if has_own_folder else {}
    nothing_writable = READ_ONLY.format((str(package), str(tmp_path / "home")))
    first, compiled = start(nothing_writable, **variables)
    assert compiled
    assert start(**variables) == (first, True)
    assert start(nothing_writable, **variables) == (first, False)
    assert start(READ_ONLY.format(str(package)), **variables) == (first, False)

    shutil.rmtree(tmp_path / "home")
    (entry,) = package.rglob("*.nbc")
    entry.write_bytes(b"damaged")
    assert start(nothing_writable, **variables) == (first, True)


@pytest.mark.slow
@pytest.mark.compiled
def test_loops_that_other_processes_compiled_are_found_in_the_cache(tmp_path):
    def run(*words):
        command = [sys.executable, "-m", "fastduel", "run", "--horizon", "9", "--replicates", "2"]
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
        command += ["--policy", "uniform", "--policy", "mbtw", *words]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    cold, warm = run("--jobs", "2"), run("--jobs", "1")
    assert (cold.stderr.count("Compiling"), warm.stderr, warm.stdout) == (2, "", cold.stdout)
