"""What people do with links: the commands of `sharedtask links`, which are also Python functions.

Those that write take `out`, a path or a binary stream, and return the number of sentence pairs.
"""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, BinaryIO, Literal

import numpy as np

from sharedtask import Grid, Keyword, Mark, TextFile, UsageError, command, command_taking
from sharedtask.toolkit import Ints, open_output, shortened
from sharedtask_wordalign import symmetrize as heuristics
from sharedtask_wordalign.aligned_text import AlignedText, Encoding, File, check_standard_input
from sharedtask_wordalign.annotation_files import AnnotationFormat, Annotations
from sharedtask_wordalign.examples import Links
from sharedtask_wordalign.lexicon import Lexicon
from sharedtask_wordalign.link_files import write_links, write_pharaoh
from sharedtask_wordalign.link_streams import LinkReader, padded
from sharedtask_wordalign.pair_scores import pair_scores
from sharedtask_wordalign.projection import OUTSIDE
from sharedtask_wordalign.raw_pairs import DIGITS, RawPairs, write_scores
from sharedtask_wordalign.sentence_files import SEPARATOR

__all__ = ["score", "lexicon", "project", "show", "symmetrize", "convert"]  # noqa: RUF022  # the order of --help

log = logging.getLogger("sharedtask")
Out = str | Path | BinaryIO
LinkFormat = Literal["pharaoh", "links"]
SURE, PROBABLE = Mark("●", "sure", "blue"), Mark("◐", "probable", "cyan")
LONGEST_SHOWN = 300
_TO = Keyword("pharaoh, or links for the task's format.", "FORMAT")


@dataclass(frozen=True, kw_only=True)
class ScoreRequest(AlignedText):
    keep: Annotated[float | None, Keyword("Write the pairs that reach this score, not the scores.", "SCORE")] = None
    out: Out


@command_taking(ScoreRequest)
def score(request: ScoreRequest) -> int:
    """Score each sentence pair from 0 to 1, to filter a corpus."""
    if request.keep is not None and not 0 <= request.keep <= 1:
        raise UsageError(f"a score lies between 0 and 1, so --keep cannot be {request.keep}.\nTry --keep 0.2.")
    with open_output(request.out, request.paths) as stream:

        def write(pairs: RawPairs, links: Links) -> None:
            scores = pair_scores(pairs.inputs, links).round(DIGITS)
            if request.keep is None:
                write_scores(stream, scores)
            else:
                kept = (pairs.strings[row] for row in np.flatnonzero(scores >= request.keep).tolist())
                lines = (
                    f" {SEPARATOR} ".join(pair).replace("\n", " ") for pair in kept
                )  # a table's cell may have several
                stream.write("\n".join([*lines, ""]).encode())
            stream.flush()

        return request.each_batch(write)


@dataclass(frozen=True, kw_only=True)
class LexiconRequest(AlignedText):
    min_links: Annotated[int, Keyword("Leave out words that are linked less often.", "N", least=1)] = 1
    min_probability: Annotated[float, Keyword("Leave out less likely translations.", "P", least=0)] = 0.0
    top: Annotated[int | None, Keyword("The most translations of a word.", "N", least=1)] = None
    keep_case: Annotated[bool, Keyword("Do not lower the words.")] = False
    out: Out


@command_taking(LexiconRequest)
def lexicon(request: LexiconRequest) -> int:
    """Write the bilingual lexicon, with probabilities in both directions."""
    counts = Lexicon(request.keep_case)
    with open_output(request.out, request.paths) as stream:
        count = request.each_batch(lambda pairs, links: counts.add(pairs.inputs, links))
        stream.write(b"source\ttarget\tp(target|source)\tp(source|target)\tlinks\n")
        for entry in counts.entries(request.min_links, request.min_probability, request.top):
            figures = f"{entry.target_given_source:.6g}\t{entry.source_given_target:.6g}\t{entry.links}"
            stream.write(f"{entry.source}\t{entry.target}\t{figures}\n".encode())
    return count


@dataclass(frozen=True, kw_only=True)
class ProjectRequest(AlignedText):
    tags: Annotated[File, Keyword("The source's tags, CoNLL file or spans.", "FILE", "--tags --spans")]
    tags_format: Annotated[AnnotationFormat | None, Keyword("lines, conll or spans, if in doubt.", "FORMAT")] = None
    unlinked: Annotated[str, Keyword("The tag of a token without a link.", "TAG")] = OUTSIDE
    out: Out


@command_taking(ProjectRequest)
def project(request: ProjectRequest) -> int:
    """Carry the source's tags or spans, such as named entities, over to the translation."""
    if request.unlinked.split() != [request.unlinked]:
        raise UsageError("--unlinked takes one tag, without spaces.\nTry --unlinked _.")
    paths = [*request.paths, Path(request.tags)]
    check_standard_input(paths)
    annotations = Annotations(
        TextFile(Path(request.tags), request.encoding, any_size=True), request.tags_format, request.unlinked
    )
    with open_output(request.out, paths) as stream:
        count = request.each_batch(lambda pairs, links: annotations.project(stream, pairs, links))
        annotations.refuse_rest()
    if annotations.lost:
        log.warning(
            f"{annotations.lost:,} of {annotations.spans:,} spans have no link of their own, and were left out."
        )
    return count


@dataclass(frozen=True, kw_only=True)
class ShowRequest(AlignedText):
    line: Annotated[int, Keyword("The pair's line or, in tagged text, its id.", "N", least=0)] = 1


class _Found(BaseException):
    """Ends the reading, and is no failure."""


