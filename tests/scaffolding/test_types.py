"""What mypy tells a plugin's author."""

import os
import subprocess
import sys

import pytest

import sharedtask

BARE = """
import sharedtask

class Bare(sharedtask.System):
    joint = True

    def fit(self, train: dict[str, sharedtask.Training]) -> None:
        self.pairs = [pair for each in train.values() for raw, gold in each for pair in zip(raw, gold)]

    def predict(self, inputs: sharedtask.Sentences) -> list[list[str]]:
        return list(inputs)
"""
WRONG = """
from sharedtask import Sentences, System, Training

class Wrong(System[Sentences, list[str]]):
    def fit(self, train: Training[Sentences, Sentences]) -> None:
        self.words = [raw.split() for raw, gold in train]

    def predict(self, inputs: Sentences) -> list[str]:
        return [" ".join(sentence) for sentence in inputs]
"""


@pytest.mark.slow
def test_strict_mypy_passes_every_scaffold_and_finds_wrong_types(root, write, tmp_path, monkeypatch):
    projects = [
        ("system", "normalizer", "multilexnorm"),
        ("system", "aligner", "wordalign"),
        ("metric", "exact", "wordalign"),
        ("task", "chunks", None),
        ("task", "spring", "multilexnorm"),
    ]
    for noun, name, task in projects:
        sharedtask.new(noun, name, task, tmp_path / name)
    monkeypatch.setattr(type(sharedtask.get_task("multilexnorm")), "starter", None)  # as for a kind without one
    sharedtask.new("system", "tagger", "multilexnorm", tmp_path / "tagger")
    write("bare.py", BARE)
    write("wrong.py", WRONG)
    mypy = [sys.executable, "-m", "mypy", "--config-file", root / "pyproject.toml", "--follow-imports", "silent"]
    environment = os.environ | {"MYPYPATH": os.pathsep.join([str(root), str(root / "plugins")])}
    done = subprocess.run([*mypy, tmp_path], cwd=root, env=environment, capture_output=True, text=True)
    errors = [line for line in done.stdout.splitlines() if ": error:" in line]
    assert len(errors) == 2 and all("wrong.py" in line for line in errors), done.stdout + done.stderr
    assert '"list[str]" has no attribute "split"' in errors[0] and 'of "predict" incompatible' in errors[1]
