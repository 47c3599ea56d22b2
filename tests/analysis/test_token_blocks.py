"""Text with too few sentences to resample."""

from pathlib import Path

import numpy as np
import pytest

import sharedtask
from sharedtask import Metric, Sentences, Split
from sharedtask.results.resampling import why_not_resampled
from sharedtask.results.run_folder import RunFolder
from sharedtask.results.scores import _count_blocks, count
from sharedtask.results.token_blocks import in_blocks, per_sentence


class Tokens(Metric):
    def count_sentence(self, input, gold, prediction):
        return {"right": sum(a == b for a, b in zip(gold, prediction, strict=True)), "tokens": len(gold)}


class WholeSentences(Metric):
    def count_sentence(self, input, gold, prediction):
        return {"right": gold == prediction, "sentences": 1}


class Fussy(Metric):
    def count_sentence(self, input, gold, prediction):
        return {"start": input.index("0")}


def labelled(lengths):
    random = np.random.default_rng(0)
    inputs = Sentences.of([str(at) for at in range(length)] for length in lengths)
    gold, predictions = (Sentences.of(random.choice(["a", "b"], n).tolist() for n in lengths) for _ in range(2))
    return Split(inputs, gold), predictions


@pytest.mark.parametrize(
    ("lengths", "blocks"), [([10_000], 100), ([200], 10), ([0, 1000, 3, 1000, 0], 103), ([5] * 30 + [9850], 128)]
)
def test_blocks_add_up_to_their_sentences(lengths, blocks):
    examples, predictions = labelled(lengths)
    whole = count(Tokens(), examples, predictions, None)
    cut = _count_blocks(Tokens(), examples, predictions, None, whole)
    assert len(cut["tokens"]) == blocks
    for counts in (cut, whole):
        summed = per_sentence(counts, examples.inputs)
        assert (summed["tokens"].tolist(), summed["right"].tolist()) == (lengths, whole["right"].tolist())


@pytest.mark.parametrize("lengths", [[], [0], [199], [8, 9, 10, 11], [1000] * 10, [12] * 300 + [200]])
def test_enough_sentences_or_too_little_text_stay_whole(lengths):
    assert in_blocks(*labelled(lengths)) is None


def test_output_of_another_length_stays_whole():
    assert in_blocks(labelled([1000])[0], labelled([999])[1]) is None


@pytest.mark.parametrize("metric", [WholeSentences(), Fussy()])
def test_a_metric_of_whole_sentences_keeps_them(metric):
    examples, predictions = labelled([1000])
    assert _count_blocks(metric, examples, predictions, None, count(metric, examples, predictions, None)) is None


def test_too_few_or_unlike_units_are_not_resampled():
    one, nine, ten = ({"n": np.ones(size)} for size in (1, 9, 10))
    assert "too few sentences" in why_not_resampled(nine, nine)
    assert "rescore" in why_not_resampled(one, ten)
    assert why_not_resampled(ten) == why_not_resampled(ten, ten) == ""


def test_a_corpus_without_breaks_gets_a_real_test(store, write):
    write("one/en/train.norm", "u\tyou\n")
    data = write("one/en/dev.norm", "u\tyou\nr\tare\nok\tok\n" * 1000).parents[1]
    lai, mfr = (sharedtask.run("multilexnorm", system, data=data) for system in ("lai", "mfr"))
    assert (lai.overall["err"], mfr.overall["err"]) == (0, 50)
    assert any("blocks of tokens" in note for note in mfr.notes)
    assert len(RunFolder(Path(mfr.run_dir)).counts()["en"]["err"]["tp"]) == 100
    test = sharedtask.compare("multilexnorm", "lai", "mfr").overall
    assert (test.difference, test.is_significant) == (50, True)