@command_taking(ShowRequest)
def show(request: ShowRequest) -> Grid:
    """Draw one sentence pair's links."""
    grids = []

    def draw(pairs: RawPairs, links: Links) -> None:
        for row in np.flatnonzero(pairs.tokens.numbers == request.line).tolist():
            grids.append(_grid(pairs, pairs.between_tokens(links), row))
            raise _Found

    with suppress(_Found):
        request.each_batch(draw)
    if not grids:
        raise UsageError(f"the text has no sentence pair {request.line}.\nGive --line a line's number, counted from 1.")
    return grids[0]


def _grid(pairs: RawPairs, links: Links, row: int) -> Grid:
    (source, target), number = pairs.tokens[row], pairs.tokens.numbers[row]
    if max(len(source), len(target)) > LONGEST_SHOWN:
        raise UsageError(
            f"pair {number} has {len(source):,} and {len(target):,} tokens, and a grid holds {LONGEST_SHOWN} a side.\n"
            "`sharedtask predict --option output=jsonl` lists its links with their words."
        )
    rows = [[shortened(token, 40), *[""] * len(target)] for token in source]
    some = links[row : row + 1].without_null()[0]
    for link in some:
        rows[link.source][1 + link.target] = (SURE if link.sure else PROBABLE).symbol
    legend = "   ".join(f"{mark.symbol} {mark.meaning}" for mark in (SURE, PROBABLE))
    pharaoh = " ".join(f"{link.source}-{link.target}" for link in some) or "no links"
    headings = ["", *(shortened(token, 40) for token in target)]
    return Grid(f"Pair {number}", headings, rows, captions=[legend, f"Pharaoh: {pharaoh}"], marks=[SURE, PROBABLE])


@command
def symmetrize(
    forward: Annotated[File, Keyword("One direction's links.", "FORWARD", positional=True)],
    reverse: Annotated[File, Keyword("The other's, also with the source first.", "REVERSE", positional=True)],
    *,
    heuristic: Annotated[str, Keyword(f"One of: {', '.join(heuristics.HEURISTICS)}.", "NAME")] = "grow-diag-final-and",
    swap: Annotated[bool, Keyword("The reverse file gives the target's position first.")] = False,
    to: Annotated[LinkFormat, _TO] = "pharaoh",
    encoding: Encoding = "utf-8",
    out: Out,
) -> int:
    """Merge the links of two directions, without the text."""
    check_standard_input([forward, reverse])
    forwards = LinkReader(TextFile(Path(forward), encoding, any_size=True))
    reverses = LinkReader(TextFile(Path(reverse), encoding, any_size=True), swap=swap)
    # Only a Pharaoh file shows where the sentences end. Of two others, the one that goes further leads.
    leader, follower = sorted([forwards, reverses], key=lambda reader: (not reader.is_pharaoh, -reader.last_number))
    first = number = min(leader.first_number, follower.first_number)
    with open_output(out, [Path(forward), Path(reverse)]) as stream:
        while len(leading := leader.some(number)):
            numbers = np.arange(number, number + len(leading))
            following = follower.take(numbers)
            if len(leading[len(following) :].source):
                cause = f"it ends after {follower.lines.taken:,} lines, and {leader.file} goes on."
                raise follower.file.error(None, cause, "Both directions need a line for every sentence pair.")
            both = [leading, padded(following, len(leading))]
            one, other = both if leader is forwards else both[::-1]
            _write(stream, heuristics.symmetrize(one, other, heuristic), numbers, to)
            number += len(leading)
        follower.refuse_rest(str(leader.file))
    return number - first


@command
def convert(
    links: Annotated[File, Keyword("Links in either format; - is standard input.", "FILE", positional=True)],
    *,
    to: Annotated[LinkFormat | None, replace(_TO, help=f"{_TO.help} By default the other one.")] = None,
    base: Annotated[int | None, Keyword("The file's first position; by default 0 in Pharaoh, else 1.", "0|1")] = None,
    swap: Annotated[bool, Keyword("Exchange source and target.")] = False,
    probable: Annotated[
        Literal["keep", "drop", "sure"], Keyword("P links: keep (1p2 in Pharaoh), drop, or make them sure.", "HOW")
    ] = "keep",
    threshold: Annotated[float, Keyword("Drop links of less confidence.", "P", least=0)] = 0.0,
    sentences: Annotated[int, Keyword("Add empty Pharaoh lines up to this many.", "N", least=0)] = 0,
    encoding: Encoding = "utf-8",
    out: Out,
) -> int:
    """Convert links between Pharaoh and the task's format, without the text."""
    if base not in (None, 0, 1):
        raise UsageError(f"positions start at 0 or 1, not at {base}.\nGive --base 0 or --base 1.")
    check_standard_input([links])
    reader = LinkReader(TextFile(Path(links), encoding, any_size=True), base, swap)
    to = to or ("links" if reader.is_pharaoh else "pharaoh")
    number = reader.first_number
    with open_output(out, [Path(links)]) as stream:
        while len(some := reader.some(number)):
            some = some.where((some.weights >= threshold) & (some.is_sure | (probable != "drop")))
            if probable == "sure":
                some = replace(some, sure=None)
            _write(stream, some, np.arange(number, number + len(some)), to)
            number += len(some)
        count = number - reader.first_number
        if to == "pharaoh":
            stream.writelines(b"\n" for _ in range(count, sentences))
    return max(count, sentences)


def _write(stream: BinaryIO, links: Links, numbers: Ints, to: LinkFormat) -> None:
    if to == "pharaoh":
        write_pharaoh(stream, links, marks_probable=True)
    else:
        write_links(stream, links, numbers, labelled=True)  # whether or not this batch has a P link
