"""The statistical engine's parts, against slow and plain computations."""

import os
from collections import Counter
from itertools import pairwise, product

import numba
import numpy as np
import pytest

from sharedtask_wordalign.examples import ParallelText
from sharedtask_wordalign.systems.statistical import lattice, simd, table, training
from sharedtask_wordalign.systems.statistical.aligner import Aligner
from sharedtask_wordalign.systems.statistical.corpus import LONGEST_PIECE, MOST_CELLS, Pieces, chunks_of
from sharedtask_wordalign.systems.statistical.lattice import JUMPS, REACH
from sharedtask_wordalign.systems.statistical.matrices import aligned_zeros
from sharedtask_wordalign.systems.statistical.settings import HMM, Settings
from sharedtask_wordalign.systems.statistical.vocabulary import Vocabulary
from sharedtask_wordalign.systems.statistical.workers import Scratch


@numba.njit
def run_hmm(work, jumps, kinds, scores, nulls, n, m, out, counts):
    lattice.set_transitions(work, jumps, kinds, n)
    lattice.hmm_posteriors(work, scores, nulls, n, m, out)
    lattice.count_jumps(work, kinds, n, m, counts)


@numba.njit
def look_up(counts, buckets, hashes):
    return [table.count_of(counts, buckets, pair_hash) for pair_hash in hashes]


def every_path(jumps, kinds, scores, nulls):
    m, n = scores.shape
    posteriors, counts, total = np.zeros((m, n)), np.zeros_like(jumps), 0

    def column(start, end):
        return min(max(end - start, -REACH), REACH) + REACH

    mass = {i: sum(jumps[kinds[i], column(i, k)] for k in range(n + 1)) for i in range(-1, n)}
    for path in product([None, *range(n)], repeat=m):
        linked = [(t, i) for t, i in enumerate(path) if i is not None]
        stops = [-1, *(i for _, i in linked), n]
        moves = [(kinds[i], column(i, k)) for i, k in pairwise(stops)]
        weight = np.prod([nulls[t] if i is None else scores[t, i] for t, i in enumerate(path)])
        weight *= np.prod([jumps[move] / mass[i] for move, i in zip(moves, stops, strict=False)])
        total += weight
        for link in linked:
            posteriors[link] += weight
        for move in moves:
            counts[move] += weight
    return posteriors / total, counts / total


@pytest.mark.parametrize(("n", "m"), [(1, 1), (1, 5), (4, 4), (15, 2), (16, 3), (40, 2)])
def test_forward_backward_equals_the_sum_over_all_paths(n, m):
    random, stride = np.random.default_rng(n), (n + 16) // 16 * 16
    jumps, kinds = random.random((3, JUMPS)) + 0.01, random.integers(3, size=n + 1, dtype=np.int32)
    scores, nulls = np.zeros((m + 1, stride), np.float32), random.random(m + 1, np.float32)
    scores[:m, :n] = random.random((m, n)) ** 4 * 100
    posteriors, counts = every_path(jumps, kinds, scores[:m, :n].astype(float), nulls)

    out, found, work = np.zeros_like(scores), np.zeros(jumps.size, np.float32), lattice.Lattice.of_size(64 * 64)
    run_hmm(work, jumps.astype(np.float32).ravel(), kinds, scores.ravel(), nulls, n, m, out.ravel(), found)
    np.testing.assert_allclose(out[:m, :n], posteriors, atol=1e-5)
    np.testing.assert_allclose(found, counts.ravel(), atol=1e-5)


def counted(hashes, weights, buckets):
    counts, bloom = aligned_zeros(buckets * table.BUCKET), np.zeros(buckets, np.uint32)
    table.add_counts(table.Entries(hashes, weights * 0), weights, counts, counts.view(np.uint32), bloom)
    return np.array(look_up(counts, buckets, hashes))


def test_the_table_sums_counts():
    random = np.random.default_rng(0)
    hashes = random.choice(random.integers(2**64, size=300, dtype=np.uint64), 2000)
    times = Counter(hashes.tolist())
    assert counted(hashes, np.ones(2000, np.float32), 400).tolist() == [times[key] for key in hashes.tolist()]


