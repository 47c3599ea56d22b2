"""The columns of the kinds that have one value for each item."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Self

from sharedtask import Column
from sharedtask.toolkit import Ints, digest_of


class References(str):
    """A gold text that has alternatives. It reads as the first of them."""

    every: tuple[str, ...]

    @classmethod
    def of(cls, texts: Sequence[str]) -> str:
        if len(texts) == 1:
            return texts[0]
        first = cls(texts[0])
        first.every = tuple(texts)
        return first


def references(gold: str) -> tuple[str, ...]:
    """All of an item's reference texts."""
    return gold.every if isinstance(gold, References) else (gold,)


def as_json(value: Any) -> Any:
    return value.every if isinstance(value, References) else value


class Values(Column[Any]):
    """A plain value for each item. Inputs also have `ids`, if their file gives them."""

    def __init__(self, values: Iterable[Any], ids: list[str] | None = None) -> None:
        self.values, self.ids = list(values), ids

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values)

    def item(self, row: int) -> Any:
        return self.values[row]

    def take(self, rows: Ints) -> Self:
        listed = rows.tolist()
        return type(self)([self.values[row] for row in listed], self.ids and [self.ids[row] for row in listed])

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """The ids are kept only if they still tell the items apart: each split may count from 1."""
        values = list(chain.from_iterable(parts))
        ids = [each for part in parts for each in part.ids or ()]
        return cls(values, ids if len(set(ids)) == len(values) else None)

    def digest(self) -> str:
        return digest_of(json.dumps([list(map(as_json, self.values)), self.ids or None]))


def text_of(input: str | tuple[str, ...]) -> str:
    """An input as one text, also where it is a pair."""
    return input if isinstance(input, str) else " | ".join(input)
