import os
from types import SimpleNamespace

import psutil

from fastduel.support import memory


def test_the_limit_follows_the_machine_and_the_container(monkeypatch, tmp_path):
    monkeypatch.delenv("FASTDUEL_MAX_MEMORY_GB", raising=False)
    monkeypatch.delattr(os, "sysconf", raising=False)  # as on Windows
    monkeypatch.setattr(psutil, "LINUX", False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64e9))
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [tmp_path / "limit"])
    assert memory.memory_limit() == 0.8 * 64e9
    (tmp_path / "limit").write_text("max\n")
    assert memory.memory_limit() == 0.8 * 64e9
    (tmp_path / "limit").write_text("1000000\n")
    assert memory.memory_limit() == 0.8e6
