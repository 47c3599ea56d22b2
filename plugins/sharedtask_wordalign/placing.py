"""Placing a file's links in their sentences, and refusing links that would score as a silently wrong number."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from sharedtask import InputError, Split, TextFile
from sharedtask.toolkit import Flags, Ints
from sharedtask_wordalign.coverage import check_coverage, odd_gaps
from sharedtask_wordalign.examples import NULL, Links, ParallelText, link_keys
from sharedtask_wordalign.link_files import Listed

SAMPLE_SENTENCES = 2000
ENOUGH_LINKS = 20
ENOUGH_FIRST_WORDS = 5
_OTHER_SPLIT = "Is this for another subset or split?"


@dataclass(frozen=True)
class Reading:
    """How a file's positions are taken."""

    base: int
    swap: bool = False

    def apply(self, source: Ints, target: Ints) -> tuple[Ints, Ints]:
        return (target - self.base, source - self.base) if self.swap else (source - self.base, target - self.base)

    def others(self) -> list[Reading]:
        flipped = replace(self, base=1 - self.base)
        return [flipped, replace(self, swap=not self.swap), replace(flipped, swap=not self.swap)]

    def advice(self, better: Reading, role: str, file: TextFile) -> str:
        signs, settings, steps = [], [], []
        if better.base != self.base:
            signs.append(f"its positions look {better.base}-based")
            settings.append(file.setting(f"{role}_base={better.base}"))
        if better.swap != self.swap:
            signs.append("its two sides look swapped")
            if role == "pred":
                settings.append(file.setting(f"swap={str(better.swap).lower()}"))
            else:
                steps.append("give the two sides of the text in the other order")
        if settings:
            steps.append(f"pass {' '.join(settings)}")
        return f"{' and '.join(signs).capitalize()}: correct the file, or {' and '.join(steps)}."


def sentences_of(gold: Listed) -> ParallelText:
    """The sentences that gold speaks of, where there is no text. Any between its ids may simply have no link."""
    if gold.is_pharaoh:
        return ParallelText.without_text(np.arange(1, gold.sentence[-1] + 2))
    first, last = int(gold.sentence.min()), int(gold.sentence.max())
    is_dense = last - first <= len(gold.sentence) + 1000
    return ParallelText.without_text(np.arange(first, last + 1) if is_dense else np.unique(gold.sentence))


def place_gold(listed: Listed, text: ParallelText, base: int | None) -> Split:
    reading = Reading(_base(listed, base))
    rows = _rows(listed, text)
    source, target = reading.apply(listed.source, listed.target)
    outside = _outside(listed, text, rows, source, target)
    notes = list(listed.file.notes)
    if outside.any():
        error = _outside_error(listed, text, rows, reading, outside, "gold")
        # One stray link still counts, as it does for the organizers. Many mean that the files do not belong together.
        affected = len(np.unique(rows[outside]))
        in_blank_line = text.has_text and not (text.source.lengths + text.target.lengths)[rows[outside]].all()
        is_misread = listed.is_pharaoh and (reading.base == 1 or _never_zero(listed))
        if is_misread or in_blank_line or (affected > 2 and affected * 10 > len(text)):
            raise error
        others = f" So do {outside.sum() - 1} more like it." if outside.sum() > 1 else ""
        notes.append(f"{str(error).splitlines()[0]} It still counts, as it does for the organizers.{others}")
    elif base is None and listed.is_pharaoh and _never_zero(listed):
        if len(rows) >= ENOUGH_LINKS or _ones(listed) >= ENOUGH_FIRST_WORDS:
            remedy = "Pass --option gold_base=1, or --option gold_base=0 if it really is 0-based."
            raise listed.file.error(None, "no position is 0, so this gold looks 1-based.", remedy)
        notes.append(f"{listed.file}: read as 0-based, though no position is 0. If it is not: --option gold_base=1.")
    if text.has_text:  # the task allows a sentence without gold links, so this stops nothing
        losses = (gap.description for gap in odd_gaps(Split(text), rows) if gap.is_loss)
        notes += [f"{listed.file}: {loss} Every link predicted there counts as wrong." for loss in losses]
    return Split(text, Links.from_rows(len(text), rows, source, target, listed.sure), tuple(notes))


