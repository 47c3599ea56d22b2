import shutil
from pathlib import Path

import pytest

from sharedtask.tracking.client import connection


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_home_works_in_its_new_place_and_leaves_the_old_alone(cli, log, data, home, tmp_path, monkeypatch, move):
    cli("data import --task multilexnorm --dataset mine", data)
    mine = {"data": None, "dataset": "mine"}
    dev = log("dev", 5, 5, **mine)
    log("a", 10, 10, split="test", **mine)
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", "nowhere://")
        log("b", 30, 30, split="test", **mine)
    shutil.rmtree(data)
    new = Path(move(home, tmp_path / "new 100% home"))
    before = contents(home)
    monkeypatch.setenv("SHAREDTASK_HOME", str(new))
    assert "not logged yet: b" in cli("leaderboard --task multilexnorm").err
    [synced] = cli("sync --format json").json["runs"]
    assert Path(synced["run_dir"]).is_relative_to(new)
    assert cli("compare --task multilexnorm a b --format json").json["fixed"]["count"] == 40
    shutil.rmtree(new / Path(dev.run_dir).relative_to(home))
    monkeypatch.setattr("sharedtask.organizing.rescoring._differences", lambda before, after: ["err"])
    cli("rescore --task multilexnorm")
    log("later", 1, 1, **mine)
    assert contents(home) == before
    assert home.exists() == (move is shutil.copytree)
    with connection() as client:  # these are the addresses that MLflow's interface reads
        runs = client.search_runs([client.get_experiment_by_name("multilexnorm").experiment_id])
    assert [run.info.artifact_uri.startswith(new.as_uri()) for run in runs] == [True] * 4
    assert len(list(new.glob("artifacts/*/*/artifacts/run.json"))) == 4
