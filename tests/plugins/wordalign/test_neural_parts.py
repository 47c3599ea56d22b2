"""The neural aligners' parts, against slow and obvious versions of themselves."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("torch")
pytest.importorskip("transformers")

from sharedtask import Sentences
from sharedtask.toolkit import offsets_of
from sharedtask_wordalign.systems.neural import chain, cutting, features
from sharedtask_wordalign.systems.neural.encoder import Encoder
from sharedtask_wordalign.systems.neural.evidence import statistical_share
from sharedtask_wordalign.systems.neural.settings import CUTTING, ENCODING
from sharedtask_wordalign.systems.neural.subwords import Splitter, windows

pytestmark = pytest.mark.neural


@pytest.fixture(scope="module")
def encoder():
    return Encoder("sentence-transformers/all-MiniLM-L6-v2", (1, 2), "cpu", "float32", attention=True)


@given(st.integers(1, 3000), st.integers(8, 600))
def test_windows_keep_each_position_once_and_give_it_context(length, size):
    found = list(windows(length, size))
    assert [i for window in found for i in range(length)[window.kept]] == list(range(length))
    for seen, kept in found:
        assert seen.stop - seen.start == min(size, length)
        assert kept.start == 0 or kept.start - seen.start >= size // 8
        assert kept.stop == length or seen.stop - kept.stop >= size // 8


@given(st.integers(1, 3000), st.integers(1, 3000), st.sampled_from([1, 3, ENCODING.longest_token]), st.floats(0, 1))
def test_parts_are_bounded_and_answer_for_each_source_token_once(n, m, most, matched_share):
    random = np.random.default_rng(n + m)
    bounds = [offsets_of(random.integers(1, most + 1, size)) for size in (n, m)]
    count = int(matched_share * min(n, m))
    matched = np.column_stack([np.sort(random.choice(size, count, replace=False)) for size in (n, m)])
    parts = list(cutting.parts_along(matched, *bounds))
    assert [i for source, _ in parts for i in range(n)[source.kept]] == list(range(n))
    for part in parts:
        sizes = [side[seen.stop] - side[seen.start] for side, (seen, _) in zip(bounds, part, strict=True)]
        assert min(sizes) > 0
        assert sum(sizes) <= CUTTING.part + 4 * most
        assert part[0].seen.start <= part[0].kept.start < part[0].kept.stop <= part[0].seen.stop


def test_the_matching_steps_over_an_insertion():
    words = np.eye(100, dtype=np.float32)
    shared = [*range(20), *range(70, 100)]
    assert cutting.monotone_matching(words[shared], words).tolist() == [list(pair) for pair in enumerate(shared)]


@pytest.mark.parametrize(("steps", "columns"), [(1, 1), (4, 1), (1, 5), (4, 6)])
def test_the_chain_equals_a_sum_over_all_paths(steps, columns):
    random = np.random.default_rng(0)
    emissions, near, far = random.random((steps, columns), np.float32) * 3, random.random(5, np.float32), 0.7

    def weight(start, end):
        return far + (near[end - start + 2] if abs(end - start) <= 2 else 0)

    def jump(start, end):
        return far * columns * weight(start, end) / sum(weight(start, other + 1) for other in range(columns))

    expected, total = np.zeros((steps, columns + 1)), 0
    for path in product(range(columns + 1), repeat=steps):
        odds, position = 1.0, 0
        for step, choice in enumerate(path):
            if choice:
                odds, position = odds * jump(position, choice) * emissions[step, choice - 1], choice
        odds *= jump(position, columns + 1)
        expected[range(steps), path] += odds
        total += odds
    assert chain._forward_backward(emissions, near, far) == pytest.approx(expected[:, 1:] / total, abs=1e-5)


@pytest.mark.parametrize("value", [-1, 0, 1])
def test_extreme_similarities_stay_probabilities(value):
    for matrix in chain.link_probabilities(np.full((900, 700), value, np.float32), np.arange(901), np.arange(701)):
        assert ((matrix >= 0) & (matrix <= 1)).all()


def test_every_token_has_subwords_and_special_names_are_text(encoder):
    split = Splitter(encoder.tokenizer, Sentences.of([["a", "\u200b", "\x07", "[SEP]", "-" * 5000, "b"]]))[0]
    assert split.counts.tolist() == [1, 1, 1, 3, ENCODING.longest_token, 1]
    assert encoder.tokenizer.sep_token_id not in split.ids


def test_padding_changes_nothing(encoder):
    short, longer = np.arange(2000, 2005), np.arange(3000, 3040)
    for alone, batched in zip(encoder.encode([short])[0], encoder.encode([longer, short])[1], strict=True):
        assert alone == pytest.approx(batched, abs=1e-4)


def test_a_long_sentence_is_read_in_windows_to_its_end(encoder):
    ids = np.arange(2000, 3000)
    whole, last = encoder.encode([ids, ids[-(ENCODING.window - 2) :]])
    assert whole.vectors.shape[1] == len(ids)
    assert whole.attention[-50:] == pytest.approx(last.attention[-50:], abs=1e-4)
    assert (whole.vectors[:, -50:] * last.vectors[:, -50:]).sum(-1).min() > 0.8


def test_attention_between_tokens_equals_that_in_the_full_matrix(encoder):
    import torch

    counts = np.array([1, 3, 2, 1, 1, 2])
    assert counts.sum() <= ENCODING.attention_reach
    ids, bounds = np.arange(2000, 2000 + counts.sum()), offsets_of(counts)
    framed = torch.tensor([[encoder.tokenizer.cls_token_id, *ids, encoder.tokenizer.sep_token_id]])
    full = torch.cat(encoder._loaded.model(framed, output_attentions=True).attentions, 1)[0, :, 1:-1, 1:-1].numpy()
    pooled = np.stack([chain.per_token(head, bounds, bounds) / counts[:, None] for head in full], 2)
    found = features._token_attention(encoder.encode([ids])[0].attention, counts)
    for token, (column, offset) in product(range(len(counts)), enumerate(features._OFFSETS)):
        other = token + offset
        expected = np.r_[pooled[token, other], pooled[other, token]] if offset and 0 <= other < len(counts) else 0
        assert found[token, column] == pytest.approx(expected, abs=1e-5)


def test_a_lost_encoder_yields_to_the_statistical_model():
    assert statistical_share(np.eye(10)) < 0.2
    assert statistical_share(np.full((10, 10), 0.1)) > 0.5
    assert statistical_share(np.zeros((2, 2))) > 0.5
