"""Telling whether the files that a run depends on have changed."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

Fingerprints = dict[str, str]
"""By path, which is relative if the file is in the working folder."""

_LARGEST_READ = 2**26
"""A larger file, such as a model's weights, is known by its size and time."""
_MOST_IN_FOLDER = 1_000


def fingerprint(path: str | Path) -> str:
    """Of a file's content, or of the names in a folder."""
    try:
        status = Path(path).stat()
        if Path(path).is_dir():
            names = sorted(os.fsencode(file.relative_to(path)) for file in _files_in(Path(path)))
            return hashlib.sha256(b"\0".join(names)).hexdigest()[:32]
        if status.st_size > _LARGEST_READ:
            return f"{status.st_size}@{status.st_mtime_ns}"
        with Path(path).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:32]
    except OSError:
        return "missing"


def fingerprints_of(paths: Iterable[str | Path]) -> Fingerprints:
    return {name_of(path): fingerprint(path) for path in paths}


def changed(fingerprints: Mapping[str, str]) -> list[str]:
    return [name for name, before in fingerprints.items() if fingerprint(name) != before]


def name_of(path: str | Path) -> str:
    return _name_in(Path.cwd(), str(path))


def files_named_by(value: Any) -> Iterator[Path]:
    """The files that a parameter's value names, one by one or as a folder."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from files_named_by(item)
    elif isinstance(value, str | Path) and os.path.isfile(value):  # noqa: PTH113 (any text is safe here)
        yield Path(value)
    elif _names_folder(value):
        yield Path(value)
        yield from _files_in(Path(value))


def _files_in(folder: Path) -> Iterator[Path]:
    inside = (path for path in folder.rglob("[!.]*") if path.suffix != ".pyc")
    return filter(Path.is_file, islice(inside, _MOST_IN_FOLDER))


def _names_folder(value: Any) -> bool:
    """A plain word may be a folder's name by chance, and the working folder holds unrelated files."""
    is_path = isinstance(value, Path) or (isinstance(value, str) and os.sep in value)
    return is_path and os.path.isdir(value) and not Path.cwd().is_relative_to(Path(value).resolve())  # noqa: PTH112


@lru_cache(maxsize=4096)
def _name_in(folder: Path, path: str) -> str:
    whole = folder / path
    return str(whole.relative_to(folder) if whole.is_relative_to(folder) else whole)
