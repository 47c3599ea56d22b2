import json
import socket
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE

import pytest

from sharedtask.base.processes import ProcessGroup
from sharedtask.tracking.client import connection

RUN = "run --task multilexnorm --format json --system"
LEARNER = """
    class Learner:
        resources = ("a word list",)

        def __init__(self, api_key: str = "", max_tokens: int = 5):
            pass

        def fit(self, train):
            for step in range(3):
                self.context.log_metric("loss", 1 / (step + 1), step)

        def predict(self, inputs):
            return inputs
"""


def runs_in(client, task="multilexnorm"):
    return client.search_runs([client.get_experiment_by_name(task).experiment_id])


def test_a_run_is_logged_whole_without_gold_or_secrets(cli, store, write, home, tmp_path):
    write("learner.py", LEARNER)
    write("data/en/dev.norm", "u\tgoldword\nr\tr\n")
    result = cli(RUN, "learner.py", "--data", "data", "--param", "api_key=hunter2hunter2").json
    [run] = runs_in(store)
    assert (run.info.run_id, run.info.status) == (result["run_id"], "FINISHED")
    assert run.data.metrics["accuracy"] == 50
    assert "precision" not in run.data.metrics
    assert (run.data.params["param.max_tokens"], run.data.params["param.api_key"]) == ("5", "[hidden]")
    tags = run.data.tags
    assert (tags["signature"], tags["track"], tags["resources"]) == (result["signature"], "open", "a word list")
    assert tags["digest.gold"] == "en:" + result["results"]["en"]["gold_digest"]
    assert tags["version.sharedtask"]
    assert [point.step for point in store.get_metric_history(run.info.run_id, "curve/en/loss")] == [0, 1, 2]
    artifacts = Path(store.download_artifacts(run.info.run_id, ""))
    assert (artifacts / "predictions/en.dev.norm.pred").read_text() == "u\tu\nr\tr\n\n"
    assert (artifacts / "counts.npz").exists()
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"goldword" not in stored
    assert b"hunter2" not in stored
    assert {path.name for path in tmp_path.iterdir()} - {"__pycache__"} == {"learner.py", "data"}


def test_score_is_logged_only_under_a_name(cli, store, write):
    score = "score --task multilexnorm --format json --gold", write("a", "u\tyou\n"), "--pred", "a"
    assert cli(*score).json["run_id"] is None
    run_id = cli(*score, "--system", "theirs", "--licence", "MIT", "--resource", "Aspell").json["run_id"]
    tags = store.get_run(run_id).data.tags
    assert (tags["system"], tags["licence"], tags["resources"]) == ("theirs", "MIT", "Aspell")


def test_a_deleted_experiment_loses_nothing(cli, store):
    store.delete_experiment(store.create_experiment("multilexnorm"))
    result = cli(RUN, "lai")
    assert "mlflow experiments restore" in result.err
    store.restore_experiment(store.get_experiment_by_name("multilexnorm").experiment_id)
    assert [run["id"] for run in cli("sync --format json").json["runs"]] == [result.json["id"]]


@pytest.mark.slow
def test_with_the_server_down_a_run_is_kept_and_later_logged_once(cli, spawn, mlflow_server, free_port, monkeypatch):
    port = free_port()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    down = cli(RUN, "mfr")
    assert down.json["run_id"] is None
    assert "sharedtask sync" in down.err
    assert "does not answer" in cli("sync", status=1).err
    with mlflow_server(port), connection() as client:
        [synced] = cli("sync --format json").json["runs"]
        assert cli("sync --format json").json["runs"] == []
        cli("sync", down.json["run_dir"])
        [run] = runs_in(client)
        assert run.info.run_id == synced["run_id"]
        assert run.data.metrics["err"] == down.json["overall"]["err"]
        direct = spawn(RUN, "lai").json
        assert "counts.npz" in [artifact.path for artifact in client.list_artifacts(direct["run_id"])]


def test_a_server_that_never_answers_does_not_hold_the_run(cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:s3cret@127.0.0.1:{silent.getsockname()[1]}")
        result = cli(RUN, "lai")
    assert "not logged" in result.err
    assert "s3cret" not in result.err


@pytest.mark.slow
def test_six_runs_started_together_on_a_new_home(spawn):
    with ThreadPoolExecutor(6) as threads:
        results = list(threads.map(lambda _: spawn(RUN, "mfr", "--subset", "en").json, range(6)))
    with connection() as client:
        assert sorted(run.info.run_id for run in runs_in(client)) == sorted(result["run_id"] for result in results)


@pytest.mark.slow
def test_ui_serves_the_logged_runs_and_their_files_on_loopback(cli, store, free_port):
    run_id, port = cli(RUN, "lai").json["run_id"], free_port()
    ui = ProcessGroup([sys.executable, "-m", "sharedtask", "ui", "--port", str(port)], stdout=PIPE, text=True)
    try:
        assert ui.process.stdout.readline().startswith(f"http://127.0.0.1:{port}/")
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/get-artifact?run_uuid={run_id}&path=run.json") as page:
            assert json.load(page)["system"]["name"] == "lai"
        assert "in use" in cli("ui --port", port, status=1).err
    finally:
        ui.close()


def test_sync_refuses_a_record_whose_id_is_a_path(cli, log, home):
    record = Path(log("a", 5, 5).run_dir) / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"id": "../notes.txt"}))
    (home / "notes.txt").write_text("mine")
    assert "cannot name a run" in cli("sync", record.parent, status=1).err
    assert (home / "notes.txt").read_text() == "mine"