def place_predictions(listed: Listed, expected: Split, base: int | None, swap: bool, trust: bool) -> Links:
    """Links from someone else's program, which may count otherwise or have stopped early."""
    text, reading = expected.inputs, Reading(_base(listed, base), swap)
    rows = _rows(listed, text)
    if not trust:
        check_coverage(listed, expected, rows)
    links = _placed(listed, text, rows, reading)
    if not trust:
        _check_reading(listed, expected, rows, reading)
    if not trust and base is None and listed.is_pharaoh and _never_zero(listed):
        _check_zero_based(listed, expected, rows, reading)
    if not ((links.source != NULL) & (links.target != NULL)).any():
        raise listed.file.error(None, "it holds only links to NULL.", "Position 0 is NULL; words are counted from 1.")
    return links


def place_own(listed: Listed, text: ParallelText) -> Links:
    """Links that we wrote, so however few or odd they are, they are the system's."""
    rows = _rows(listed, text) if len(listed.sentence) else listed.sentence
    return _placed(listed, text, rows, Reading(_base(listed, None)))


def _placed(listed: Listed, text: ParallelText, rows: Ints, reading: Reading) -> Links:
    source, target = reading.apply(listed.source, listed.target)
    if (outside := _outside(listed, text, rows, source, target)).any():
        raise _outside_error(listed, text, rows, reading, outside, "pred")
    return Links.from_rows(len(text), rows, source, target, listed.sure, listed.confidence)


def _base(listed: Listed, given: int | None) -> int:
    return int(not listed.is_pharaoh) if given is None else given


def _never_zero(listed: Listed) -> bool:
    return bool(listed.source.all() and listed.target.all())


def _ones(listed: Listed) -> int:
    """The links with a position 1. A 0-based file has about as many with a position 0."""
    return int(np.count_nonzero((listed.source == 1) | (listed.target == 1)))


def _rows(listed: Listed, text: ParallelText) -> Ints:
    file, numbers = listed.file, text.numbers
    no_text = "" if text.has_text else " If it has sentences that the gold leaves unlinked, give the text with --input."
    if listed.pharaoh_lines is not None:
        last = int(listed.sentence[-1]) + 1
        if listed.pharaoh_lines < len(text) or last > len(text):
            lines = last if last > len(text) else listed.pharaoh_lines
            remedy = "Pharaoh format has one line per sentence pair, blank only where it has no links."
            counted = "1 line" if lines == 1 else f"{lines:,} lines"
            cause = f"it has {counted} for {len(text):,} sentence pairs."
            raise file.error(min(lines, len(text) + 1), cause, f"{remedy} {_OTHER_SPLIT}{no_text}")
        return listed.sentence
    # Looked up once per run of equal ids, which is once per sentence in a sorted file.
    starts = np.flatnonzero(np.append(True, listed.sentence[1:] != listed.sentence[:-1]))
    order = np.argsort(numbers, kind="stable")
    rows = order[np.searchsorted(numbers[order], listed.sentence[starts]).clip(max=len(numbers) - 1)]
    if (unknown := numbers[rows] != listed.sentence[starts]).any():
        link = int(starts[unknown.argmax()])
        shift = int(listed.sentence.min() - numbers.min())
        is_shifted = shift and listed.sentence.max() - numbers.max() == shift
        remedy = f"Its sentence numbers look off by {abs(shift)}." if is_shifted else _OTHER_SPLIT + no_text
        cause = f"there is no sentence {listed.sentence[link]}: the ids run from {numbers.min()} to {numbers.max()}."
        raise file.error(listed.line_of(link), cause, remedy)
    return np.repeat(rows.astype(np.int32), np.diff(starts, append=len(listed.sentence)))


def _outside(listed: Listed, text: ParallelText, rows: Ints, source: Ints, target: Ints) -> Flags:
    # Pharaoh format has no NULL, and no format links NULL to NULL.
    outside: Flags = (source == NULL) | (target == NULL) if listed.is_pharaoh else (source == NULL) & (target == NULL)
    if text.has_text:
        outside |= source >= text.source.lengths.astype(np.int16)[rows]
        outside |= target >= text.target.lengths.astype(np.int16)[rows]
    return outside


