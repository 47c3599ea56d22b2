"""Prompt templates, the examples that go into them, and the answer within a reply."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from sharedtask.base.errors import UsageError, unknown
from sharedtask.text.columns import number_words, offsets_of
from sharedtask.text.text_file import TextFile

_PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}|\{([^\W\d]\w*)\}")


def read_template(path: Path, placeholders: Collection[str]) -> str:
    """A user's template, if it names the input and nothing unknown."""
    file = TextFile(path.expanduser())
    template = "\n".join(line.rstrip() for line in file.lines()).strip()
    names = [match[2] for match in _PLACEHOLDER.finditer(template) if match[2]]
    for name in names:
        if name not in placeholders:
            raise unknown("placeholder", name, placeholders, f"It is in {path}. For braces, write {{{{{name}}}}}.")
    if "input" not in names:
        raise UsageError(f"the prompt {path} has no {{input}}.\nPut it where the model should read the input.")
    return template


def fill(template: str, values: Mapping[str, str]) -> str:
    """Replace each `{name}` in one pass, so that braces in a value stay text. Other braces, as in JSON, stay too."""
    return _PLACEHOLDER.sub(lambda match: values[match[2]] if match[2] else f"{{{match[1]}}}", template)


def answer_in(reply: str) -> str:
    """The reply without what models wrap an answer in: their reasoning, a code fence, or the label `Output:`."""
    answer = reply.rpartition("</think>")[2].strip()
    if len(fenced := answer.split("```")) == 3:
        language, line_break, code = fenced[1].partition("\n")
        answer = code if line_break and re.fullmatch(r"\w*", language.strip()) else fenced[1]
    return answer.strip().removeprefix("Output:").strip()


class SimilarTexts:
    """Finds the texts most like a query, by the cosine of their character trigrams weighted by their rarity.

    Trigrams need no tokenizer, and match a word's other spellings.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        from scipy.sparse import csr_array

        self.numbers: dict[str, int] = {}
        rows = [number_words(_trigrams(text), self.numbers) for text in texts]
        columns = np.concatenate([np.zeros(0, np.int32), *rows])
        offsets = offsets_of([len(row) for row in rows])
        self.rarity = np.log((1 + len(texts)) / np.bincount(columns, minlength=len(self.numbers)))
        weights = csr_array((self.rarity[columns], columns, offsets), shape=(len(texts), len(self.numbers)))
        self.lengths = np.sqrt((weights * weights).sum(axis=1))
        self.weights = weights.tocsc()

    def nearest(self, query: str, count: int) -> list[int]:
        """The positions of `count` texts, the most similar first. Of equally similar ones the earlier wins."""
        columns = [self.numbers[trigram] for trigram in _trigrams(query) if trigram in self.numbers]
        similarity = self.weights[:, columns] @ self.rarity[columns] / np.maximum(self.lengths, 1e-9)
        return list(np.argsort(-similarity, kind="stable")[:count].tolist())


def _trigrams(text: str) -> list[str]:
    padded = f" {text.casefold()} "
    return list(dict.fromkeys(padded[start : start + 3] for start in range(len(padded) - 2)))
