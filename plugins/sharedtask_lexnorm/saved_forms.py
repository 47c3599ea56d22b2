"""What editors and spreadsheets add to a `.norm` file: a header, quotes and byte-order marks.

Each of them could also be part of a token, so whatever is taken away gets a note.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from typing import Any, Literal

from sharedtask import Sentences, TextFile
from sharedtask.toolkit import quote

Quotes = Literal["keep", "strip"] | None

_HEADER = re.compile(
    r'"?(raw|input|token|word|original|source)s?"?\t"?'
    r'(norm|normali[sz](ed|ation)|gold|pred|predict(ed|ion)|output|target)s?"?(\t"?confidence"?)?',
    re.IGNORECASE,
)
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_MARK = "\ufeff"
# At a sentence's start, on a line that holds no other: one that column 2 repeats belongs to the token.
_MARK_OF_JOINED_FILE = re.compile(f"(?<=\n\n){_MARK}(?=[^{_MARK}\n]*\n)")


def would_be_misread(raw: Sentences, norm: Sentences | None) -> bool:
    """Whether these tokens look like additions. Their file then starts with a space, which marks it as literal."""
    if not len(raw.ids):
        return False
    if norm is None and sum(bool(re.search("[ ,;]", word)) for word in raw.words) * 2 > len(raw.words):
        return True  # they would pass for two columns that have lost their tab
    columns = [raw] if norm is None else [raw, norm]
    first_line = "\t".join(column.words[column.ids[0]] for column in columns)
    quoted = [word for column in columns for word in column.words if '"' in word]
    return first_line.startswith(_MARK) or bool(_HEADER.fullmatch(first_line)) or _could_be_added(quoted)


def is_marked_literal(start: str) -> bool:
    """One space before the first line, and none before the second, as there would be in an indented file."""
    return bool(re.match(r" [^ \t\n].*\n(?! )", start))


def without_additions(file: TextFile, expected: Sentences | None, is_start: bool) -> Iterator[str]:
    """The file's blocks, with a header line left blank, and without the marks of files that were joined."""
    tail = "" if is_start else "\n\n"
    for block in file.blocks():
        if not tail:
            block = _without_header(file, block, expected)
        if _MARK in block:
            block = _without_marks(file, tail + block, expected)[len(tail) :]
        tail = (tail + block[-2:])[-2:]
        yield block


def what_quotes_need(file: TextFile, raws: Any, norms: Any, setting: Quotes, expected: Sentences | None) -> Quotes:
    """Stripping, if a spreadsheet put them around the fields of these Arrow columns. In doubt, `setting` must say."""
    import pyarrow.compute as pc

    in_raw, in_norm = (column.filter(pc.match_substring(column, '"')).to_pylist() for column in (raws, norms))
    quoted = in_raw + in_norm
    if not _could_be_added(quoted):
        return "keep" if quoted else None
    fields = sum(pc.sum(pc.sign(pc.binary_length(column))).as_py() for column in (raws, norms))
    if expected is not None and in_raw:
        is_added = not set(in_raw) <= set(expected.words)
    elif setting:
        is_added = setting == "strip"
    elif len(quoted) == fields > 2 or any('""' in field[1:-1] or field in ('","', '";"') for field in in_raw):
        is_added = True
    elif doubtful := [field for field in quoted if re.search('[,; "]', field[1:-1])]:
        cause = f"the quotes around {quote(doubtful[0][1:-1])} may be a spreadsheet's, or part of the token."
        raise file.error(None, cause, f"Pass {file.setting('quotes=strip')} or {file.setting('quotes=keep')}.")
    else:
        is_added = False
        file.note(f"the quotes around {quote(quoted[0][1:-1])} were kept, as part of the token.")
    if is_added:
        file.note(f"the quotes around fields such as {quote(quoted[0][1:-1])} were removed, as a spreadsheet's.")
    return "strip" if is_added else "keep"


def unquoted(column: Any) -> Any:
    import pyarrow.compute as pc

    return pc.replace_substring(pc.replace_substring_regex(column, '^"(.*)"$', r"\1"), '""', '"')


def _could_be_added(with_quotes: list[str]) -> bool:
    """A spreadsheet leaves no quote bare, so one bare quote shows that all belong to their tokens."""
    return bool(with_quotes) and all(map(_QUOTED.fullmatch, with_quotes))


def _without_header(file: TextFile, block: str, expected: Sentences | None) -> str:
    start = len(block) - len(block.lstrip(" \t\n"))
    line, _, rest = block[start:].partition("\n")
    if not _HEADER.fullmatch(line := line.strip(" \t")):
        return block
    if expected is not None and len(expected):
        # The input may begin with that very word: it is a header only if it makes one too many of them.
        word = line.partition("\t")[0].strip('"')
        following = [each.partition("\t")[0].strip(' "') for each in rest.split("\n", len(expected[0]))[:-1]]
        tokens = [token.strip('"') for token in expected[0]]
        if tokens[0] == word and following != tokens:
            return block
    file.note(f"its first line, {quote(line)}, was skipped as a header.")
    return f"{block[:start]}\n{rest}"


def _without_marks(file: TextFile, text: str, expected: Sentences | None) -> str:
    """Only a file that starts with a byte-order mark can have been joined from files that have one."""
    if expected is not None and any(word.startswith(_MARK) for word in expected.words):
        return text
    if _starts_with_mark(file):
        text, count = _MARK_OF_JOINED_FILE.subn("", text)
        if count:
            file.note("U+FEFF at the start of a sentence was dropped, as the byte-order mark of a file joined to it.")
    if f"\n{_MARK}" in text:
        file.note("U+FEFF at the start of a line was kept, as part of the token.")
    return text


def _starts_with_mark(file: TextFile) -> bool:
    if file.is_pipe or not file.path.is_file():
        return False
    with file.path.open("rb") as stream:
        return stream.read(3).startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
