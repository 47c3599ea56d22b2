"""The kind of task that MultiLexNorm's editions share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np

from sharedtask import (
    Batch,
    Found,
    Importing,
    Inspecting,
    Mistake,
    Output,
    OwnText,
    RawBatch,
    Sentences,
    Split,
    Submitting,
    TextFile,
    UsageError,
    View,
)
from sharedtask_lexnorm.corpora import Corpora
from sharedtask_lexnorm.examples import collect
from sharedtask_lexnorm.metrics import word_numbers
from sharedtask_lexnorm.norm_files import read_norm, read_normalizations, write_norm
from sharedtask_lexnorm.own_text import read_own_text
from sharedtask_lexnorm.record_files import JSON_SUFFIXES, RECORD_SUFFIXES
from sharedtask_lexnorm.records import recognize_records
from sharedtask_lexnorm.saved_forms import Quotes
from sharedtask_lexnorm.submission import PREDICTIONS, read_predicted, write_records

CODE_SWITCHED = {"iden": ("id", "en"), "trde": ("tr", "de")}


@dataclass(frozen=True)
class Options:
    ignore_case: Annotated[bool, "Lower the raw, gold and predicted tokens before comparing them."] = False
    quotes: Annotated[Quotes, "Where a .norm file leaves it in doubt: keep quotes around tokens, or strip them."] = None
    input: Annotated[Literal["plain", "norm", "conll"] | None, "What predict reads; by default, as it looks."] = None
    output: Annotated[Literal["plain", "norm"] | None, "What predict writes; by default, what it read."] = None
    confidence: Annotated[bool, "Have predict write each token's confidence too."] = False
    tokenized: Annotated[bool, "Take the tokens of plain text to be what stands between its spaces."] = False
    raw_column: Annotated[str | None, "The raw text's column or key in your own corpus."] = None
    norm_column: Annotated[str | None, "The normalized text's column or key in your own corpus."] = None


class Normalization(
    Importing[Sentences, Sentences],
    Submitting[Sentences, Sentences],
    OwnText[Sentences, Sentences],
    Inspecting[Sentences, Sentences],
):
    """Lexical normalization: each token of a sentence gets its standard form."""

    kind = "lexnorm"
    suffix = ".norm"
    Options = Options
    scoring_options = ("ignore_case",)
    submission_formats = ("files", "records")
    starter = Path(__file__).with_name("starter.txt")

    def read(self, file: TextFile) -> Split:
        content = read_norm(file, self.options.quotes)
        return Split(content.raw, content.norm, tuple(file.notes))

    def write(self, path: Path, examples: Split) -> None:
        with path.open("wb") as stream:
            write_norm(stream, examples.inputs, examples.gold)

    def collect(self, output: Iterable[Any], inputs: Sentences) -> Sentences:
        return collect(output, inputs)

    def neutral(self, input: Sequence[str]) -> list[str]:
        """Each token as it is."""
        return list(input)

    def read_predictions(self, file: TextFile, expected: Split) -> Sentences:
        return read_normalizations(file, expected.inputs, self.options.quotes)

    def read_own_predictions(self, file: TextFile, expected: Split) -> Sentences:
        return read_normalizations(file, expected.inputs, is_ours=True)

    def predictions_in(self, file: TextFile, *, named: bool) -> Mapping[str, Callable[[Split], Sentences]]:
        if file.path.suffix.lower() not in JSON_SUFFIXES or not (named or file.path.stem.lower() == "predictions"):
            return {}
        return read_predicted(file, self.rules.subsets if self.rules.submission.format == "records" else ())

    def subsets_in(self, file: TextFile) -> Mapping[str, Split]:
        languages = self._corpora().by_language(file) if file.plain_path.suffix.lower() in RECORD_SUFFIXES else {}
        return {language: records.examples() for language, records in languages.items() if language}

    def write_submission(self, folder: Path, split: str, parts: Mapping[str, Split]) -> None:
        if self.rules.submission.format == "records":
            folder.mkdir(exist_ok=True)
            write_records(folder / PREDICTIONS, parts, self.rules.subsets)
        else:
            super().write_submission(folder, split, parts)

    def recognize(self, files: Sequence[TextFile]) -> Iterator[Found]:
        is_own = self.options.raw_column or self.options.norm_column
        if not is_own:
            yield from super().recognize(files)
            yield from recognize_records(files)

    def guess(self, files: Sequence[TextFile]) -> Iterator[Found]:
        return self._corpora().recognize(files)

    def _corpora(self) -> Corpora:
        return Corpora(self.options, self.text_subset)

    def read_files(self, gold: TextFile | None, inputs: Sequence[TextFile]) -> Split:
        if len(inputs) > 1 or (gold and inputs):
            raise UsageError("a .norm file holds its own inputs.\nGive one file; join several with cat.")
        is_table, file = self._corpora().is_table(gold or inputs[0])
        if not is_table:
            return super().read_files(file, [])
        first, *others = self._corpora().by_language(file).values()
        if others:
            raise file.error(None, "it holds several languages.", "Import it with `data import`.")
        return first.examples()

    def examples_of(self, examples: Sequence[Any]) -> Split:
        return super().examples_of(self._corpora().examples(examples))

    def read_strings(self, *sides: Sequence[str]) -> RawBatch[Sentences, Sentences]:
        from sharedtask_lexnorm.raw_text.strings import Strings
        from sharedtask_lexnorm.raw_text.tokenizer import tokenizer_for

        return Strings(sides[0], tokenizer_for(self.text_subset, self.options.tokenized), self.options.confidence)

    def read_text(self, files: Sequence[TextFile], *, streaming: bool) -> Iterator[Batch]:
        if len(files) > 1:
            raise UsageError("normalization takes one --input.")
        return read_own_text(self, files[0], streaming)

    def split_files(self, folder: Path, split: str) -> list[Path]:
        """The labelled file where there is one, and else the masked one."""
        return [path for path in (folder / f"{split}.norm", folder / f"{split}.norm.masked") if path.is_file()][:1]

    def languages(self, subset: str) -> tuple[str, ...]:
        return () if subset == self.default_subset else CODE_SWITCHED.get(subset, (subset,))

    def error_views(self, outputs: Sequence[Output], limit: int) -> Iterable[View]:
        from sharedtask_lexnorm.error_views import error_views

        return error_views(outputs, self.options.ignore_case, limit)

    def mistakes(self, output: Output) -> Iterable[Mistake]:
        from sharedtask_lexnorm.error_views import mistakes

        return mistakes(output, self.options.ignore_case)

    def statistics(self, splits: Mapping[str, Split]) -> dict[str, Any]:
        """The task page's table. All but the number of words is counted on the splits that have gold."""
        row: dict[str, Any] = {"Words": sum(len(split.inputs.ids) for split in splits.values())}
        if not (labelled := [split for split in splits.values() if split.gold is not None]):
            return row
        raw = Sentences.concat([split.inputs for split in labelled])
        gold = Sentences.concat([split.gold for split in labelled])
        changed = np.not_equal(*word_numbers([raw, gold], ignore_case=False))
        is_empty = np.array([not word for word in gold.words])[gold.ids]
        is_empty[gold.offsets[:-1]] = False  # on a sentence's first token it is a deletion
        return row | {
            "With gold": len(raw.ids),
            "% normalized": 100 * float(changed.mean()),
            "Splits": int((np.array([" " in word for word in gold.words])[gold.ids] & changed).sum()),
            "Merges": int(is_empty.sum()),
            "Capitals": bool((changed & np.equal(*word_numbers([raw, gold], ignore_case=True))).any()),
        }
