"""A set of files is replaced whole or not at all."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from webnn_graph import Error
from webnn_graph.emitters.staging import Staging

OLD = {"a": "old", "c": "old"}
NEW = dict.fromkeys("abc", "new")


def write(folder, texts):
    with Staging() as files:
        for name, text in texts.items():
            files.write_text(folder / name, text)


def contents(folder):
    return {x.name: x.read_text() for x in folder.iterdir()}


def before_each_rename(monkeypatch, action):
    replace = Path.replace

    def replace_later(source, target):
        if source.suffix == ".partial":
            action(target.name)
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_later)


def refuse(*_, **__):
    raise PermissionError(13, "Access is denied")


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("failing", "abc")
def test_a_failed_rename_brings_the_old_files_back(tmp_path, monkeypatch, failing, has_links):
    write(tmp_path, OLD)
    before_each_rename(monkeypatch, lambda name: name == failing and refuse())
    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    with pytest.raises(Error, match=f"{failing} cannot be replaced: Access is denied"):
        write(tmp_path, NEW)
    assert contents(tmp_path) == OLD


def test_ctrl_c_waits_for_the_last_rename(tmp_path, monkeypatch):
    write(tmp_path, OLD)
    before_each_rename(monkeypatch, lambda name: name == "b" and signal.raise_signal(signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, NEW)
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler
    assert contents(tmp_path) == NEW


TERMINATED = """
import pathlib, signal
from webnn_graph.emitters.staging import Staging
with Staging() as files:
    files.write_text(pathlib.Path("a"), "new")
    signal.raise_signal(signal.SIGTERM)
"""


def test_sigterm_leaves_no_draft(tmp_path):
    write(tmp_path, OLD)
    process = subprocess.run([sys.executable, "-c", TERMINATED], cwd=tmp_path, capture_output=True)
    assert (process.returncode, process.stderr) == (-signal.SIGTERM, b"")
    assert contents(tmp_path) == OLD


def test_writers_take_turns(tmp_path, monkeypatch):
    renamed = []
    before_each_rename(monkeypatch, lambda name: (renamed.append(name), time.sleep(0.005)))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda text: write(tmp_path, dict.fromkeys("abc", text)), "1234"))
    assert "".join(renamed) == "abc" * 4
    assert len(set(contents(tmp_path).values())) == 1


def test_a_writer_does_not_wait_for_itself(tmp_path):
    with Staging() as files:
        files.take_turn(tmp_path / "a")
        write(tmp_path, NEW)
    assert contents(tmp_path) == NEW
