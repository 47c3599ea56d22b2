"""Part-of-speech tagging on CoNLL-U files: a whole kind of task, with its metric and a system, in one plugin."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import sharedtask
from sharedtask import Sentences, Split


class Tagging(sharedtask.Task):
    kind = "postag"
    suffix = ".conllu"

    def read(self, file):
        sentences, tokens = [], []
        for number, line in enumerate([*file.lines(), ""], 1):
            fields = line.split("\t")
            if not line.strip():
                sentences += [tokens] if tokens else []
                tokens = []
            elif len(fields) != 10 and not line.startswith("#"):
                raise file.error(number, f"found {len(fields)} columns.", "CoNLL-U has 10, with tabs between them.")
            elif fields[0].isdigit():  # not a comment, a multiword token or an empty node
                tokens.append((fields[1], fields[3]))
        if not sentences:
            raise file.error(None, "the file holds no tokens.", "Give a CoNLL-U file.")
        words, tags = (Sentences.of([token[n] for token in sentence] for sentence in sentences) for n in (0, 1))
        return Split(words, None if tags.words == ["_"] else tags)

    def write(self, path, examples):
        with path.open("w", encoding="utf-8", newline="\n") as file:
            for row, words in enumerate(examples.inputs):
                tags = ["_"] * len(words) if examples.gold is None else examples.gold[row]
                for number, (word, tag) in enumerate(zip(words, tags, strict=True), 1):
                    print(number, word, "_", tag, *"______", sep="\t", file=file)
                print(file=file)

    def collect(self, output, inputs):
        tags = Sentences.of(output)
        if (differs := tags.lengths != inputs.lengths).any():
            raise sharedtask.InputError(f"sentence {differs.argmax() + 1} does not have one tag for each word.")
        return tags


class TagAccuracy(sharedtask.Metric):
    """The share of words, and of whole sentences, that are tagged right."""

    name = "accuracy"
    task = "postag"

    def count_sentence(self, words, gold, tags):
        right = sum(wanted == tag for wanted, tag in zip(gold, tags, strict=True))
        return {"right": right, "words": len(words), "perfect": right == len(words), "sentences": 1}

    def scores(self, totals):
        return {
            "accuracy": sharedtask.percent(totals["right"], totals["words"]),
            "sentence_accuracy": sharedtask.percent(totals["perfect"], totals["sentences"]),
        }


@dataclass
class Lookup(sharedtask.System):
    """Gives a word its most frequent tag, and an unknown word that of its longest known ending."""

    name = "lookup"
    task = "postag"
    letters: Annotated[int, "The longest ending to try."] = 3

    def fit(self, train):
        self.tags = defaultdict(Counter)
        for words, tags in train:
            for word, tag in zip(words, tags, strict=True):
                for key in self.keys(word):
                    self.tags[key][tag] += 1

    def predict(self, inputs):
        return [[self.tag(word) for word in words] for words in inputs]

    def tag(self, word):
        return next(self.tags[key] for key in self.keys(word) if key in self.tags).most_common(1)[0][0]

    def keys(self, word):
        return [word.lower(), *(("ending", word[-n:]) for n in range(self.letters, 0, -1)), ("ending", "")]


@sharedtask.hookimpl
def sharedtask_tasks():
    return [Tagging, Path(__file__).with_name("task.toml")]


@sharedtask.hookimpl
def sharedtask_metrics():
    return [TagAccuracy()]


@sharedtask.hookimpl
def sharedtask_systems():
    return [Lookup]
