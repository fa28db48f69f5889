import os
import stat
import subprocess
import sys

import pytest

from fastduel.support.files import atomic_write, write_text

KILLED_WRITER = """
import os, pathlib, sys
from fastduel.support.files import atomic_write
with atomic_write(pathlib.Path(sys.argv[1])) as file:
    file.write(b"half")
    file.flush()
    os._exit(0)
"""


def test_saving_over_a_file_keeps_its_mode_and_links_to_it(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to("real")
    with atomic_write(link) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
        file.write(b"new")
    assert (link.is_symlink(), real.read_text()) == (True, "new")
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


def test_the_file_and_then_its_folder_are_synced(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    write_text(tmp_path / "a", "text")
    assert synced == [(tmp_path / "a").stat().st_ino, tmp_path.stat().st_ino]


def test_a_killed_writers_file_is_removed_and_a_live_ones_is_not(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / "a"], check=True)
    assert len(list(tmp_path.glob(".*.unfinished"))) == 1
    with atomic_write(tmp_path / "slow") as file:
        file.write(b"slow")
        file.flush()
        write_text(tmp_path / "a", "whole")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "slow"]


def test_a_device_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="folder or a device"):
        write_text(tmp_path / "pipe", "text")
