import pytest
from hypothesis import given
from hypothesis import strategies as st

import sharedtask
from sharedtask_lexnorm.rewriting import could_be_rewriting, to_tokens

WORDS = st.lists(st.text("abcé", min_size=1, max_size=4), min_size=1, max_size=30)


@pytest.mark.parametrize(
    ("raw", "rewritten", "expected"),
    [
        ("c u tmrw", "see you tomorrow", "see|you|tomorrow"),
        ("ima go now", "i'm going to go now", "i'm going to|go|now"),
        ("a head ache again", "a headache again", "a|headache||again"),
        ("l o v e u", "love you", "love||||you"),
        ("idk lol ok", "i don't know laughing out loud ok", "i don't know|laughing out loud|ok"),
        ("uber uns", "Über  uns\n", "Über|uns"),
        ("well um yes", "well yes", "well||yes"),
        ("hi , u ( me ) ?", "hi, you (me)?", "hi|,|you|(|me|)|?"),
        ("mr smith .", "mr. smith .", "mr.|smith|."),
        ("Ankara ' da", "Ankara'da", "Ankara'da||"),
        ("a b", "", "|"),
    ],
)
def test_splits_merges_deletions_and_attached_punctuation(raw, rewritten, expected):
    assert to_tokens(raw.split(), rewritten) == expected.split("|")


def test_a_refusal_is_no_rewriting():
    for raw, right in [("c u", "see you"), ("idk wat u r talkin bout", "i don't know what you are talking about")]:
        assert could_be_rewriting(raw.split(), right)
        assert not could_be_rewriting(raw.split(), "I'm sorry, but I can't help with that request.")


def test_a_token_with_a_space_in_it_stays_as_it_is():
    assert to_tokens(["u", "10\xa0000", "new york"], "you 10 000 new york") == ["you", "10\xa0000", "new york"]


@given(WORDS, WORDS | st.just([]) | WORDS.map(lambda words: words * 10))
def test_each_token_gets_a_label_and_each_word_is_kept_in_order(tokens, words):
    labels = to_tokens(tokens, " ".join(words))
    assert len(labels) == len(tokens) and " ".join(labels).split() == words


@given(st.lists(st.text("ab.,( ", max_size=3), max_size=12), st.text("ab.,( \n"))
def test_no_character_is_lost_whatever_the_punctuation(tokens, rewritten):
    labels = to_tokens(tokens, rewritten)
    assert len(labels) == len(tokens) and to_tokens(tokens, " ".join(tokens)) == tokens
    assert not tokens or "".join("".join(labels).split()) == "".join(rewritten.split())


@given(st.integers(0, 18), st.booleans())
def test_one_split_or_merge_is_found_wherever_it_is(place, is_split):
    short = [f"w{n}w" for n in range(19)]
    long = [*short[:place], "head", "ache", *short[place + 1 :]]
    short[place] = "headache"
    if is_split:
        assert to_tokens(short, " ".join(long)) == [*short[:place], "head ache", *short[place + 1 :]]
    else:
        assert to_tokens(long, " ".join(short)) == [*short[: place + 1], "", *short[place + 1 :]]


def test_the_joined_gold_of_each_dev_set_gives_its_labels_back(shared):
    task, paths = sharedtask.get_task("multilexnorm"), sorted(shared.glob("data/multilexnorm/*/dev.norm"))
    assert len(paths) == 7
    for path in paths:
        dev = task.read(sharedtask.TextFile(path))
        recovered = sum(
            label == expected
            for raw, gold in zip(dev.inputs, dev.gold, strict=True)
            for label, expected in zip(to_tokens(raw, " ".join(gold)), gold, strict=True)
        )
        assert recovered / len(dev.gold.ids) >= 0.995, path
