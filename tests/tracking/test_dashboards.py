import json
import math
from pathlib import Path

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
    assert store.get_run(run["run_id"]).info.run_name == "tunable depth=3 seed=2 (sample, en)"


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
    assert logged.info.run_name == "mine ignore_case=true"
    assert [logged.data.tags.get(key) for key in ("mlflow.note.content", "idea", "licence")] == [
        "my note",
        "mine",
        None,
    ]
    [board] = sharedtask.leaderboard(run.task).boards
    assert (board.signature, board.rows[0].overall["err"]) == (run.signature, 1)


def test_ui_lands_on_the_scores(log, store, free_port, browser):
    log("weak", 10, 20)
    log("strong", 30, 31)
    log("part", en=40)
    with sharedtask.ui(port=(port := free_port())) as dashboard:
        assert dashboard.url.startswith(f"http://127.0.0.1:{port}/#/experiments/")
        page = browser.new_page(viewport={"width": 1800, "height": 900})
        page.set_default_timeout(120_000)
        page.goto(dashboard.url)
        page.locator("[col-id='metrics.`err`']", has_text="76.25").wait_for()
        page.get_by_text("part (en)").wait_for()
        page.close()
    experiment = store.get_experiment_by_name("multilexnorm")
    view = json.loads(json.loads(experiment.tags["mlflow.sharedViewState.sharedtask-ranking"])["state"])
    ranked = store.search_runs([experiment.experiment_id], view["searchFilter"], order_by=["metrics.err DESC"])
    assert [run.info.run_name for run in ranked] == ["strong", "weak"]
