import json
import math
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

import sharedtask
from sharedtask.tracking.publishing import publish

TUNABLE = """
    class Tunable:
        def __init__(self, depth: int = 1, rate: float = 0.5): ...

        def predict(self, inputs):
            return inputs
"""


def test_a_run_reads_well(cli, log, store, write):
    logged = store.get_run(run_id := log("mine", 10, 20).run_id)
    metrics = logged.data.metrics
    assert metrics["interval/err.low"] < metrics["err"] == 37.5 < metrics["interval/err.high"]
    assert logged.data.tags["mlflow.note.content"].startswith("ERR 37.50, 95% interval")
    assert logged.inputs.dataset_inputs[0].dataset.name == "data"
    table = store.load_table(logged.info.experiment_id, "scores.json", [run_id])
    assert table[["subset", "err"]].values.tolist() == [["de", 25], ["en", 50]]
    assert Path(store.download_artifacts(run_id, "scores.html")).read_text().count('class="whisker"') == 3
    write("tunable.py", TUNABLE)
    run = cli("run --task multilexnorm --system tunable.py --param depth=3 --seed 2 --subset en --format json").json
    assert store.get_run(run["run_id"]).info.run_name == "ERR 0.00 · tunable depth=3 seed=2 (sample, en)"


def test_publishing_again_updates_the_run_and_keeps_what_a_user_wrote(log, store):
    run = log("mine", 10, 20, licence="MIT")
    publish(store, run)
    assert len(store.get_metric_history(run.run_id, "err")) == 1
    store.set_tag(run.run_id, "mlflow.note.content", "my note")
    store.set_tag(run.run_id, "idea", "mine")
    run.overall |= {"err": 1.0, "precision": None}
    run.options, run.system.licence = {"ignore_case": True}, ""
    assert publish(store, run) == run.run_id
    [logged] = store.search_runs([store.get_experiment_by_name(run.task).experiment_id])
    assert logged.data.metrics["err"] == 1
    assert math.isnan(logged.data.metrics["precision"])
    assert logged.info.run_name == "ERR 1.00 · mine ignore_case=true"
    assert [logged.data.tags.get(key) for key in ("mlflow.note.content", "idea", "licence")] == [
        "my note",
        "mine",
        None,
    ]
    [board] = sharedtask.leaderboard(run.task).boards
    assert (board.signature, board.rows[0].overall["err"]) == (run.signature, 1)


def test_the_ranking_score_sorts_first_and_each_system_has_its_own_colour(log, store):
    runs = [store.get_run(log(name, 10, 20).run_id).data for name in ("a", "b", "a")]
    assert min(runs[0].metrics) == "1. ERR"
    assert [key for key in runs[0].metrics if key.endswith("/en")] == ["err/en"]
    first, other, again = (run.tags["mlflow.runColor"] for run in runs)
    assert first == again != other


def test_a_prefix_names_the_experiment(log, store, monkeypatch):
    monkeypatch.setenv("SHAREDTASK_EXPERIMENT_PREFIX", "/Shared/course/")
    log("mine", 10, 20)
    assert store.get_experiment_by_name("multilexnorm") is None
    assert sharedtask.compare("multilexnorm", "mine", "mine").overall.a == 37.5


def test_a_store_that_is_too_new_gets_a_message_and_runs_wait(spawn, store, home):
    with closing(sqlite3.connect(home / "mlflow.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = 'from-the-future'")
    assert "written by a newer MLflow" in spawn("run --task multilexnorm --system lai --subset en").err
    assert len(list(home.glob("pending/*"))) == 1


@pytest.mark.slow
def test_a_store_of_the_oldest_mlflow_is_backed_up_and_migrated(spawn, home, tmp_path):
    older = ["mlflow==3.15.0", "mlflow-skinny==3.15.0"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path / "old", *older])
    run = "run --task multilexnorm --subset en --system"
    assert "Logged" in spawn(run, "lai", env=os.environ | {"PYTHONPATH": str(tmp_path / "old")}).err
    assert "migrated the MLflow store" in spawn(run, "mfr").err
    assert len(list(home.glob("mlflow.db.before-*"))) == 1
    [board] = spawn("leaderboard --task multilexnorm --rank-by en --format json").json["boards"]
    assert [row["system"] for row in board["rows"]] == ["mfr", "lai"]


@pytest.mark.slow
def test_every_way_into_our_server_shows_the_scores(log, store, browser):
    log("weak", 10, 20)
    log("strong", 30, 31)
    sharedtask.run("wordalign", "diagonal")
    with socket.socket() as airplay:
        with suppress(OSError):
            airplay.bind(("127.0.0.1", 5000))
            airplay.listen()
        with sharedtask.ui() as dashboard:
            assert ":5000/" not in dashboard.url
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            page.set_default_timeout(120_000)
            page.goto(dashboard.url)
            page.get_by_role("link", name="multilexnorm").first.click()
            score = page.locator("[col-id='metrics.`err`']", has_text="76.25")
            assert score.bounding_box()["x"] < 1000
            page.reload()
            score.wait_for()
            page.get_by_text("ERR 76.25 · strong").click()
            chart = page.get_by_role("link", name="Chart and all scores").get_attribute("href")
            page.go_back()
            score.wait_for()
            page.goto(dashboard.url.partition("#")[0] + chart)
            page.frame_locator("iframe").get_by_text("95% interval").first.wait_for()
            page.close()
    experiment = store.get_experiment_by_name("multilexnorm")
    view = json.loads(json.loads(experiment.tags["mlflow.sharedViewState.sharedtask-ranking"])["state"])
    ranked = store.search_runs([experiment.experiment_id], view["searchFilter"], order_by=["metrics.err DESC"])
    assert [run.data.tags["system"] for run in ranked] == ["strong", "weak"]


@pytest.mark.slow
def test_a_plain_server_leads_to_the_scores_too(log, mlflow_server, browser, monkeypatch):
    with mlflow_server() as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        log("strong", 30, 31)
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(120_000)
        page.goto(f"{address}/#/experiments")
        page.get_by_role("link", name="multilexnorm").first.click()
        page.goto(f"{address}/{page.get_by_role('link', name='Runs and scores').get_attribute('href')}")
        page.get_by_text("ERR 76.25 · strong").wait_for()
        page.reload()
        page.get_by_text("ERR 76.25 · strong").wait_for()
        page.close()
