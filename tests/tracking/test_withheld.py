import json
import shutil
from pathlib import Path

import pytest

import sharedtask
from sharedtask.tracking import publishing

BOARD = "leaderboard --task multilexnorm --format json"
FIRST = """
    class First:
        def __init__(self, right: int = 10, command: str = ""):
            self.right = right

        def predict(self, inputs):
            return [["you" if n < self.right else words[0], "ok"] for n, words in enumerate(inputs)]
"""
DEV_PHASE = 'name = "edition"\nextends = "multilexnorm"\nphases.trial.split = "dev"\n'


def artifacts(home, run):
    return {path.name for path in home.glob(f"artifacts/*/{run.run_id}/artifacts/*")}


def in_the_store(home):
    files = [*home.glob("mlflow.db*"), *(home / "artifacts").rglob("*")]
    return b"".join(path.read_bytes() for path in files if path.is_file())


@pytest.fixture
def first(cli, store, data, write):
    path = write("first.py", FIRST)
    return lambda split="test", **params: sharedtask.run(
        "multilexnorm", str(path), data=data, split=split, params=params
    )


def test_counts_and_other_teams_predictions_stay_local(cli, log, first, home, write):
    public = {"run.json", "scores.html", "scores.json"}
    theirs = log("theirs", 30, 30, split="test")
    assert artifacts(home, theirs) == public
    assert artifacts(home, first()) == public | {"predictions"}
    assert artifacts(home, first(right=40)) == public  # they are the gold
    assert artifacts(home, log("dev", 9, 9)) == public | {"predictions", "counts.npz"}
    assert artifacts(home, log("trial", 9, 9, task=write("task.toml", DEV_PHASE))) == public
    assert cli(BOARD, "--split", "test").json["boards"][0]["rows"][0]["tied_with_next"] is False
    shutil.rmtree(theirs.run_dir)
    assert "only in its run folder" in cli("errors --task multilexnorm theirs", status=1).err


def test_without_the_folders_tests_need_the_gold(cli, first, home, data, tmp_path):
    a, b = first(right=10), first(right=14)
    [local] = cli(BOARD, "--all").json["boards"]
    shutil.rmtree(home / "runs")
    assert cli(BOARD, "--all").json["boards"] == [local]
    moved = data.rename(tmp_path / "moved")
    [board] = cli(BOARD, "--all").json["boards"]
    assert [row["interval"] for row in board["rows"]] == [row["interval"] for row in local["rows"]]
    assert board["rows"][0]["p_value_next"] is None
    assert any("Not tested" in note and "withheld gold" in note for note in board["notes"])
    compare = "compare --task multilexnorm --format json", a.run_id, b.run_id
    assert "--data DIR" in cli(*compare, status=1).err
    assert cli(*compare, "--data", moved).json["overall"]["p_value"] == local["rows"][0]["p_value_next"]


def test_rescoring_takes_back_what_was_given_away(cli, log, home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(publishing, "withheld_artifacts", lambda run, task: [])
        run = log("theirs", 30, 30, split="test")
    assert "counts.npz" in artifacts(home, run)
    shutil.rmtree(run.run_dir)
    assert f"theirs is the run {run.run_id[:8]}" in cli("rescore --task multilexnorm theirs").err
    assert not artifacts(home, run) & {"counts.npz", "predictions"}
    assert cli("compare --task multilexnorm theirs theirs --format json").json["overall"]["p_value"] == 1


def test_the_folder_keeps_what_mlflow_never_gets(cli, first, home):
    run = first(command="tool -k AAA111")
    file = Path(run.run_dir, "run.json")
    record = json.loads(file.read_text())
    record["notes"], record["overall"]["err"] = ["the gold word is BBB222"], 0
    file.write_text(json.dumps(record))
    cli("sync", run.run_dir)
    cli("rescore --task multilexnorm")
    record = json.loads(file.read_text())
    assert record["overall"]["err"] == cli(BOARD).json["boards"][0]["rows"][0]["overall"]["err"] == 25
    assert (record["system"]["params"]["command"], record["notes"][0]) == ("tool -k AAA111", "the gold word is BBB222")
    assert b"AAA111" not in in_the_store(home)
    assert b"BBB222" not in in_the_store(home)
