"""What is known to go wrong on macOS and Windows, simulated."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sharedtask.base.files import atomic
from sharedtask.toolkit import boosting


def test_a_cp1252_pipe_gets_any_text(spawn, write):
    gold, predicted = write("dev.norm", "ces\tčeš\n"), write("out.norm", "ces\tž\n")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    spawn("score --task multilexnorm --out run --gold", gold, "--pred", predicted, env=environment)
    for shown in ("table", "csv"):
        assert "češ" in spawn("errors --task multilexnorm ./run --format", shown, env=environment).out


def test_a_pipe_that_closes_as_on_windows_ends_quietly(cli, monkeypatch):
    def write_to_closed_pipe(*arguments):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr("sharedtask.cli.listing.emit", write_to_closed_pipe)
    assert not cli("list", status=1).err


def test_a_folder_takes_the_place_of_an_empty_one_without_renaming_over_it(tmp_path, monkeypatch):
    replace = Path.replace

    def as_on_windows(source, target):
        if target.is_dir():
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    (tmp_path / "out").mkdir()
    with atomic(tmp_path / "out") as draft:
        draft.mkdir()
        (draft / "file").touch()
    assert (tmp_path / "out/file").exists()


def test_a_missing_openmp_library_is_named(write, tmp_path):
    write("lightgbm.py", "raise OSError('libgomp.so.1: cannot open shared object file')")
    script = "from sharedtask.toolkit import apply_trees; apply_trees('', None)"
    error = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True).stderr
    assert "It needs the OpenMP library" in error.splitlines()[-1]


def test_lightgbm_gives_the_same_trees_in_a_process_of_its_own(monkeypatch):
    features = np.random.default_rng(0).normal(size=(200, 3))
    training = {"objective": "binary", "verbose": -1, "num_threads": 1}, features, features[:, 0] > 0, np.zeros(200), 5
    here = boosting.apply_trees(boosting.train_trees(*training), features)
    monkeypatch.setattr(boosting, "_clashes_with_torch", lambda: True)
    monkeypatch.setattr(boosting, "_lightgbm", lambda: pytest.fail("LightGBM was loaded beside torch"))
    assert (boosting.apply_trees(boosting.train_trees(*training), features) == here).all()
    assert ((here > 0) == (features[:, 0] > 0)).mean() > 0.9
    boosting._helper().close()
    boosting._helper.cache_clear()
