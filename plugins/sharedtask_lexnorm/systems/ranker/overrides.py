"""A user's words to keep and replacements to force, which overrule the model."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec

from sharedtask import TextFile, UsageError, reading_description, write_description
from sharedtask.toolkit import quote
from sharedtask_lexnorm.examples import Scored

from .draft import title, upper
from .lexicon import DOTLESS_LANGUAGES, lower, straightened
from .replacements import peel
from .tokens import INITIAL, TITLE, UPPER, shape_of

FILE, FORMAT = "overrides.json", 1
KEEP = ""
"""As a replacement, it leaves the phrase as it is."""
Entries = dict[str, str]
"""Per phrase of one or more tokens, its replacement."""
_QUOTES = "\"'“”‘’„«»"
_OPENING, _CLOSING = set(_QUOTES + "([{¿¡"), set(_QUOTES + ")]}.,!?;:…")


@dataclass
class UserList:
    """The file that the parameter `keep` or `replace` names."""

    path: str
    entries: Entries


@dataclass
class Overrides:
    lists: dict[str, UserList]
    """By parameter."""
    dotted: bool
    """Whether the capital of i is İ."""

    @classmethod
    def read(cls, paths: Mapping[str, Path | None], languages: tuple[str, ...], saved: Path | None = None) -> Self:
        """The lists that the parameters name. Where a file is gone, the copy in the `saved` model stands in."""
        copies = _copies_in(saved) if saved else {}
        lists = {}
        for parameter, path in paths.items():
            if path is None:
                continue
            copy = copies.get(parameter)
            if copy and copy.path == str(path) and not _expanded(path).is_file():
                lists[parameter] = copy
            else:
                lists[parameter] = UserList(str(path), read_list(parameter, path))
        refuse_contradictions(lists)
        return cls(lists, dotted=any(code in DOTLESS_LANGUAGES for code in languages[:1]))

    def save(self, folder: Path) -> None:
        if self.lists:
            write_description(folder / FILE, FORMAT, lists=msgspec.to_builtins(self.lists))

    @cached_property
    def entries(self) -> Entries:
        return {phrase: new for own in self.lists.values() for phrase, new in own.entries.items()}

    @cached_property
    def spans(self) -> list[int]:
        """The phrases' numbers of tokens, longest first."""
        return sorted({phrase.count(" ") + 1 for phrase in self.entries}, reverse=True)

    def apply(self, tokens: list[str], normalized: list[Scored]) -> list[Scored]:
        """A sentence's normalization, with the listed phrases as the user wants them."""
        result = list(normalized)
        for start, texts in self._matches(tokens):
            # A merge that reaches into the phrase is undone.
            first, end = start, start + len(texts)
            while first > 0 and not result[first].text:
                first -= 1
            while end < len(tokens) and not result[end].text:
                end += 1
            texts = tokens[first:start] + texts + tokens[start + len(texts) : end]
            result[first:end] = [Scored(text, 1.0) for text in texts]
        return result

    def _matches(self, tokens: list[str]) -> Iterator[tuple[int, list[str]]]:
        """Where each listed phrase starts, and what its tokens become."""
        end = 0
        for start in range(len(tokens)):
            for span in self.spans:
                fits = end <= start <= len(tokens) - span
                if fits and (texts := self._overridden(tokens[start : start + span])):
                    yield start, texts
                    end = start + span

    def _overridden(self, tokens: list[str]) -> list[str] | None:
        whole = " ".join(tokens)
        # Some corpora leave punctuation on its word.
        for before, phrase, after in (("", whole, ""), peel(whole)):
            new = self._replacement(straightened(phrase))
            if new is None or phrase.count(" ") != whole.count(" "):
                continue
            if new == KEEP:
                return tokens
            # Other marks make it something else: -2, $2 or :D.
            if set(before) <= _OPENING and set(after) <= _CLOSING:
                return [before + new + after, *[""] * (len(tokens) - 1)]
        return None

    def _replacement(self, phrase: str) -> str | None:
        """An entry in lower case also fits the phrase with capitals, which its replacement then gets too."""
        if phrase in self.entries:
            return self.entries[phrase]
        new = self.entries.get(lower(phrase))
        if new is None and self.dotted:
            new = self.entries.get(lower(phrase.replace("I", "ı")))
        if new and shape_of(phrase) == UPPER:
            return upper(new, self.dotted)
        if new and shape_of(phrase.split(" ")[0]) in (TITLE, INITIAL):
            return title(new, self.dotted)
        return new


def read_list(parameter: str, path: Path) -> Entries:
    if not _expanded(path).is_file():
        cause = f"the parameter {parameter} names {path}, which is not a file."
        raise UsageError(f"{cause}\nGive the path of a file with one entry a line, or none.")
    file = TextFile(_expanded(path), from_program=True)  # so that no message offers --encoding, which is the input's
    entries: Entries = {}
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        phrase, *rest = (" ".join(field.split()) for field in line.rstrip().split("\t"))
        if parameter == "keep" and rest:
            remedy = "Give one word or phrase a line. Replacements go in --param replace=FILE."
            raise file.error(number, f"{quote(line)} holds a tab.", remedy)
        if parameter == "replace" and (not phrase or len(rest) != 1):
            remedy = "Put one tab between the two. Words to leave as they are go in --param keep=FILE."
            raise file.error(number, f"expected a word and its replacement, found {quote(line)}.", remedy)
        if all(len(field) > 2 and field[0] == field[-1] == '"' for field in (phrase, *rest)):
            cause = f"{quote(line)} stands in quotes, as a spreadsheet adds them."
            raise file.error(number, cause, "Save the list without them.")
        new = rest[0] if rest else KEEP
        if (earlier := entries.setdefault(straightened(phrase), new)) != new:
            cause = f"{quote(phrase)} already has the replacement {quote(earlier)}."
            raise file.error(number, cause, "Remove one of the two lines.")
    return entries


def refuse_contradictions(lists: Mapping[str, UserList]) -> None:
    if len(lists) == 2 and (both := lists["keep"].entries.keys() & lists["replace"].entries.keys()):
        cause = f"{quote(min(both))} is to be kept in {lists['keep'].path}, and replaced in {lists['replace'].path}."
        raise UsageError(f"{cause}\nRemove it from one of them.")


def _expanded(path: Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def _copies_in(folder: Path) -> dict[str, UserList]:
    if not (folder / FILE).exists():
        return {}
    with reading_description(folder / FILE, FORMAT) as stored:
        return msgspec.convert(stored["lists"], dict[str, UserList])
