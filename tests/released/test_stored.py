"""What the released commit stored opens with today's code, in another folder, and gives the same results."""

import json
import os
import re
import runpy
import subprocess
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

HERE = Path(__file__).parent
release = SimpleNamespace(**runpy.run_path(str(HERE / "make.py")))
EXPECTED = json.loads((HERE / "expected.json").read_text(encoding="utf-8"))
RUNS, ANSWERS = EXPECTED["runs"], EXPECTED["answers"]


def flat(value, path=""):
    """Each value by its path. Lines are split into fields, so that a confidence is compared as a number."""
    if isinstance(value, str) and len(value.split()) > 1:
        value = re.split(r"[ \t]", value)
    if isinstance(value, list):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        return {key: leaf for name, item in value.items() for key, leaf in flat(item, f"{path}/{name}").items()}
    if isinstance(value, str) and re.fullmatch(r"[01](\.\d+)?", value):
        return {path: Confidence(value)}
    return {path: value}


class Confidence(float):
    """Its last digits depend on the processor."""


def close_to(value):
    if isinstance(value, Confidence):
        return pytest.approx(value, abs=0.002)
    return pytest.approx(value, rel=1e-5) if isinstance(value, float) else value


def assert_same(found, expected):
    assert flat(found) == {path: close_to(value) for path, value in flat(expected).items()}


@pytest.fixture
def ask(cli):
    return lambda line: release.answer(lambda command: cli(command).out, line)


@pytest.fixture
def stored(tmp_path, monkeypatch):
    with tarfile.open(HERE / "stored.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.setenv("SHAREDTASK_HOME", str(tmp_path / "home"))
    return tmp_path


@pytest.mark.parametrize("line", ANSWERS, ids=str)
def test_a_command_answers_as_the_release_did(stored, ask, line):
    assert_same(ask(line), ANSWERS[line])


@pytest.mark.parametrize(("task", "name", "score"), [("multilexnorm", "mfr", "err"), ("wordalign", "hmm", "aer")])
def test_a_report_has_the_scores(stored, cli, task, name, score):
    cli(f"report --task {task} --dataset mine --split dev --all --out report.html")
    page = (stored / "report.html").read_text(encoding="utf-8")
    for scores in RUNS[name]["subsets"].values():
        assert f">{scores[score]:.2f}<" in page


@pytest.mark.parametrize(("task", "name"), [("multilexnorm", "unlogged-lai"), ("wordalign", "unlogged-ibm2")])
def test_sync_adds_a_folder_to_the_old_store_once(stored, cli, ask, task, name):
    line = f"leaderboard --task {task} --all"
    cli("sync", RUNS[name]["folder"])
    cli("sync", RUNS[name]["folder"], RUNS["mfr"]["folder"], RUNS["hmm"]["folder"])
    board = ask(line)
    [added] = board.keys() - ANSWERS[line].keys()
    assert_same(board.pop(added)["subsets"], RUNS[name]["subsets"])
    assert_same(board, ANSWERS[line])


@pytest.mark.parametrize(
    "group", [pytest.param("large", marks=pytest.mark.slow), pytest.param("neural", marks=pytest.mark.neural)]
)
def test_models_too_large_to_commit(group, ask, tmp_path, monkeypatch):
    if group == "neural":
        pytest.importorskip("torch")
        pytest.importorskip("transformers")
    lookup = subprocess.run(["git", "cat-file", "-e", release.COMMIT], cwd=HERE, capture_output=True)
    if lookup.returncode and not os.environ.get("CI"):
        pytest.skip(f"git history lacks the commit {release.COMMIT}")
    release.make(group, tmp_path)
    monkeypatch.chdir(tmp_path / "stored")
    monkeypatch.setenv("SHAREDTASK_HOME", str(tmp_path / "stored/home"))
    answers = json.loads((tmp_path / "expected.json").read_text(encoding="utf-8"))["answers"]
    assert len(answers) == 2 * len(release.MODELS[group])
    assert_same({line: ask(line) for line in answers}, answers)