def _outside_error(
    listed: Listed, text: ParallelText, rows: Ints, reading: Reading, outside: Flags, role: str
) -> InputError:
    link = int(outside.argmax())
    row, written = rows[link], f"{listed.source[link]}{'-' if listed.is_pharaoh else ' '}{listed.target[link]}"
    size = f", which has {text.source.lengths[row]} and {text.target.lengths[row]} tokens" if text.has_text else ""
    fitting = (
        r for r in reading.others() if not _outside(listed, text, rows, *r.apply(listed.source, listed.target)).any()
    )
    better = next(fitting, None)
    remedy = f"{_OTHER_SPLIT} Or was the text tokenized anew, or a line added?"
    if better:
        remedy = reading.advice(better, role, listed.file)
    cause = f"the link {written} lies outside sentence {text.numbers[row]}{size}."
    return listed.file.error(listed.line_of(link), cause, remedy)


def _check_reading(listed: Listed, expected: Split, rows: Ints, reading: Reading) -> None:
    """Refuse links that fit their sentences, and yet were plainly written with another base or the sides swapped."""
    text, gold = expected.inputs, expected.gold
    sample = np.flatnonzero(rows < SAMPLE_SENTENCES)
    rows, written = rows[sample], (listed.source[sample], listed.target[sample])
    if len(sample) < ENOUGH_LINKS:
        return
    override = f"If the file is right as it is, pass {listed.file.setting('trust=true')}."
    if gold is not None:
        keys = gold[:SAMPLE_SENTENCES].without_null().keys()
        hits = {r: np.isin(link_keys(rows, *r.apply(*written)), keys) for r in (reading, *reading.others())}
        best = max(hits, key=lambda r: hits[r].sum())
        # No chance gain: the other reading is right for a good share of the links, and for far more of them.
        if hits[best].mean() > 0.3 and hits[best].sum() > 1.4 * hits[reading].sum() + ENOUGH_LINKS / 2:
            now, then = hits[reading].mean(), hits[best].mean()
            cause = f"{now:.0%} of its links are in the gold, but {then:.0%} if read otherwise."
            line = listed.line_of(int(sample[(hits[best] & ~hits[reading]).argmax()]))
            raise listed.file.error(line, cause, f"{reading.advice(best, 'pred', listed.file)} {override}")
    if text.has_text and reading.base == 1 and len(np.unique(rows)) >= ENOUGH_LINKS:
        sides = list(zip(reading.apply(*written), (text.source.lengths, text.target.lengths), strict=True))
        # NULL links alone are no sign of a 0-based file, but with no last token ever mentioned they are.
        if all((side == NULL).any() and (side + 1 < lengths[rows]).all() for side, lengths in sides):
            line = listed.line_of(int(sample[(sides[0][0] == NULL).argmax()]))
            cause = "position 0 is NULL, and no link reaches the last token of a sentence."
            advice = reading.advice(replace(reading, base=0), "pred", listed.file)
            raise listed.file.error(line, cause, f"{advice} {override}")


def _check_zero_based(listed: Listed, expected: Split, rows: Ints, reading: Reading) -> None:
    """Pharaoh links without a position 0 are 1-based, unless they are too few to tell, or the gold shows otherwise."""
    file, other = listed.file, replace(reading, base=1)
    as_zero_based = as_one_based = 0
    if expected.gold is not None:
        keys = expected.gold.keys()
        as_zero_based, as_one_based = (
            int(np.isin(link_keys(rows, *r.apply(listed.source, listed.target)), keys).sum()) for r in (reading, other)
        )
    has_signs = len(rows) >= 5 * ENOUGH_LINKS or _ones(listed) >= ENOUGH_FIRST_WORDS
    if as_one_based > as_zero_based + 2 or (has_signs and as_zero_based <= 2 * as_one_based):
        remedy = f"Pass {file.setting('pred_base=1')}, or {file.setting('pred_base=0')} if they really are 0-based."
        raise file.error(None, "no link has a position 0, so its positions look 1-based.", remedy)
    file.note(f"read as 0-based, though no position is 0. If it is not: {file.setting('pred_base=1')}.")
