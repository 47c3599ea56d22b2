"""Part-of-speech tagging on CoNLL-U files: a whole kind of task, with its metric and a system, in one plugin."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import sharedtask
from sharedtask import Meta, Sentences, Split, TextFile, Training


class Tagging(sharedtask.Task[Sentences, Sentences]):
    kind = "postag"
    suffix = ".conllu"

    def read(self, file: TextFile) -> Split[Sentences, Sentences | None]:
        sentences: list[list[tuple[str, str]]] = []
        tokens: list[tuple[str, str]] = []
        for number, line in enumerate([*file.lines(), ""], 1):
            fields = line.split("\t")
            if not line.strip():
                if tokens:
                    sentences.append(tokens)
                tokens = []
            elif len(fields) != 10 and not line.startswith("#"):
                raise file.error(number, f"found {len(fields)} columns.", "CoNLL-U has 10, with tabs between them.")
            elif fields[0].isdigit():  # not a comment, a multiword token or an empty node
                tokens.append((fields[1], fields[3]))
        if not sentences:
            raise file.error(None, "the file holds no tokens.", "Give a CoNLL-U file.")
        words = Sentences.of([word for word, _ in sentence] for sentence in sentences)
        tags = Sentences.of([tag for _, tag in sentence] for sentence in sentences)
        return Split(words, None if tags.words == ["_"] else tags)

    def write(self, path: Path, examples: Split[Sentences, Sentences | None]) -> None:
        with path.open("w", encoding="utf-8", newline="\n") as file:
            for row, words in enumerate(examples.inputs):
                tags = ["_"] * len(words) if examples.gold is None else examples.gold[row]
                for number, (word, tag) in enumerate(zip(words, tags, strict=True), 1):
                    print(number, word, "_", tag, *"______", sep="\t", file=file)
                print(file=file)

    def collect(self, output: Iterable[list[str]], inputs: Sentences) -> Sentences:
        tags = Sentences.of(output)
        if (differs := tags.lengths != inputs.lengths).any():
            raise sharedtask.InputError(f"sentence {differs.argmax() + 1} does not have one tag for each word.")
        return tags


class TagAccuracy(sharedtask.Metric[list[str], list[str]]):
    """The share of words, and of whole sentences, that are tagged right."""

    name = "accuracy"
    kind = "postag"

    def count_sentence(self, words: list[str], gold: list[str], tags: list[str]) -> dict[str, float]:
        right = sum(wanted == tag for wanted, tag in zip(gold, tags, strict=True))
        return {"right": right, "words": len(words), "perfect": right == len(words), "sentences": 1}

    def scores(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "accuracy": sharedtask.percent(totals["right"], totals["words"]),
            "sentence_accuracy": sharedtask.percent(totals["perfect"], totals["sentences"]),
        }


@dataclass
class Lookup(sharedtask.System[Sentences, list[str]]):
    """Gives a word its most frequent tag, and an unknown word that of its longest known ending."""

    name = "lookup"
    kind = "postag"
    letters: Annotated[int, Meta(ge=0), "The longest ending to try."] = 3

    def fit(self, train: Training[Sentences, Sentences]) -> None:
        self.tags: dict[str | tuple[str, str], Counter[str]] = defaultdict(Counter)
        for words, tags in train:
            for word, tag in zip(words, tags, strict=True):
                for key in self.keys(word):
                    self.tags[key][tag] += 1

    def predict(self, inputs: Sentences) -> list[list[str]]:
        return [[self.tag(word) for word in words] for words in inputs]

    def tag(self, word: str) -> str:
        return next(self.tags[key] for key in self.keys(word) if key in self.tags).most_common(1)[0][0]

    def keys(self, word: str) -> list[str | tuple[str, str]]:
        return [word.lower(), *(("ending", word[-n:]) for n in range(self.letters, 0, -1)), ("ending", "")]


@sharedtask.hookimpl
def sharedtask_tasks() -> list[type[sharedtask.Task] | Path]:
    return [Tagging, Path(__file__).with_name("task.toml")]


@sharedtask.hookimpl
def sharedtask_metrics() -> list[sharedtask.Metric]:
    return [TagAccuracy()]


@sharedtask.hookimpl
def sharedtask_systems() -> list[type[sharedtask.System]]:
    return [Lookup]
