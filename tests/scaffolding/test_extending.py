"""`new`, the examples, the plugin authors' checks and `rescore`."""

import json
import random
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import sharedtask
from sharedtask.testing import check_metric, check_system, check_task

PROJECTS = [
    "system my-normalizer --task multilexnorm-2026",
    "system my_aligner --task wordalign",
    "metric exact --task wordalign",
    "task chunks",
    "task spring --task multilexnorm",
]


def test_new_projects_pass_their_tests_and_run_unedited(cli, install, tmp_path):
    names = [project.split()[1] for project in PROJECTS]
    for project in PROJECTS:
        cli(f"new {project}")
    for name in names:
        assert tomllib.loads((tmp_path / name / "pyproject.toml").read_text())["project"]["dependencies"] == []
    install(*(tmp_path / name for name in names))
    cli("new system tagger --task chunks")
    pytest_on_all = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *names, "tagger"]
    assert "6 passed" in subprocess.run(pytest_on_all, capture_output=True, text=True).stdout
    run = "run --no-log --jobs 1 --format json --task"
    assert cli(run, "multilexnorm-2026", "--system", "my-normalizer").json["overall"]["err"] > 0
    assert {"aer", "exact"} <= cli(run, "wordalign", "--system", "my_aligner").json["overall"].keys()
    assert cli(run, "chunks", "--system", "most-frequent").json["overall"]["span_recall"] == 80
    assert cli(run, "spring", "--system", "mfr").json["task"] == "spring"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("system mfr --task multilexnorm", "called mfr already"),
        ("system lexnorm --task multilexnorm", "installed already"),
        ("system ../up --task multilexnorm", "cannot name a project"),
        ("system fine", "Add --task"),
        ("task fine --out taken", "already holds other files"),
    ],
)
def test_new_refuses_what_could_not_work(cli, write, tmp_path, arguments, message):
    write("taken/pyproject.toml", "mine")
    assert message in cli(f"new {arguments}", status=2).err
    assert [path.name for path in tmp_path.rglob("*")] == ["taken", "pyproject.toml"]


def test_a_new_kind_of_task_gets_every_command(cli, install, root, store, tmp_path):
    install(root / "examples/postag")
    check_task("postag")
    cli("run --task postag --jobs 1 --system lookup")
    nouns = "command=awk -F'\\t' -v 'OFS=\\t' 'NF {$4 = \"NOUN\"} 1' {joined}"
    run = cli("run --task postag --jobs 1 --format json --system command --param", nouns).json
    assert run["subsets"]["en"]["accuracy"] == pytest.approx(100 * 4 / 15)
    rows = cli("leaderboard --task postag --format json").json["boards"][0]["rows"]
    assert [row["system"] for row in rows] == ["lookup", "command"]
    assert cli("compare --task postag command lookup --format json").json["overall"]["difference"] > 30
    cli("report --task postag --out report.html")
    assert "lookup" in (tmp_path / "report.html").read_text()
    cli("submit --task postag --run", run["run_id"])
    assert sharedtask.score("postag", "submission.zip", dataset="sample").overall == run["overall"]


def test_rescore_adds_a_metric_to_the_same_runs_without_running_a_system(cli, install, root, store, tmp_path):
    shutil.copytree(root / "tasks/wordalign/sample", tmp_path / "data")
    shutil.copytree(tmp_path / "data", tmp_path / "other")
    gold = tmp_path / "other/ro-en/dev.wa"
    gold.write_text("".join(gold.read_text().splitlines(keepends=True)[1:]))
    run = "run --task wordalign --system diagonal --jobs 1 --format json"
    kept, moved, lost = (cli(run, *more).json for more in (["--option=null=true"], ["--data=data"], ["--data=other"]))
    for folder in (moved["run_dir"], "data", "other"):
        shutil.rmtree(folder)
    install(root / "examples/fmeasure")
    result = cli("rescore --task wordalign --format json", status=1).json
    assert [each["run_id"] for each in result["runs"]] == [kept["run_id"], moved["run_id"]]
    assert lost["run_id"][:8] in result["failures"][0] and "found no copy of the gold" in result["failures"][0]
    for before, after in zip((kept, moved), result["runs"], strict=True):
        assert after["changed"] == ["f_alpha_0.3", "f_alpha_0.5", "f_alpha_0.7"]
        assert after["signature"] == before["signature"] and after["overall"].items() >= before["overall"].items()
        assert store.get_run(before["run_id"]).data.metrics["f_alpha_0.3"] == after["overall"]["f_alpha_0.3"]
        assert json.loads(Path(after["run_dir"], "run.json").read_text())["overall"] == after["overall"]
    for scores in result["runs"][1]["subsets"].values():
        assert scores["f_alpha_0.3"] == pytest.approx(1 / (0.3 / scores["precision_p"] + 0.7 / scores["recall_s"]))
    assert len(store.search_runs([store.get_experiment_by_name("wordalign").experiment_id])) == 3
    assert cli("leaderboard --task wordalign --rank-by f_alpha_0.3 --format json").json["boards"]
    assert "No score changed" in cli("rescore --task wordalign", kept["run_id"]).out
    check_metric(sys.modules["sharedtask_fmeasure"].WeightedF([0.1]), "wordalign")


