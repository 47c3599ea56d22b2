"""Which split some files are, where the user has not said. Every command takes its guess from here."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from sharedtask.contract.task import Task

EVALUATED = ("test", "dev")
"""In order of preference."""
_SPLIT_OF_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation", "trial"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def split_in_name(path: Path) -> str | None:
    """The split that a word in the file's name tells or, failing that, the name of its folder.

    Of several words the last decides, since a dataset's own name may hold one, as in `dev-pub-train.json`. Two side by
    side, as in `train+dev`, tell nothing. Nor does a word after `test`: test gold must not pass for public.
    """
    words = [_SPLIT_OF_WORD.get(word) for word in re.split(r"[\W_\d]+", path.name.lower())]
    named = [split for split in words if split]
    if not named:
        return _SPLIT_OF_WORD.get(path.parent.name.lower())
    side_by_side = any(first and second and first != second for first, second in pairwise(words))
    if side_by_side or ("test" in named and named[-1] != "test"):
        return None
    return named[-1]


def predicted_splits(task: Task, paths: Iterable[Path]) -> list[str]:
    """The splits for which some file has one of the task's names for predictions, with or without a prefix."""
    names = {path.name for path in paths}
    common = set(task.prediction_names("dev")) & set(task.prediction_names("test"))

    def is_named(ending: str) -> bool:
        return any(re.search(rf"(^|[._-]){re.escape(ending)}$", name) for name in names)

    return [split for split in EVALUATED if any(map(is_named, set(task.prediction_names(split)) - common))]


def choose_split(named: Collection[str], usable: Sequence[str], fit: Callable[[str], int]) -> str:
    """The first of the `usable` splits that predictions are `named` for; without names, the one that they `fit` best.

    Where they are named only for others, it is the least preferred of those, so that the caller reports what it lacks.
    """
    if named:
        return next((split for split in usable if split in named), max(named, key=EVALUATED.index))
    return max(usable, key=fit) if len(usable) > 1 else usable[0]
