"""Files that are compressed, as their suffix says: gzip, zstd, bzip2 or xz."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from sharedtask.base.errors import UsageError
from sharedtask.base.files import atomic, refuse_overlap

SUFFIXES = (".gz", ".zst", ".bz2", ".xz")


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def plain_path(path: Path) -> Path:
    return path.with_suffix("") if is_compressed(path) else path


def damage() -> tuple[type[Exception], ...]:
    """What reading a damaged file raises. An `except` clause calls this only once there is an error."""
    import lzma
    import sys
    import zlib

    optional = {"isal.isal_zlib": "error", "zlib_ng.zlib_ng": "error"}
    optional |= {"backports.zstd": "ZstdError", "compression.zstd": "ZstdError"}
    loaded = [getattr(sys.modules[module], name) for module, name in optional.items() if module in sys.modules]
    return (EOFError, OSError, zlib.error, lzma.LZMAError, *loaded)


@contextmanager
def unpacking(path: Path) -> Iterator[BinaryIO]:
    """The file's bytes as they were before any compression."""
    with path.open("rb") as stream, _through_codec(stream, path, "rb") as unpacked:
        yield unpacked


@contextmanager
def packing(stream: BinaryIO, path: Path) -> Iterator[BinaryIO]:
    """Add to an open stream, compressed as `path` says. All four formats read such additions as one file."""
    with _through_codec(stream, path, "wb") as packed:
        yield packed


def is_device(path: Path) -> bool:
    """A device or a pipe, such as /dev/stdout, which is written to and never replaced."""
    return path.exists() and (not path.is_file() or path.absolute().parent == Path("/dev"))


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_dir():
        raise UsageError(f"{path} is a folder.\nGive --out a file's name.")
    refuse_overlap(path, inputs)


@contextmanager
def open_output(out: str | os.PathLike[str] | BinaryIO, inputs: Iterable[Path] = ()) -> Iterator[BinaryIO]:
    """A command's `--out`. A file is compressed as its suffix says, appears once it is whole, and is never an input."""
    if not isinstance(out, str | os.PathLike):
        yield out
        return
    check_output(path := Path(out), inputs)
    with ExitStack() as stack:
        target = path if is_device(path) else stack.enter_context(atomic(path.resolve()))
        yield stack.enter_context(packing(stack.enter_context(target.open("ab")), path))


@contextmanager
def _through_codec(stream: BinaryIO, path: Path, mode: Any) -> Iterator[BinaryIO]:
    if not is_compressed(path):
        yield stream
        return
    from xopen import xopen

    # Without threads, xopen starts no program, and leaves the stream open.
    with xopen(stream, mode, threads=0, format=path.suffix.lower()[1:]) as coded:
        yield coded
