"""What the released commit stored opens with today's code, and gives the same results."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def stored(home, tmp_path, monkeypatch):
    with tarfile.open(HERE / "stored.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.setenv("SHAREDTASK_HOME", str(tmp_path / "home"))
    with closing(sqlite3.connect(tmp_path / "home/mlflow.db")) as store, store:
        for table, column in (("runs", "artifact_uri"), ("experiments", "artifact_location")):
            moved = ("/tmp/frozen-home/work", str(tmp_path))
            store.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", moved)


@pytest.mark.parametrize("name", EXPECTED["runs"])
def test_a_logged_run_is_on_its_board(cli, name):
    run = EXPECTED["runs"][name]
    boards = cli(f"leaderboard --task {run['task']} --all --format json").json["boards"]
    rows = [row for board in boards for row in board["rows"] if row["run_id"] == run["run_id"]]
    assert rows
    for row in rows:
        assert row["subsets"] == {subset: run["subsets"][subset] for subset in row["subsets"]}
