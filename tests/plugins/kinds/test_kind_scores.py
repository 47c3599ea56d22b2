"""The stock kinds' scores equal those of scikit-learn, SciPy, seqeval and sacreBLEU."""

import json

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import sharedtask
from sharedtask import Sentences, Split
from sharedtask.results.measures import bootstrap_all
from sharedtask.results.scores import count, scores_of
from sharedtask_kinds.columns import References, Values

pytestmark = pytest.mark.filterwarnings("ignore")
LABELS = ["PRP$", "not sure", "a", "b"]
TAGS = ["O", "O", "B-x", "I-x", "B-y", "I-y", "E-x", "S-y", "I-creative-work"]
few = settings(max_examples=20)


def pairs_of(values, **limits):
    return st.lists(st.tuples(values, values), min_size=2, max_size=12, **limits).map(lambda x: zip(*x, strict=True))


def scores(task, gold, predictions, inputs=None):
    found = {}
    for metric in (metric.on(task, "all") for metric in task.offers.metrics):
        found |= scores_of(metric, count(metric, Split(inputs or gold, gold), predictions, metric.options))
    return found


@few
@given(pairs_of(st.sampled_from(LABELS)))
def test_labels_as_scikit_learn(task_of, pairs):
    from sklearn import metrics

    gold, predicted = pairs
    found = scores(
        sharedtask.get_task(task_of("labels", "mcc"), {"labels": LABELS, "chosen": LABELS[:2]}),
        Values(gold),
        Values(predicted),
    )
    for name, average, labels in [("macro", "macro", None), ("micro", "micro", None), ("chosen", "macro", LABELS[:2])]:
        expected = metrics.precision_recall_fscore_support(gold, predicted, average=average, labels=labels)[:3]
        assert [found[f"{name}_{each}"] / 100 for each in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert [found[name] / 100 for name in ("accuracy", "weighted_f1", "chosen_micro_f1")] == pytest.approx(
        [
            metrics.accuracy_score(gold, predicted),
            metrics.f1_score(gold, predicted, average="weighted"),
            metrics.f1_score(gold, predicted, average="micro", labels=LABELS[:2]),
        ]
    )
    assert found["mcc"] == pytest.approx(metrics.matthews_corrcoef(gold, predicted))


@few
@given(pairs_of(st.sets(st.sampled_from(LABELS[1:])).map(sorted)))
def test_several_labels_as_scikit_learn(task_of, pairs):
    from sklearn import metrics

    columns = list(pairs)
    task = sharedtask.get_task(task_of("labels", "jaccard"), {"labels": LABELS, "multiple": True})
    found = scores(task, *map(Values, columns))
    gold, predicted = (np.array([[label in labels for label in LABELS] for labels in column]) for column in columns)
    for average in ("macro", "micro", "weighted"):
        assert found[f"{average}_f1"] / 100 == pytest.approx(metrics.f1_score(gold, predicted, average=average))
    assert found["accuracy"] / 100 == pytest.approx(metrics.accuracy_score(gold, predicted))
    jaccard = metrics.jaccard_score(gold, predicted, average="samples", zero_division=1)
    assert found["jaccard"] / 100 == pytest.approx(jaccard)


@few
@given(pairs_of(st.integers(-5, 5).map(lambda n: n / 10 + 1e6)))
@example([(1.0, 2.0, 3.0), (0.1, 0.1, 0.1)])
def test_numbers_as_scipy(task_of, pairs):
    from scipy import stats
    from sklearn import metrics

    gold, predicted = pairs
    found = scores(sharedtask.get_task(task_of("numbers", "mae")), Values(gold), Values(predicted))
    for name, correlation in {"pearson": stats.pearsonr, "spearman": stats.spearmanr}.items():
        expected = correlation(gold, predicted).statistic
        assert found[name] == (None if np.isnan(expected) else pytest.approx(expected, abs=1e-6))
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(gold, predicted))
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(gold, predicted))


@given(st.lists(pairs_of(st.sampled_from(TAGS)).map(list), min_size=1, max_size=4))
def test_spans_as_seqeval(task_of, sentences):
    from seqeval import metrics

    gold, predicted = ([list(sentence[side]) for sentence in sentences] for side in (0, 1))
    found = scores(sharedtask.get_task(task_of("tags", "span_f1")), Sentences.of(gold), Sentences.of(predicted))
    peers = [metrics.precision_score, metrics.recall_score, metrics.f1_score, metrics.accuracy_score]
    ours = [found[name] / 100 for name in ("span_precision", "span_recall", "span_f1", "accuracy")]
    assert ours == pytest.approx([peer(gold, predicted) for peer in peers])
    macro = np.nan_to_num(metrics.f1_score(gold, predicted, average="macro"))
    assert found["span_macro_f1"] / 100 == pytest.approx(macro)


def test_where_every_form_is_new_surface_f1_resamples_as_span_f1_does(task_of):
    random = np.random.default_rng(0)
    gold, predicted = (Sentences.of(random.choice(["O", "B-x"], (60, 1)).tolist()) for _ in range(2))
    examples = Split(Sentences.of([f"w{n}"] for n in range(60)), gold)
    task = sharedtask.get_task(task_of("tags", "span_f1"))
    spreads = []
    for name, score in [("spans", "span_f1"), ("surface", "surface_f1")]:
        metric = task.offers.metrics_by_name[name].on(task, "all")
        table = count(metric, examples, predicted, metric.options)
        spreads.append(bootstrap_all(metric, table, 1000, "all")[score].std())
    assert spreads[1] == pytest.approx(spreads[0], rel=0.1)


TEXTS = st.lists(st.sampled_from(["a", "A", "bc", "d,", "(e", "ü", ".5", "3.", "1-", "..."]), max_size=7).map(" ".join)


@settings(max_examples=80)
@given(st.lists(st.tuples(TEXTS, st.lists(TEXTS, min_size=1, max_size=2)), min_size=1, max_size=4), st.booleans())
def test_texts_as_sacrebleu(task_of, items, changed):
    from sacrebleu import BLEU, CHRF

    options = {"tokenize": "char", "lowercase": True, "word_order": 2} if changed else {}
    predicted = [text for text, _ in items]
    task = sharedtask.get_task(task_of("texts", "bleu"), options)
    found = scores(task, Values(References.of(texts) for _, texts in items), Values(predicted))
    streams = [[[*texts, None][n] for _, texts in items] for n in (0, 1)]
    bleu = BLEU(lowercase=changed, tokenize=options.get("tokenize"))
    chrf = CHRF(lowercase=changed, word_order=options.get("word_order", 0))
    assert [found["bleu"], found["chrf"]] == pytest.approx(
        [m.corpus_score(predicted, streams).score for m in (bleu, chrf)]
    )


def test_match_takes_the_nearest_reference(task_of, write):
    gold = [{"references": ["kitten", "sittings"]}, {"references": ["a\nb"]}]
    predictions = [{"prediction": "sitting"}, {"prediction": "a\nb"}]
    paths = [write(name, json.dumps(rows)) for name, rows in {"gold.json": gold, "out.json": predictions}.items()]
    found = sharedtask.score(task_of("texts", "cer"), paths[1], gold=paths[0]).overall
    assert (found["exact_match"], found["edit_distance"], found["cer"]) == (50, 0.5, pytest.approx(100 / 11))
