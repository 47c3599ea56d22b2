"""New tasks of each kind, and the three finished shared tasks of examples/."""

import csv
import json
import subprocess
import sys

import pytest

import sharedtask
from sharedtask.testing import check_system, check_task

BASELINES = {"labels": "majority", "numbers": "mean", "tags": "most-frequent", "texts": "copy"}
OWN_TEXT = {"labels": "positive\n", "numbers": "3.", "tags": "Ada/B-name ,/O great/O\n", "texts": "Ada, great\n"}
SCORES = {
    "entity F1": (None, "overall", "span_f1"),
    "surface F1": (None, "overall", "surface_f1"),
    "BLEU, reference A": ("reference-a", "overall", "bleu"),
    "BLEU, both references": (None, "overall", "bleu"),
    "chrF, reference A": ("reference-a", "overall", "chrf"),
    "chrF, both references": (None, "overall", "chrf"),
    "emotion: macro F1": (None, "emotion", "score"),
    "irony: F1 of label 1": (None, "irony", "score"),
    "sentiment: macro recall": (None, "sentiment", "score"),
    "stance: mean F1 of labels 1 and 2, five targets pooled": (None, "stance", "score"),
}
SUBMISSIONS = {"wnut17": "wnut17/submissions", "wmt22": "wmt22/system-outputs", "tweeteval": "tweeteval"}


@pytest.mark.parametrize("kind", BASELINES)
def test_a_new_task_of_a_kind_has_no_python_and_works(cli, write, tmp_path, kind):
    assert f"--system {BASELINES[kind]}" in cli(f"new task mine --kind {kind}").err
    assert not list(tmp_path.rglob("*.py"))
    check_task("mine")
    check_system(BASELINES[kind], "mine")
    cli(f"new system own_{kind} --task mine")
    check_system(f"own_{kind}/sharedtask_own_{kind}.py:Own{kind.title()}", "mine")
    cli("run --task mine --in-process --no-log --out run --system", BASELINES[kind])
    assert cli("errors --task mine run --format json").json["views"][0]["rows"]
    predict = f"predict --task mine --dataset sample --system {BASELINES[kind]} --input"
    assert cli(predict, write("own.txt", "Ada, great\n")).out.startswith(OWN_TEXT[kind])
    task = sharedtask.get_task("mine")
    inputs = task.read_strings(["a b"]).inputs
    assert len(task.collect([task.neutral(inputs[0])], inputs)) == 1


@pytest.mark.parametrize("task", SUBMISSIONS)
def test_score_all_gives_the_official_scores(root, shared, task):
    with (shared / "reference/past-tasks.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["task"] == task]
    assert rows
    runs = {}
    for dataset in {SCORES[row["score"]][0] for row in rows}:
        folder = shared / "data/past-tasks" / SUBMISSIONS[task]
        verdicts = sharedtask.score_all(root / "examples" / task, folder, dataset=dataset, log=False)
        assert {each.name: each.error for each in verdicts} == {row["system"]: "" for row in rows}
        runs |= {(dataset, each.name): each.run for each in verdicts}
    for row in rows:
        dataset, part, score = SCORES[row["score"]]
        run = runs[dataset, row["system"]]
        assert f"{({'overall': run.overall} | run.groups | run.subsets)[part][score]:.2f}" == row["value"], row
        assert any("1,283 of its tokens differ" in note for note in run.notes) == (row["system"] == "mic-cis")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "handed_in", "baseline"),
    [
        ("wnut17", "wnut17/submissions/mic-cis.txt", "most-frequent"),
        ("tweeteval", "tweeteval/predictions", "majority"),
        ("wmt22", "wmt22/system-outputs/generaltest2022.en-de.hyp.PROMT.de", "copy"),
    ],
)
def test_every_command_works_on_a_finished_task(cli, root, shared, store, tmp_path, task, handed_in, baseline):
    def command(line, *more):
        return cli(line, *more, "--task", root / "examples" / task)

    run = command("score --system team --format json --pred", shared / "data/past-tasks" / handed_in).json
    command(f"run --split test --jobs 1 --system {baseline}")
    [board] = command("leaderboard --split test --format json").json["boards"]
    assert [row["system"] for row in board["rows"]] == ["team", baseline]
    assert (
        command(f"compare {baseline} team --split test --resamples 200 --format json").json["overall"]["p_value"] < 0.01
    )
    assert command("errors team --split test --format json").json["views"]
    command("report --split test --out report.html")
    assert baseline in (tmp_path / "report.html").read_text()

    command("submit --run team --out submission.zip")
    command("export codabench --out bundle")
    assert ("sacrebleu==" in (tmp_path / "bundle/Dockerfile").read_text()) == (task == "wmt22")
    (tmp_path / "app/input/res").mkdir(parents=True)
    (tmp_path / "bundle/reference_evaluation").rename(tmp_path / "app/input/ref")
    (tmp_path / "submission.zip").rename(tmp_path / "app/input/res/submission.zip")
    (tmp_path / "bundle/scoring_program").rename(tmp_path / "app/program")
    subprocess.run([sys.executable, tmp_path / "app/program/score.py"], check=True)
    ranked_by = run["ranked_by"]
    assert json.loads((tmp_path / "app/output/scores.json").read_text())[ranked_by] == run["overall"][ranked_by]