def test_rescore_keeps_the_scores_of_a_metric_that_is_gone(made, tmp_path):
    shutil.copytree(made("multilexnorm", "mfr"), folder := tmp_path / "run")
    record = json.loads((folder / "run.json").read_text())
    record["score_info"]["old"] = {"metric": "gone", "label": "Old"}
    for result in record["results"].values():
        result["scores"] |= {"old": 7.0, "err": -1.0}
    (folder / "run.json").write_text(json.dumps(record))
    [run] = sharedtask.rescore("multilexnorm", [folder]).runs
    assert run.overall == record["overall"] | {"old": pytest.approx(7)} and run.run_id is None


def test_rescore_says_that_a_new_metric_failed(cli, made, install, write, tmp_path):
    shutil.copytree(made("multilexnorm", "mfr"), tmp_path / "run")
    cli("new metric faulty --task multilexnorm")
    module = tmp_path / "faulty/sharedtask_faulty.py"
    module.write_text(module.read_text().replace("prediction == gold", "1 / 0"))
    install(module.parent)
    assert "the metric faulty failed: ZeroDivisionError" in cli("rescore --task multilexnorm ./run").err


class Echo(sharedtask.System):
    task = "multilexnorm"

    def predict(self, inputs):
        return list(inputs)


class Unseeded(Echo):
    def predict(self, inputs):
        return [[str(random.SystemRandom().random()) for _ in sentence] for sentence in inputs]


class Short(Echo):
    def predict(self, inputs):
        return [sentence[1:] for sentence in inputs]


class Vandal(Echo):
    def fit(self, train):
        train.gold.words[0] = "changed"


class Forgetful(Echo):
    ending = ""

    def fit(self, train):
        self.ending = "!"

    def predict(self, inputs):
        return [[word + self.ending for word in sentence] for sentence in inputs]

    def save(self, folder):
        pass

    def load(self, folder):
        pass


@pytest.mark.parametrize(
    ("system", "fault"),
    [(Unseeded, "same seed"), (Short, "the system returned"), (Vandal, "changed the data"), (Forgetful, "saved model")],
)
def test_check_system_finds_each_breach(system, fault):
    assert check_system(Echo)["err"] == 0
    with pytest.raises(AssertionError, match=fault):
        check_system(system)


class Wrong(sharedtask.Metric):
    name, task, lower_is_better = "wrong", "multilexnorm", ("wrong",)

    def count_sentence(self, raw, gold, prediction):
        return {"wrong": gold != prediction, "sentences": 1}

    def scores(self, totals):
        return {"wrong": sharedtask.percent(totals["wrong"], totals["sentences"])}


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"lower_is_better": ()}, "beats the gold"),
        ({"lower_is_better": ("worng",)}, "does not give"),
        ({"scores": lambda self, totals: {"wrong": 1 if totals["wrong"] else 0}}, "fails on arrays"),
        ({"scores": lambda self, totals: {"wrong": totals["wrong"].sum()}}, "one score for each"),
        ({"scores": lambda self, totals: {"wrong": totals["wrong"], "err": totals["wrong"]}}, "already gives"),
        ({"count": lambda self, examples, found, options: {"wrong": [len(found)] * len(found)}}, "other sentences"),
    ],
)
def test_check_metric_finds_each_breach(change, fault):
    assert check_metric(Wrong) == {"wrong": 100}
    with pytest.raises(AssertionError, match=fault):
        check_metric(type("Faulty", (Wrong,), change))
