from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sharedtask import InputError, UsageError
from sharedtask_wordalign.examples import Link, Links
from sharedtask_wordalign.symmetrize import HEURISTICS, symmetrize


def parse(*lines):
    return Links.of([tuple(map(int, link.split("-"))) for link in line.split()] for line in lines)


def pairs(links):
    return [sorted(link[:2] for link in sentence) for sentence in links]


def one_by_one(forward, reverse, heuristic):
    kept = forward | reverse if heuristic == "union" else forward & reverse

    def free_words(i, j):
        return all(i != a for a, _ in kept) + all(j != b for _, b in kept)

    size = -1
    while heuristic.startswith("grow") and size < len(kept):
        size = len(kept)
        for i, j in sorted(forward | reverse):
            if free_words(i, j) and kept & set(product((i - 1, i, i + 1), (j - 1, j, j + 1))):
                kept.add((i, j))
    for link in [*sorted(forward), *sorted(reverse)]:
        if "final" in heuristic and free_words(*link) > heuristic.endswith("and"):
            kept.add(link)
    return sorted(kept)


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_equal_to_atools(shared, heuristic):
    forward, reverse, expected = (
        parse(*(shared / f"reference/symmetrize/{name}.links").read_text().splitlines())
        for name in ("forward", "reverse", heuristic)
    )
    assert pairs(symmetrize(forward, reverse, heuristic)) == pairs(expected)


@pytest.mark.parametrize(
    ("heuristic", "expected"),
    [
        ("intersect", "0-0"),
        ("union", "0-0 0-4 1-1 2-1 6-6"),
        ("grow-diag", "0-0 1-1 2-1"),
        ("grow-diag-final", "0-0 0-4 1-1 2-1 6-6"),
        ("grow-diag-final-and", "0-0 1-1 2-1 6-6"),
    ],
)
def test_by_example(heuristic, expected):
    merged = symmetrize(parse("", "0-0 1-1 0-4"), parse("", "6-6 2-1 0-0"), heuristic)
    assert pairs(merged) == pairs(parse("", expected))


link_sets = st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6)), max_size=10)


@pytest.mark.parametrize("heuristic", HEURISTICS)
@given(st.lists(st.tuples(link_sets, link_sets), max_size=6))
def test_sentences_together_equal_sentences_one_by_one(heuristic, sentences):
    forward, reverse = (Links.of(sentence[side] for sentence in sentences) for side in (0, 1))
    assert pairs(symmetrize(forward, reverse, heuristic)) == [one_by_one(*both, heuristic) for both in sentences]


def test_lines_stay_in_place_across_batches():
    links = Links.of([(row % 7, 0)] * (row % 2) for row in range(20_003))
    assert symmetrize(links, links, "grow-diag-final-and").digest() == links.digest()


def test_null_links_labels_and_repeats_are_dropped():
    links = Links.of([[Link(-1, 0), Link(1, 1, False, 0.5), Link(1, 1), Link(2, -1)]])
    assert list(symmetrize(links, links, "grow-diag")) == [[Link(1, 1)]]


def test_refusals():
    with pytest.raises(UsageError, match="grow-diag-final-and"):
        symmetrize(parse(""), parse(""), "gdfa")
    with pytest.raises(InputError, match="cover 2 sentences and the reverse links 1"):
        symmetrize(parse("", ""), parse(""), "union")
