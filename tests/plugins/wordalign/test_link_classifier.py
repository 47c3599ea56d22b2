"""The link classifier: its sparse features against dense ones, and `hmm` learning a convention from gold."""

import random
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sharedtask
from sharedtask_wordalign.examples import Link, Links, ParallelText
from sharedtask_wordalign.systems.hmm import Hmm, Ibm2
from sharedtask_wordalign.systems.learning.gold import NOT_LINKED, PROBABLE, SURE, labels_of, sample_of
from sharedtask_wordalign.systems.learning.gold_counts import GoldCounts
from sharedtask_wordalign.systems.learning.grid import Grid, as_table, surroundings
from sharedtask_wordalign.systems.learning.linear import fit_linear


def grid_of(matrices):
    text = ParallelText.of((["a"] * len(matrix), ["b"] * matrix.shape[1]) for matrix in matrices)
    links = Links.of(np.argwhere(matrix).tolist() for matrix in matrices)
    return Grid(text, links), np.concatenate([matrix[matrix > 0] for matrix in matrices])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=4), st.integers(0, 99))
def test_a_candidate_sees_its_own_pair_and_no_other(shapes, seed):
    chance = np.random.default_rng(seed)
    matrices = [chance.random(shape, np.float32) * (chance.random(shape) < 0.6) for shape in shapes]
    together = surroundings(*grid_of(matrices))
    alone = np.concatenate([as_table(surroundings(*grid_of([matrix]))) for matrix in matrices])
    assert as_table(together) == pytest.approx(alone)
    cells = [(np.pad(matrix, 3), i + 3, j + 3) for matrix in matrices for i, j in np.argwhere(matrix)]
    assert together["probability at -2, 1"].tolist() == [padded[i - 2, j + 1] for padded, i, j in cells]
    assert together["probability at 0, -3"].tolist() == [padded[i, j - 3] for padded, i, j in cells]
    others = [padded[:, j].sum() - padded[i, j] for padded, i, j in cells]
    assert together["target other links"] == pytest.approx(others, abs=1e-5)


def test_jumps_are_measured_from_firm_links_and_from_the_ends():
    matrix = np.array([[0, 0.9, 0, 0], [0, 0, 0, 0], [0.1, 0, 0, 0.8]], np.float32)
    features = surroundings(*grid_of([matrix]))
    assert features["source tokens since a firm link"].tolist() == [1, 2, 2]
    assert features["source jump from that link"].tolist() == [2, -1, 2]
    assert features["source jump to that link"].tolist() == [2, 4, 1]
    assert features["source jump from its own firm link"].tolist() == [0, -3, 0]


def test_gold_counts_leave_out_probable_links():
    counts = GoldCounts.of(np.array([[7], [7], [7], [-3]]), np.array([SURE, SURE, PROBABLE, NOT_LINKED]))
    assert np.exp(counts.log_odds(np.array([[7], [-3], [99]]))).ravel() == pytest.approx([2.3, 0.15, 0.3])


def test_gold_without_a_sure_link_is_all_sure_and_skipped_pairs_teach_nothing():
    text = ParallelText.of([(["a", "b"], ["c"]), (["d"], ["e"]), (["f"], ["g"])])
    labelled, gold = sample_of(text, Links.of([[Link(1, 0, sure=False)], [], [(-1, 0)]]), 100, 0)
    assert list(labelled) == [(["a", "b"], ["c"])]
    assert labels_of(Links.of([[(0, 0), (1, 0)]]).keys(), gold).tolist() == [NOT_LINKED, SURE]


def test_a_constant_feature_gets_no_weight():
    chance = np.random.default_rng(0)
    is_link = (chance.random(3000) < 0.2).astype(np.float32)
    features = np.column_stack([is_link, np.full(3000, np.log(0.3))]).astype(np.float32)
    useful, constant, _ = fit_linear(features, is_link, np.zeros(3000, np.float32))
    assert useful > 1 and abs(constant) < 0.01


def invent(count, seed):
    """Words in order. By a convention that only gold can teach, `zu` joins the word before it, and `.` no word."""
    chance = random.Random(seed)
    for _ in range(count):
        source, target, links = [], [], []
        for word in chance.sample(range(150), chance.randint(3, 8)):
            links.append((len(source), len(target)))
            source.append(f"{word}s")
            target.append(f"t{word * 7919 % 1009}")
            if chance.random() < 0.3:
                links.append((len(source) - 1, len(target)))
                target.append("zu")
        yield ([*source, "."], [*target, "."]), links


def test_hmm_learns_a_convention_on_the_limited_track_and_keeps_it_when_saved(cli, write, tmp_path):
    for split, count, seed in (("train", 600, 1), ("dev", 60, 2), ("test", 40, 3)):
        pairs, gold = zip(*invent(count, seed), strict=True)
        for language, side in zip(("aa", "bb"), zip(*pairs, strict=True), strict=True):
            write(f"data/aa-bb/{split}.{language}", "".join(" ".join(words) + "\n" for words in side))
        if split != "train":
            lines = (f"{number} {i + 1} {j + 1}\n" for number, links in enumerate(gold, 1) for i, j in links)
            write(f"data/aa-bb/{split}.wa", "".join(lines))
    run = "run --task wordalign --system hmm --track limited --split test --no-log --format json --data data"
    assert cli(run).json["overall"]["aer"] > 10
    assert cli(f"{run} --train-on train+dev --save-model model").json["overall"]["aer"] < 2

    shutil.rmtree(tmp_path / "data")
    model = sharedtask.load(tmp_path / "model")
    pairs, gold = zip(*invent(3, 4), strict=True)
    long = [[word for pair, _ in invent(150, 5) for word in pair[side]] for side in (0, 1)]
    found = model.predict([*pairs, ([], ["zu"]), (["new"], ["words"]), long])
    assert [[link[:2] for link in links] for links in found[:4]] == [*gold, []]
    assert len(found[5]) > 0.8 * len(long[0])
    assert list(model.predict([([], [])])) == [[]]
    # Several batches, which threads share.
    assert list(model.predict(pairs * 500)[-3:]) == list(found[:3])


@pytest.mark.parametrize(("system_class", "gold_pairs"), [(Hmm, 3), (Ibm2, 60)])
def test_too_little_gold_and_the_teaching_baselines_get_no_classifier(system_class, gold_pairs, tmp_path):
    pairs, gold = zip(*invent(300, 1), strict=True)
    text, system = ParallelText.of(pairs), system_class()
    system.context = sharedtask.Context("aa-bb", ("aa", "bb"), text[:0], tmp_path)
    system.fit(sharedtask.Training(text, text[-gold_pairs:], Links.of(gold[-gold_pairs:])))
    assert system.predict(text).digest() == system.aligner.links(text).digest()
