"""The kind `texts`: a text for each item, scored against one reference or several."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from types import MappingProxyType
from typing import Any

import sharedtask
from sharedtask import Mistake, Output, Table, View
from sharedtask.toolkit import quote, shortened
from sharedtask_kinds.columns import References, Values, references, text_of
from sharedtask_kinds.item_files import UNNAMED
from sharedtask_kinds.items import ItemTask
from sharedtask_kinds.sheets import Sheet
from sharedtask_kinds.stock import TEMPLATES, BadValue, lazy_options
from sharedtask_kinds.translation_scores import Bleu, Chrf


class Texts(ItemTask):
    """An answer is a string. `references(gold)` gives all of an item's references."""

    kind = "texts"
    Options = lazy_options("TextOptions")
    scoring_options = ("tokenize", "lowercase", "word_order")
    gold_names = ("reference", "references", "target")
    is_free_text = True
    template = TEMPLATES / "texts"
    starter = Path(template, "starter.txt")

    def parse(self, cell: Any) -> str:
        if not isinstance(cell, str | int):
            cause = "the text is missing." if cell is None else f"{quote(str(cell))} is not a text."
            raise BadValue(cause, "Give each item one string, if only an empty one.")
        return str(cell).strip()

    def collect(self, output: Iterable[Any], inputs: Values) -> Values:
        texts = super().collect(output, inputs)
        for number, text in enumerate(texts, 1):
            if re.search("[\ud800-\udfff]", text):
                cause = f"the prediction for item {number} is not valid Unicode: {quote(text)}."
                raise sharedtask.InputError(f"{cause}\nDecode the system's bytes as UTF-8.")
        return texts

    def parse_gold(self, cells: Sequence[Any]) -> str:
        """A cell may hold a list of references, and items may differ in how many they have."""
        texts = [text for cell in cells for text in (cell if isinstance(cell, list) else [cell]) if text is not None]
        return References.of([self.parse(text) for text in texts or [None]])

    def doubt(self, sheet: Sheet, predictions: Sequence[Any], gold: Values) -> None:
        if UNNAMED in sheet.columns and not predictions[-1] and all(predictions[:-1]):
            sheet.file.note("its last line is blank, and is taken as an empty text. Has an earlier line been lost?")

    def neutral(self, input: Any) -> str:
        return ""

    def languages(self, subset: str) -> tuple[str, ...]:
        return tuple(subset.split("-")) if re.fullmatch("[a-z]{2,3}-[a-z]{2,3}", subset) else (subset,)

    def mistakes(self, output: Output[Values, Values]) -> Iterator[Mistake]:
        fold: Callable[[str], str] = str.lower if self.for_subset(output.subset).options.lowercase else str
        for row, (gold, predicted) in enumerate(zip(output.gold, output.predictions, strict=True)):
            if fold(predicted) not in map(fold, references(gold)):
                yield Mistake(row, None, *map(shortened, (text_of(output.inputs[row]), str(gold), predicted)))

    def error_views(self, outputs: Sequence[Output[Values, Values]], limit: int) -> Iterable[View]:
        headings = ["Subset", "Items", "Empty", "Copies of the input", "Length, % of the reference's"]
        lengths = Table("The form of the output", headings)
        headings = ["Subset", "Item", "Edits", "Input", "Nearest reference", "Predicted"]
        worst = Table("The texts that are furthest from their references", headings, key_columns=2)
        missed, added = Counter[str](), Counter[str]()
        for output in outputs:
            produced = expected = copies = 0
            lowercase = self.for_subset(output.subset).options.lowercase
            for row, (input, gold, text) in enumerate(zip(output.inputs, output.gold, output.predictions, strict=True)):
                edits, reference = _nearest(gold, text, lowercase)
                ours, theirs = (Counter(re.findall(r"\w+", each)) for each in (reference, text))
                missed.update(ours - theirs)
                added.update(theirs - ours)
                produced += len(text)
                expected += len(reference)
                copies += text == input
                if edits:
                    texts = map(shortened, (text_of(input), reference, text))
                    worst.rows.append([output.subset, row + 1, edits, *texts])
            empty = output.predictions.values.count("")
            lengths.rows.append([output.subset, len(output.gold), empty, copies, 100 * produced / max(expected, 1)])
        worst.rows = sorted(worst.rows, key=lambda row: -row[2])[:limit]
        pairs = zip_longest(missed.most_common(limit), added.most_common(limit), fillvalue=(None, None))
        rows = [[*first, *second] for first, second in pairs]
        words = Table("The words most often missed and added", ["Missed", "Times", "Added", "Times "], rows)
        return [View("form", lengths, reveals_gold=False), View("words", words), View("worst", worst)]


def _nearest(gold: str, prediction: str, lowercase: bool) -> tuple[int, str]:
    """The fewest edits of characters that make the prediction one of the references, and that reference."""
    from rapidfuzz.distance import Levenshtein

    folding = str.lower if lowercase else None
    return min((Levenshtein.distance(text, prediction, processor=folding), text) for text in references(gold))


class Match(sharedtask.Metric[Any, str]):
    """The share of texts that equal a reference, and the edit distance in characters to the nearest one."""

    name = "match"
    kind = "texts"
    labels = MappingProxyType({"exact_match": "Exact match", "edit_distance": "Edit distance", "cer": "CER"})
    lower_is_better = ("edit_distance", "cer")
    requires = ("rapidfuzz",)

    def count_sentence(self, input: Any, gold: str, prediction: str) -> dict[str, float]:
        edits, reference = _nearest(gold, prediction, self.options.lowercase)
        return {"items": 1, "exact": int(not edits), "edits": edits, "characters": len(reference)}

    def scores(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "exact_match": sharedtask.percent(totals["exact"], totals["items"]),
            "edit_distance": totals["edits"] / totals["items"],
            "cer": sharedtask.percent(totals["edits"], totals["characters"]),
        }


class Copy(sharedtask.System[Values, str]):
    """Returns each input as it is."""

    name = "copy"
    kind = "texts"

    def predict(self, inputs: Values) -> list[str]:
        return [input if isinstance(input, str) else input[0] for input in inputs]


METRICS = [Bleu(), Chrf(), Match()]
