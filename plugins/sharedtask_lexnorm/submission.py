"""`predictions.json`: every language's records in the reference order, each with `pred` added."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from sharedtask import Sentences, Split, TextFile
from sharedtask.toolkit import quote
from sharedtask_lexnorm.record_files import SHAPE
from sharedtask_lexnorm.records import Records, by_language, trimmed

PREDICTIONS = "predictions.json"


def write_records(path: Path, parts: Mapping[str, Split], order: Sequence[str]) -> None:
    """`norm` stays empty, as in the test records, so that no gold travels with a submission."""
    records = [
        {"raw": raw, "norm": [""] * len(raw), "lang": language, "pred": predicted}
        for language in dict.fromkeys([*order, *sorted(parts)])
        if language in parts
        for raw, predicted in zip(parts[language].inputs, parts[language].gold, strict=True)
    ]
    # ASCII, since the platform's scorer may open the file in any encoding.
    path.write_text(json.dumps(records, separators=(",", ":")), encoding="ascii")


def read_predicted(file: TextFile, order: Sequence[str]) -> dict[str, Callable[[Split], Sentences]]:
    """A reader for each language. Where an `order` is given, the languages must come in it."""
    languages = by_language(file)
    if "" in languages:
        raise file.error(None, 'its records have no "lang".', f'{SHAPE}; a submission adds "pred": [tokens].')
    numbers = [number for language in order if language in languages for number in languages[language].numbers]
    if misplaced := [number for number, wanted in zip(numbers, sorted(numbers), strict=True) if number != wanted]:
        cause = f"record {misplaced[0]:,} comes too late for the reference order, so the platform would reject it."
        raise file.error(None, cause, f"Keep the test records' order, which is: {', '.join(order)}.")
    return {language: partial(_checked, language, records) for language, records in languages.items()}


def _checked(language: str, records: Records, expected: Split) -> Sentences:
    raw, wanted = records.tokens("raw"), expected.inputs
    if raw.digest() != wanted.digest():
        remedy = '"raw" must repeat the input exactly. Is this for another split, phase or release?'
        if len(raw) != len(wanted):
            remedy = f"It has {len(raw):,} {language} sentences, and the data {len(wanted):,}. {remedy}"
        for row, (found, sentence) in enumerate(zip(raw, wanted, strict=False)):
            if found != sentence:
                start = next((n for n, (a, b) in enumerate(zip(found, sentence, strict=False)) if a != b), 0)
                seen, missed = (quote(" ".join(tokens[start:])) for tokens in (found, sentence))
                raise records.error(row, f"expected {missed} in {language} sentence {row + 1}, found {seen}.", remedy)
        raise records.error(len(raw) - 1, f"the {language} records end in the wrong place.", remedy)
    predictions = trimmed(records.tokens("pred"))
    if not any(predictions.words):
        raise records.error(0, f'"pred" is empty throughout {language}.', "Give every token, changed or not.")
    return predictions
