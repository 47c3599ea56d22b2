"""Writing files so that a crash or a full disk leaves the old content or the new, never half of either."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from sharedtask.base.errors import SharedTaskError, UsageError

Paths = str | Path | Sequence[str | Path]
Stored = TypeVar("Stored")


def home() -> Path:
    """The folder of datasets, runs and the MLflow store."""
    if chosen := os.environ.get("SHAREDTASK_HOME"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("sharedtask", appauthor=False)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into a message."""
    try:
        yield
    except OSError as error:
        raise SharedTaskError(
            f"cannot write {path}: {error.strerror or error}.\n"
            "Free some space or choose a writable folder (SHAREDTASK_HOME, --out)."
        ) from None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A place to write a file or a new folder, which becomes `path` if the block succeeds."""
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    with writing(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            if draft.is_dir() and path.is_dir():
                path.rmdir()  # Windows renames no folder over another, even an empty one
            draft.replace(path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            with suppress(OSError):
                draft.unlink()


def write_json(path: Path, value: object) -> None:
    with atomic(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(value, enc_hook=str)) + b"\n")


def write_toml(path: Path, table: dict[str, Any]) -> None:
    import tomli_w

    with atomic(path) as draft:
        draft.write_bytes(tomli_w.dumps(table).encode(errors="replace"))


def read_json(path: Path, shape: type[Stored], newest_format: int) -> Stored:
    """Read a file that this package stored, whose `format` is its version."""
    try:
        content = msgspec.json.decode(path.read_bytes(), type=dict)
        if content.get("format", 0) > newest_format:
            raise SharedTaskError(f"{path} was written by a newer sharedtask.\nUpgrade to read it.")
        return msgspec.convert(content, shape)
    except (OSError, msgspec.DecodeError) as error:
        raise SharedTaskError(f"cannot read {path}: {error}.") from None


def refuse_overlap(out: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse an output that is, or holds, one of the command's inputs."""
    for path in inputs if out.exists() else ():
        if path and path.exists() and (path.resolve().is_relative_to(out.resolve()) or path.samefile(out)):
            raise UsageError(f"writing {out} would overwrite the input {path}.\nChoose another --out.")


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def cache_folder() -> Path:
    """For files without labels, which all fits and runs share."""
    return home() / "cache"
