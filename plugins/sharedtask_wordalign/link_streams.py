"""Files of links without their text, of any size: Pharaoh lines are read batch by batch."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from sharedtask import InputError, TextFile
from sharedtask.toolkit import Ints
from sharedtask_wordalign.examples import NULL, Links, ParallelText
from sharedtask_wordalign.link_files import PHARAOH_LINK, Listed, read_links, read_pharaoh
from sharedtask_wordalign.pair_streams import LineReader

_SENTENCES_AT_ONCE = 50_000
_MOST_SKIPPED = 1_000_000  # ids without a link in a row, each of which becomes an empty line


@dataclass(frozen=True)
class _Continued(TextFile):
    """A file from some line on."""

    lines_before: int = 0

    def error(self, line: int | None, cause: str, remedy: str) -> InputError:
        return super().error(line and line + self.lines_before, cause, remedy)


class LinkReader:
    """Either format. Positions come out 0-based, and with `swap` the other way round.

    The task's format lists its links in any order, and so is read whole. It does not show where its sentences end.
    """

    def __init__(self, file: TextFile, base: int | None = None, swap: bool = False) -> None:
        first_block, self.file = file.peek()
        if not first_block:
            raise file.error(None, "the file holds no links.", "Check that the aligner finished and wrote to it.")
        first = next(iter(first_block[: 2**20].replace("\ufeff", " ").split(maxsplit=1)), "0-0")
        self.is_pharaoh = bool(PHARAOH_LINK.fullmatch(first))
        self.base, self.swap = int(not self.is_pharaoh) if base is None else base, swap
        self.lines = LineReader(self.file.stream() if self.is_pharaoh else ())
        self.first_number, self.last_number = 1, 0
        if not self.is_pharaoh:
            listed = read_links(self.file)
            self.numbers, rows = np.unique(listed.sentence, return_inverse=True)
            self.first_number, self.last_number = min(int(self.numbers[0]), 1), int(self.numbers[-1])
            self.whole = self._placed(listed, rows, len(self.numbers) + 1)  # the last row is any sentence without links
            self.is_used = np.zeros(len(self.whole), bool)

    def some(self, first_number: int) -> Links:
        """The next batch, whose first sentence has this number. It is empty at the end."""
        if self.is_pharaoh:
            return self._parsed(self.lines.some())
        if first_number <= self.last_number:
            following = int(self.numbers[np.searchsorted(self.numbers, first_number)])
            if following - first_number > _MOST_SKIPPED:
                cause = f"its sentence {following} follows more than {_MOST_SKIPPED:,} that have no link."
                raise self.file.error(None, cause, "Number the sentences one after another.")
        return self.take(np.arange(first_number, min(first_number + _SENTENCES_AT_ONCE, self.last_number + 1)))

    def take(self, numbers: Ints) -> Links:
        """The links of the next sentences, which have these numbers; fewer only if the file's lines end."""
        if self.is_pharaoh:
            return self._parsed(self.lines.take(len(numbers)))
        rows = np.searchsorted(self.numbers, numbers)
        rows[self.numbers.take(rows, mode="clip") != numbers] = len(self.numbers)
        self.is_used[rows] = True
        return self.whole.take(rows)

    def of_text(self, text: ParallelText) -> Links:
        """The links of the next batch of text, if they fit it."""
        first_line = self.lines.taken + 1
        links = self.take(text.numbers)
        if (text.source.lengths + text.target.lengths)[len(links) :].any():
            cause = f"it ends after {self.lines.taken:,} lines, and the text goes on."
            raise self.file.error(None, cause, "Give a line of links for each sentence pair.")
        links = padded(links, len(text))
        rows = links.rows
        outside = (links.source >= text.source.lengths[rows]) | (links.target >= text.target.lengths[rows])
        if outside.any():
            link = int(outside.argmax())
            row, positions = int(rows[link]), (links.source[link] + self.base, links.target[link] + self.base)
            written = "-".join(map(str, positions[::-1] if self.swap else positions))
            raise self.file.error(
                first_line + row if self.is_pharaoh else None,
                f"the link {written} lies outside sentence {text.numbers[row]}, "
                f"which has {text.source.lengths[row]} and {text.target.lengths[row]} tokens.",
                "Are these the links of this text? `sharedtask links convert` mends swapped or 1-based ones.",
            )
        return links.without_null()

    def refuse_rest(self, other: str) -> None:
        """Once `other` has ended, no link may be left."""
        remedy = "Both must cover the same sentence pairs."
        if self.is_pharaoh and (line := self.lines.next_filled()):
            raise self.file.error(line, f"these links go beyond the end of {other}.", remedy)
        if not self.is_pharaoh and not self.is_used[:-1].all():
            cause = f"it has links for sentence {self.numbers[self.is_used.argmin()]}, which {other} lacks."
            raise self.file.error(None, cause, remedy)

    def _parsed(self, lines: list[str]) -> Links:
        if not lines:
            return Links.of([])
        settings = {field.name: getattr(self.file, field.name) for field in fields(TextFile) if field.init}
        listed = read_pharaoh(_Continued(**settings, lines_before=self.lines.taken - len(lines)), lines)
        return self._placed(listed, listed.sentence, len(lines))

    def _placed(self, listed: Listed, rows: Ints, count: int) -> Links:
        source, target = listed.source - self.base, listed.target - self.base
        is_null = (source == NULL) | (target == NULL) if self.is_pharaoh else (source == NULL) & (target == NULL)
        if is_null.any():
            line = listed.line_of(int(is_null.argmax()))
            raise listed.file.error(line, "there is a position 0 where positions start at 1.", "Is the file 0-based?")
        source, target = (target, source) if self.swap else (source, target)
        return Links.from_rows(count, rows, source, target, listed.sure, listed.confidence)


def padded(links: Links, count: int) -> Links:
    """With sentences that have no links at the end, up to `count` in all."""
    offsets = np.pad(links.offsets, (0, count - len(links)), "edge")
    return Links(offsets, links.source, links.target, links.sure, links.confidence)