def test_a_full_bucket_keeps_its_largest_counts():
    weights = np.random.default_rng(0).permutation(20).astype(np.float32) + 1
    found = counted(np.arange(1, 21, dtype=np.uint64), weights, 1)
    assert found.tolist() == np.where(weights > 13, weights, 0).tolist()


def test_few_drawn_links_carry_the_mass_of_many():
    weights = np.full(100 * 100, 0.001, np.float32)
    weights[205] = 0.9
    links = Scratch(1).draw(Pieces(*np.array([[0], [0], [100], [0], [100]])), weights, 0.05, 0.5)
    assert len(links.weight) < 205
    assert links.weight.sum() == pytest.approx(weights.sum(), abs=0.05)
    assert (links.source[links.weight.argmax()], links.target[links.weight.argmax()]) == (2, 5)


def test_chunks_cover_long_pairs_within_the_scratch_space():
    shapes = [(10_000, 9_999), (0, 5), (512, 512), (513, 2), (3, 0), *[(1, 1)] * 9000]
    text = ParallelText.of((["a"] * n, ["b"] * m) for n, m in shapes)
    chunks = chunks_of(text, Vocabulary.of([text.source], [0]), Vocabulary.of([text.target], [0]))
    assert max(chunk.pieces.cells.sum() for chunk in chunks) <= MOST_CELLS
    pieces = Pieces(*map(np.concatenate, zip(*(chunk.pieces for chunk in chunks), strict=True)))
    for side, lengths in enumerate((pieces.source_length, pieces.target_length)):
        assert lengths.max() == LONGEST_PIECE
        assert np.bincount(pieces.pair, lengths).tolist() == [shape[side] * all(shape) for shape in shapes]


def test_pairs_at_the_limits_of_the_scratch_space_get_links_inside_them():
    """Most telling under `make test-bounds`. Lengths lie around a vector's 16 lanes, and around the longest piece."""
    random = np.random.default_rng(0)
    lengths = [0, 1, 15, 16, 17, 65, LONGEST_PIECE - 1, LONGEST_PIECE, LONGEST_PIECE + 1]
    shapes = list(product(lengths, repeat=2))

    def text(words):
        return ParallelText.of([[f"w{word}" for word in random.integers(words, size=n)] for n in s] for s in shapes)

    seen, partly_unseen = text(40), text(4000)
    for model in ("hmm", "ibm2"):
        aligner = Aligner.fit([seen], model)
        for pairs in (seen, partly_unseen):
            for links in (aligner.links(pairs, 0.01), *aligner.directional_links(pairs)):
                sizes = np.repeat(shapes, np.diff(links.offsets), axis=0)
                assert len(sizes) > 0
                assert (np.column_stack([links.source, links.target]) < sizes).all()


@pytest.mark.skipif(os.environ.get("NUMBA_BOUNDSCHECK") != "1", reason="for `make test-bounds`")
def test_bounds_are_really_checked():
    @numba.njit
    def sum_from(values, start):
        return simd.total(simd.load(values, start))

    ones = np.ones(20, np.float32)
    assert sum_from(ones, 4) == 16
    for start in (5, -1):
        with pytest.raises(IndexError):
            sum_from(ones, start)
    # A kernel whose unchecked machine code an earlier run has kept.
    with pytest.raises(IndexError):
        Scratch(1).draw(Pieces(*np.array([[0], [0], [1], [0], [11]])), ones[:10], 0.05)


@pytest.mark.parametrize("chunks", [1, 71, 72, 150, 476, 5000])
def test_the_hmm_reaches_every_chunk_and_damps_only_known_ones(chunks):
    seen, by_hmm = set(), set()
    for step in training.schedule(chunks, Settings()):
        covered = set(step.chunks)
        assert len(covered) == len(step.chunks) > 0
        assert not step.damping or covered <= seen
        seen |= covered
        by_hmm |= covered if step.tension == HMM else set()
    assert by_hmm == set(range(chunks))


@pytest.mark.parametrize(("word", "cognate"), [("Parliament", "parlement"), ("Picasso", "Пикассо"), ("1997", "१९९७")])
def test_cognates_share_more_of_their_signature_than_other_words(word, cognate):
    first, *others = Vocabulary([0], [[]]).encode([word, cognate, "government"]).signatures
    alike, unlike = (np.bitwise_count(first & other).sum() / np.bitwise_count(first).sum() for other in others)
    assert alike > 0.5 > unlike
