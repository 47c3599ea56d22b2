"""Metrics of any shape, rules per subset, and scores from outside, on a task whose labels are numbers."""

import numpy as np
import pytest
from scipy import stats

import sharedtask
from sharedtask.discovery.registry import registry
from sharedtask.display.pages import render
from sharedtask.display.tables import interval_text
from sharedtask.results.significance import Intervals
from sharedtask.testing import check_metric

SIZE = 60
RANDOM = np.random.default_rng(0)
GOLD = RANDOM.normal(size=SIZE).round(3)
OUTPUTS = {name: (GOLD + RANDOM.normal(scale=noise, size=SIZE)).round(3) for name, noise in (("near", 0.3), ("far", 2))}


class Pearson(sharedtask.ListMetric):
    name, task, decimals = "pearson", "ratings", {"r": 3}
    resamples = 400

    def items(self, examples, predictions):
        return [float(gold[0]) for gold in examples.gold], [float(predicted[0]) for predicted in predictions]

    def score(self, gold, predictions):
        return {"r": np.corrcoef(gold, predictions)[0, 1]}


class Distinct(sharedtask.ListMetric):
    name, task, resamples = "distinct", "ratings", 0

    def score(self, gold, predictions):
        return {"distinct": len(set(map(tuple, predictions)))}


class Signs(sharedtask.Metric):
    name, task = "signs", "ratings"

    def count_sentence(self, input, gold, prediction):
        agree = (float(gold[0]) > 0) == (float(prediction[0]) > 0)
        return {"PRP$ / not sure": agree, "all": 1, "lowered": self.options.ignore_case}

    def scores(self, totals):
        return {"signs": sharedtask.percent(totals["PRP$ / not sure"], totals["all"]), "lowered": totals["lowered"]}


class Plugin:
    @sharedtask.hookimpl
    def sharedtask_metrics(self):
        return [Pearson(), Distinct(), Signs()]


@pytest.fixture
def ratings(write, store, tmp_path):
    """ratings(rules): the task, with both outputs logged. Subset a has the first 20 items, b and c the rest."""
    sharedtask.register(Plugin())
    parts = {"a": slice(0, 20), "b": slice(20, 30), "c": slice(30, SIZE)}

    def make(rules):
        task = write("task.toml", f'name = "ratings"\nkind = "lexnorm"\ndatasets.all.path = "gold"\n{rules}')
        for folder, values in {"gold": GOLD, **OUTPUTS}.items():
            for subset, rows in parts.items():
                text = "".join(f"item{n}\t{value}\n\n" for n, value in enumerate(values[rows]))
                write(f"{folder}/{subset}/dev.norm{'' if folder == 'gold' else '.pred'}", text)
        return task, {name: sharedtask.score(task, tmp_path / name, system=name) for name in OUTPUTS}

    yield make
    registry.cache_clear()


def pearson(name, rows=slice(None)):
    return stats.pearsonr(GOLD[rows], OUTPUTS[name][rows]).statistic


def test_a_ranking_metric_that_fails_gives_its_cause_and_a_remedy(ratings, monkeypatch):
    def fail(*arguments):
        raise RuntimeError("no tokenizer.\nInstall one.")

    monkeypatch.setattr(Pearson, "score", fail)
    with pytest.raises(sharedtask.UsageError) as caught:
        ratings('ranking.score = "r"')
    assert "Skipped, since the metric pearson failed: RuntimeError: no tokenizer.\nInstall one." in str(caught.value)
    assert "rank by one of: " in str(caught.value)


def test_bars_and_intervals_have_the_scores_decimals(ratings):
    _, runs = ratings('ranking.score = "r"')
    intervals = Intervals(subsets={}, overall={})
    page = render("run.html", run=runs["near"], intervals=intervals, table=sharedtask.Table("T", ["A"]))
    assert f">{pearson('near', slice(20)):.3f}</text>" in page
    assert interval_text((0.1234, 0.5), 3) == "[0.123, 0.500]"


def test_a_pooled_correlation_has_scipys_value_and_interval_and_a_test(ratings, home):
    task, runs = ratings('ranking.score = "r"\ngroups.all = ["a", "b", "c"]\npooled = ["all"]')
    assert runs["far"].overall["r"] == pytest.approx(pearson("far"))
    near, far = sharedtask.leaderboard(task).boards[0].rows
    data = GOLD, OUTPUTS["far"]
    theirs = stats.bootstrap(
        data, lambda x, y: np.corrcoef(x, y)[0, 1], paired=True, method="percentile", random_state=0
    )
    assert far.interval == pytest.approx(tuple(theirs.confidence_interval), abs=0.05)
    compared = sharedtask.compare(task, "far", "near")
    assert compared.overall.difference == pytest.approx(pearson("near") - pearson("far"))
    assert (compared.resamples, compared.overall.p_value, near.p_value_next) == (400, 1 / 401, 1 / 401)
    assert sharedtask.compare(task, "far", "far").overall.p_value == 1
    assert "cannot be resampled" in sharedtask.compare(task, "far", "near", score="distinct").overall.untested
    assert all("pearson" not in key for path in home.rglob("counts.npz") for key in np.load(path).files)
    check_metric(Pearson, task, system=Oracle, data=task.parent / "gold")


class Oracle:
    def predict(self, inputs):
        return [[str(number)] for number in range(len(inputs))]


def test_each_subset_ranks_by_its_own_score_and_a_pooled_group_counts_once(ratings):
    task, runs = ratings(
        """
        ranking.score = "signs"
        groups.rest = ["b", "c"]
        pooled = ["rest"]
        per_subset.rest = { score = "r", options = { ignore_case = true } }
        """
    )
    run = runs["far"]
    signs = 100 * np.mean((GOLD[:20] > 0) == (OUTPUTS["far"][:20] > 0))
    assert run.overall["score"] == pytest.approx((signs + pearson("far", slice(20, None))) / 2)
    assert [scores["lowered"] for scores in run.subsets.values()] == [0, 10, 30]
    compared = sharedtask.compare(task, "far", "near")
    assert compared.overall.difference == pytest.approx(runs["near"].overall["score"] - run.overall["score"])
    low, high = sharedtask.leaderboard(task).boards[0].rows[1].interval
    assert low < run.overall["score"] < high


def test_scores_from_outside_rank_a_board_and_outlast_rescoring(ratings, cli, write):
    task, _ = ratings('ranking.score = "human"\noutside.human = { label = "Human", lower_is_better = true }')
    rows = [f"{name};{subset};{value}" for name, value in (("near", 3), ("far", 1.5)) for subset in "abc"]
    attach = "attach judged.csv --task", task
    write("judged.csv", "\n".join(["system;subset;human", *rows[:-1], "far;c;1,5"]))
    assert 'judged.csv:7: expected a number, found "1,5"' in cli(*attach, status=1).err
    assert [row.rank for row in sharedtask.leaderboard(task).boards[0].rows] == [None, None]
    write("judged.csv", "\r\n".join(["\ufeffsystem;subset;human", *rows, ""]).encode())
    cli(*attach)
    sharedtask.rescore(task)
    ranked = sharedtask.leaderboard(task).boards[0].rows
    assert [(row.rank, row.system, row.overall["human"]) for row in ranked] == [(1, "far", 1.5), (2, "near", 3)]
