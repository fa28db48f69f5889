"""The hash of a user's code follows what they wrote, and nothing else."""

import importlib
import shutil
import site
import sys

import pytest

import fastduel as fd
from fastduel import plugin
from fastduel.storage.migrations.hashes import first_hashes
from fastduel.user_code import inspection
from tests.helpers.paths import STORED

VARIED = STORED / "plugin-3"


def test_a_sweep_that_began_on_python_3_11_resumes_on_any(tmp_path):
    plugin.load(VARIED / "varied.py")
    folder = shutil.copytree(VARIED / "out", tmp_path / "out")
    assert fd.plan_sweep(VARIED / "spec.toml", folder, replicates=3).runs == 1


def hash_of(file, text):
    file.write_text(text)
    plugin.load(file)
    return fd.Policy("varied").settings()["source_hash"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("shift, keep =", "keep, shift ="),
        ("lambda: 1", "lambda: 2"),
        ("arm + step", "arm - step"),
        ("LOW, HIGH = 0, 1", "LOW, HIGH = 0, 2"),
        ("LEFT = 0", "LEFT = -1"),
        ("second: int = 1", "second: int = 0"),
        ("step: int = 1", "step: int = 2"),
        ("default_factory=list", "default_factory=set"),
        ("+ [HIGH]", "+ [HIGH, HIGH]"),
        ("self.arms = arms", "self.arms = arms - 1"),
    ],
)
def test_each_edit_changes_the_hash(tmp_path, old, new):
    text = (VARIED / "varied.py").read_text()
    before = hash_of(tmp_path / "a.py", text)
    assert hash_of(tmp_path / "b.py", f"\n\n{text}\nselect = arms = 5\n") == before
    assert hash_of(tmp_path / "c.py", text.replace(old, new)) != before


def test_only_files_inside_a_folder_of_packages_are_libraries(tmp_path, monkeypatch):
    packages = tmp_path / "env" / "Lib" / "site-packages"
    with monkeypatch.context() as patch:  # as on Windows
        patch.setattr(site, "getsitepackages", lambda: [str(tmp_path / "env"), str(packages)])
        spec = importlib.util.find_spec(inspection.__name__)
        spec.loader.exec_module(fresh := importlib.util.module_from_spec(spec))
    assert fresh.in_library(str(packages / "numpy" / "__init__.py"))
    for folder in ("env", "environments", "env/Lib/site-packages-mine"):
        assert not fresh.in_library(str(tmp_path / folder / "helper.py"))


def test_the_first_releases_hash_is_found_although_it_missed_later_helpers(tmp_path):
    start = "from fastduel import plugin\nK = 1\n@plugin.rule('late')\n"
    start += "def select(e, s, m, t, r):\n    return K, helper()\n"
    hashes = []
    for name, text in (("early", start), ("late", f"{start}def helper():\n    return 0\n")):
        (tmp_path / f"{name}.py").write_text(text)
        plugin.load(tmp_path / f"{name}.py")
        hashes.append(list(first_hashes(fd.Policy("late").rule.source.code)))
        del sys.modules[f"fastduel_plugin_{name}"]
    assert hashes[0][0] in hashes[1][1:]
