"""The word alignment kind of task."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np

from sharedtask import (
    SPLITS,
    Batch,
    Found,
    Importing,
    InputError,
    Inspecting,
    Mistake,
    Output,
    OwnText,
    Split,
    TextFile,
    UsageError,
    View,
)
from sharedtask.toolkit import Ints, quote
from sharedtask_wordalign import importing
from sharedtask_wordalign.examples import MAX_TOKENS, NULL, Link, Links, ParallelText, SentencePair
from sharedtask_wordalign.link_files import read_links, write_links
from sharedtask_wordalign.pair_streams import InputFormat, read_batches
from sharedtask_wordalign.placing import place_gold, place_own, place_predictions, sentences_of
from sharedtask_wordalign.raw_pairs import OutputFormat, RawPairs, as_one_batch
from sharedtask_wordalign.sentence_files import read_parallel, write_side
from sharedtask_wordalign.splitting import Tokenize

Base = Literal[0, 1] | None
_BYTES_PER_TOKEN = 44  # at the peak of training `hmm`


@dataclass(frozen=True)
class Options:
    null: Annotated[bool, "The NULL evaluation of 2003: unaligned words get a P link to NULL."] = False
    gold_base: Annotated[Base, "The first position in the gold; by default 0 in Pharaoh format, else 1."] = None
    pred_base: Annotated[Base, "The same for the predictions."] = None
    swap: Annotated[bool, "The predictions give the target's position first."] = False
    trust: Annotated[bool, "Score predictions even if they look swapped, shifted or cut short."] = False
    input: Annotated[InputFormat, "How predict and train read one file, whatever it looks like."] = None
    tokenize: Annotated[Tokenize, "Look inside the tokens of your own text; auto: unless it is tokenized."] = "auto"
    output: Annotated[OutputFormat, "What predict writes; links is the task's format, jsonl has spans."] = "pharaoh"


class Alignment(Importing[ParallelText, Links], OwnText[ParallelText, Links], Inspecting[ParallelText, Links]):
    """Word alignment: links between the words of a sentence and those of its translation."""

    kind = "wordalign"
    suffix = ".wa"
    Options = Options
    scoring_options = ("null",)
    default_subset = "src-tgt"
    learns_from_inputs = True
    trains_on_text = True
    sides = ("source", "target")
    starter = Path(__file__).with_name("starter.txt")

    def languages(self, subset: str) -> tuple[str, ...]:
        """Also the suffixes of the subset's two text files."""
        codes = tuple(subset.split("-"))
        return codes if len(codes) == 2 and len({*codes, "wa"}) == 3 else ("src", "tgt")

    def collect(self, output: Iterable[Any], inputs: ParallelText) -> Links:
        links = output if isinstance(output, Links) else Links.of(output)
        rows = links.rows
        for side, positions in ((inputs.source, links.source), (inputs.target, links.target)):
            if (outside := (positions < NULL) | (positions >= side.lengths.astype(np.int16)[rows])).any():
                link = int(outside.argmax())
                pair = inputs[int(rows[link])]
                raise InputError(
                    f"the link ({links.source[link]}, {links.target[link]}) lies outside sentence "
                    f"{inputs.numbers[rows[link]]}, which has {len(pair.source)} and {len(pair.target)} tokens.\n"
                    "Return (source, target) positions, counted from 0."
                )
        if ((links.source == NULL) & (links.target == NULL)).any():
            raise InputError("a link joins NULL to NULL.\nReturn (source, target) positions, counted from 0.")
        if links.confidence is not None and not ((links.confidence > 0) & (links.confidence <= 1)).all():
            raise InputError("a link's confidence must be above 0 and at most 1.")
        return Links.from_rows(len(inputs), rows, links.source, links.target, links.sure, links.confidence)

    def neutral(self, input: SentencePair) -> list[Link]:
        return []

    def prediction_names(self, split: str) -> list[str]:
        return [f"{split}.{suffix}" for suffix in ("wa.pred", "wa", "links", "align", "pharaoh")]

    def write_predictions(self, path: Path, inputs: ParallelText, predictions: Links) -> None:
        with path.open("wb") as stream:
            write_links(stream, predictions, inputs.numbers)

    def read_predictions(self, file: TextFile, expected: Split) -> Links:
        options = self.options
        return place_predictions(read_links(file), expected, options.pred_base, options.swap, options.trust)

    def read_own_predictions(self, file: TextFile, expected: Split) -> Links:
        return place_own(read_links(file, may_be_empty=True), expected.inputs)

    def read_files(self, gold: TextFile | None, inputs: Sequence[TextFile]) -> Split:
        if gold and not inputs and gold.path.suffix == ".tsv" and importing.is_table(gold):
            return importing.read_table(gold, self.options.gold_base)
        if gold and not inputs:
            inputs = self._text_beside(gold)
        if not gold:
            return Split(read_parallel(inputs), notes=_notes(inputs))
        if self.options.null and not inputs:
            raise UsageError("the NULL evaluation must know each sentence's length.\nGive the text with --input.")
        listed = read_links(gold)
        examples = place_gold(listed, read_parallel(inputs) if inputs else sentences_of(listed), self.options.gold_base)
        examples = replace(examples, notes=(*_notes(inputs), *examples.notes))
        if self.options.null and examples.gold.without_null() is examples.gold:
            note = f"{gold} has no NULL links, so the NULL evaluation counts every unaligned word as an error."
            return replace(examples, notes=(*examples.notes, note))
        return examples

    def _text_beside(self, gold: TextFile) -> list[TextFile]:
        """Both sides' text, where the gold lies in the plain layout."""
        path = gold.path.absolute()
        files = self.split_files(path.parent, path.stem) if path.stem in SPLITS else []
        return [TextFile(side, gold.encoding) for side in files[:2]] if path in files else []

    def read_pairs(self, files: Sequence[TextFile], *, streaming: bool = True) -> Iterator[RawPairs]:
        """A user's own text, batch by batch."""
        for tokens, strings in read_batches(files, self.options.input, streaming=streaming):
            yield RawPairs(tokens, strings, self.options.tokenize, self.options.output)

    def read_text(self, files: Sequence[TextFile], *, streaming: bool) -> Iterator[Batch]:
        batches = map(self.batch_of, self.read_pairs(files, streaming=streaming))
        yield from batches if streaming else [as_one_batch(batches)]

    def batch_of(self, pairs: RawPairs) -> Batch:
        return pairs.batch()

    def read_strings(self, *sides: Sequence[str]) -> RawPairs:
        sources, targets = sides
        return RawPairs.of_strings(sources, targets, self.options.tokenize, self.options.output)

    def inputs_of(self, items: Iterable[Any]) -> ParallelText:
        pairs = list(items)
        for number, pair in enumerate(pairs, 1):
            if not (_is_list(pair) and len(pair) == 2 and all(map(_is_sentence, pair))):
                raise InputError(
                    f"input {number} is {quote(str(pair))}, and not two lists of up to {MAX_TOKENS:,} tokens.\n"
                    'Give pairs such as (["das", "Haus"], ["the", "house"]). Raw strings go to predict_text.'
                )
        return ParallelText.of(pairs)

    def bytes_to_learn(self, inputs: ParallelText) -> Ints:
        return _BYTES_PER_TOKEN * (inputs.source.lengths + inputs.target.lengths)

    def split_files(self, folder: Path, split: str) -> list[Path]:
        """Both sides' text and then the gold, if any. A lone side counts, so that its missing partner is reported."""
        sides, gold = [folder / f"{split}.{code}" for code in self.languages(folder.name)], folder / f"{split}.wa"
        if not any(side.is_file() for side in sides):
            return []
        return [*sides, gold] if gold.is_file() else sides

    def read_split(self, folder: Path, split: str, encoding: str = "utf-8") -> Split:
        source, target, *gold = (TextFile(path, encoding) for path in self.split_files(folder, split))
        return self.read_files(gold[0] if gold else None, [source, target])

    def write_split(self, folder: Path, split: str, examples: Split) -> None:
        text = examples.inputs
        for code, side in zip(self.languages(folder.name), (text.source, text.target), strict=True):
            write_side(folder / f"{split}.{code}", side, text)
        if examples.gold is not None:
            self.write_predictions(folder / f"{split}.wa", text, examples.gold)

    def recognize(self, files: Sequence[TextFile]) -> Iterator[Found]:
        return importing.recognize(files, self.options.gold_base)

    def gold_digest(self, gold: Links) -> str:
        return (gold if self.options.null else gold.without_null()).digest()

    def error_views(self, outputs: Sequence[Output], limit: int) -> Iterable[View]:
        from sharedtask_wordalign.error_views import error_views

        return error_views(outputs, self.options.null, limit)

    def mistakes(self, output: Output) -> Iterable[Mistake]:
        from sharedtask_wordalign.error_views import mistakes

        return mistakes(output)

    def statistics(self, splits: Mapping[str, Split]) -> dict[str, Any]:
        gold = [split.gold.without_null() for split in splits.values() if split.gold is not None]
        return super().statistics(splits) | {
            "L1 tokens": sum(len(split.inputs.source.ids) for split in splits.values()),
            "L2 tokens": sum(len(split.inputs.target.ids) for split in splits.values()),
            "S links": sum(int(links.is_sure.sum()) for links in gold),
            "P links": sum(int((~links.is_sure).sum()) for links in gold),
        }


def _is_list(value: Any) -> bool:
    return isinstance(value, Sequence | np.ndarray) and not isinstance(value, str | bytes)


def _is_sentence(tokens: Any) -> bool:
    return _is_list(tokens) and len(tokens) <= MAX_TOKENS and all(isinstance(token, str) for token in tokens)


def _notes(files: Sequence[TextFile]) -> tuple[str, ...]:
    return tuple(note for file in files for note in file.notes)
