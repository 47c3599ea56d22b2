from itertools import product

import numpy as np
import pytest
from scipy import stats

from sharedtask import Metric, SharedTaskError
from sharedtask.results import resampling
from sharedtask.results.measures import Measure
from sharedtask.results.significance import adjust, paired_test
from sharedtask_lexnorm.metrics import ErrorReductionRate

ERR = Measure(ErrorReductionRate(), "err")


def simulated_pair(random, sentences, gain=0.0):
    """Two normalizers' counts on the same sentences, some of which are hard for both."""
    needed, skill = random.poisson(2, sentences), random.uniform(0.2, 0.8, sentences)

    def system(skill):
        tp, fp = random.binomial(needed, skill), random.poisson(0.2, sentences)
        return {"tp": tp, "fn": needed - tp, "fp": fp, "tn": 12 - fp}

    return system(skill), system(skill + gain)


def simulate(trials, gain=0.0):
    random, weights = np.random.default_rng(0), {"small": 0.5, "large": 0.5}
    for trial in range(trials):
        pairs = {"small": simulated_pair(random, 60, gain), "large": simulated_pair(random, 150, gain)}
        overall, subsets = paired_test(ERR, pairs, weights, resamples=399, seed=trial)
        adjust(list(subsets.values()))
        yield overall, subsets


def test_a_true_null_is_rejected_about_five_percent_of_the_time():
    results = list(simulate(1500))
    assert 0.035 < np.mean([overall.p_value < 0.05 for overall, _ in results]) < 0.065
    assert 0.02 < np.mean([any(test.is_significant for test in subsets.values()) for _, subsets in results]) < 0.065
    assert 0.92 < np.mean([overall.interval[0] <= 0 <= overall.interval[1] for overall, _ in results]) < 0.97


def test_a_real_gain_is_found():
    assert np.mean([overall.p_value < 0.05 and overall.difference > 0 for overall, _ in simulate(50, 0.2)]) > 0.9


def test_equal_systems_get_p_1():
    a, _ = simulated_pair(np.random.default_rng(0), 50)
    overall, _ = paired_test(ERR, {"en": (a, a)}, {"en": 1})
    assert (overall.difference, overall.p_value, overall.interval) == (0, 1, (0, 0))


def test_the_stratified_p_value_is_that_of_all_exchanges(monkeypatch):
    monkeypatch.setattr(resampling, "FEWEST_UNITS", 4)  # few enough to list every exchange
    random = np.random.default_rng(3)
    pairs, weights = {"x": simulated_pair(random, 4, 0.2), "y": simulated_pair(random, 6, 0.2)}, {"x": 0.7, "y": 0.3}

    def differences(a, b):
        def err(one, other, swaps):
            tp, fp, fn = (np.where(swaps, other[name], one[name]).sum() for name in ("tp", "fp", "fn"))
            return 100 * (tp - fp) / (tp + fn)

        return np.array([err(b, a, swaps) - err(a, b, swaps) for swaps in product([0, 1], repeat=len(a["tp"]))])

    every = 0.7 * differences(*pairs["x"])[:, None] + 0.3 * differences(*pairs["y"])
    overall, _ = paired_test(ERR, pairs, weights, resamples=100_000)
    assert overall.difference == pytest.approx(every[0, 0])
    assert overall.p_value == pytest.approx(np.mean(np.abs(every) >= abs(every[0, 0]) - 1e-9), abs=0.005)


@pytest.mark.parametrize("most_units", [5000, 200])
def test_the_interval_is_scipys_also_when_sentences_are_pooled(monkeypatch, most_units):
    monkeypatch.setattr(resampling, "MOST_UNITS", most_units)
    counts, _ = simulated_pair(np.random.default_rng(1), 600)
    [totals] = resampling.bootstrap([counts], 4000, resampling.generator(0, "en"))
    expected = stats.bootstrap(
        (counts["tp"] - counts["fp"], counts["tp"] + counts["fn"]),
        lambda gain, needed, axis: 100 * gain.sum(axis) / needed.sum(axis),
        paired=True,
        method="percentile",
        n_resamples=4000,
        random_state=0,
    )
    assert resampling.interval(ERR.of_totals(totals)) == pytest.approx(tuple(expected.confidence_interval), abs=0.5)


def test_results_depend_on_the_seed_and_not_on_other_subsets():
    random = np.random.default_rng(2)
    pairs = {"x": simulated_pair(random, 50), "y": simulated_pair(random, 50)}
    alone = paired_test(ERR, {"y": pairs["y"]}, {"y": 1}, resamples=500)[0]
    assert paired_test(ERR, pairs, {"x": 0.5, "y": 0.5}, resamples=500)[1]["y"] == alone
    assert paired_test(ERR, {"y": pairs["y"]}, {"y": 1}, resamples=500, seed=1)[0] != alone


@pytest.mark.parametrize(("sizes", "reason"), [((9, 9), "too few sentences"), ((1, 100), "rescore")])
def test_a_subset_that_cannot_be_resampled_has_no_test_and_nor_has_the_average(sizes, reason):
    random = np.random.default_rng(0)
    pairs = {"odd": [simulated_pair(random, size)[0] for size in sizes], "usual": simulated_pair(random, 10)}
    overall, subsets = paired_test(ERR, pairs, {"odd": 0.5, "usual": 0.5}, resamples=100)
    for test in (overall, subsets["odd"]):
        assert (test.p_value, test.interval, test.difference) == (None, None, test.b - test.a)
        assert reason in test.untested
    assert subsets["usual"].p_value and subsets["usual"].interval


def test_the_fewest_sentences_that_are_resampled_give_a_usable_interval():
    random = np.random.default_rng(0)
    pairs = ({"en": simulated_pair(random, resampling.FEWEST_UNITS)} for _ in range(1000))
    intervals = [paired_test(ERR, pair, {"en": 1}, resamples=399)[0].interval for pair in pairs]
    assert 0.88 < np.mean([low <= 0 <= high for low, high in intervals]) < 0.95


def test_holm():
    assert resampling.holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
    assert resampling.holm([0.6, 0.7]) == [1, 1]
    assert resampling.holm([]) == []


def test_an_undefined_score_is_not_tested():
    nothing = {"tp": np.zeros(10), "fn": np.zeros(10), "fp": np.ones(10), "tn": np.ones(10)}
    overall, _ = paired_test(ERR, {"en": (nothing, nothing)}, {"en": 1}, resamples=100)
    assert (overall.a, overall.difference, overall.p_value, overall.interval) == (None, None, None, None)


def test_a_metric_that_cannot_take_arrays_is_named():
    class Branching(Metric):
        name = "branching"

        def scores(self, totals):
            return {"score": totals["n"] if totals["n"] else 0}

    counts = {"n": np.ones(10)}
    with pytest.raises(SharedTaskError, match="branching cannot score resamples"):
        paired_test(Measure(Branching(), "score"), {"en": (counts, counts)}, {"en": 1}, resamples=100)
