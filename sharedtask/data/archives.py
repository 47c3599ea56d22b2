"""Unpacking archives that nobody has vetted: nothing lands outside the folder, and nothing grows without bound."""

from __future__ import annotations

import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from sharedtask.base.errors import InputError, quote
from sharedtask.base.files import atomic, writing
from sharedtask.text import compression
from sharedtask.text.text_file import TextFile

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", *(f".tar{each}" for each in compression.SUFFIXES), *compression.SUFFIXES)
MAX_DEPTH = 5
MAX_FOLDERS_DEEP = 50
_DAMAGE: tuple[type[Exception], ...] = (tarfile.TarError, zipfile.BadZipFile, RuntimeError, ValueError)
_Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass
class Allowance:
    """What may still be unpacked; nested archives share it."""

    size: int = 4 * 2**30
    files: int = 20_000


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVE_SUFFIXES) and path.is_file()


def without_archive_suffix(name: str) -> str:
    suffix = next((suffix for suffix in ARCHIVE_SUFFIXES if name.lower().endswith(suffix)), "")
    return name[: len(name) - len(suffix)]


def pack(folder: Path, archive: Path, comment: bytes = b"") -> None:
    """Zip a folder's files. Equal files make an equal archive, whenever they were written."""
    with atomic(archive) as draft, zipfile.ZipFile(draft, "w") as zipped:
        zipped.comment = comment
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            info = zipfile.ZipInfo(path.relative_to(folder).as_posix())
            info.external_attr = 0o100644 << 16
            zipped.writestr(info, path.read_bytes(), zipfile.ZIP_DEFLATED)


def is_litter(path: PurePosixPath | Path) -> bool:
    """What macOS, Windows and version control leave in folders."""
    return any(part.startswith(".") or part in ("__MACOSX", "Thumbs.db", "desktop.ini") for part in path.parts)


def gather(source: TextFile, scratch: Path, allowance: Allowance | None = None, depth: int = 0) -> list[TextFile]:
    """Every file in a file, folder or archive. Archives, nested ones too, are unpacked under `scratch`."""
    allowance = allowance or Allowance()
    root = source.path
    if not root.exists():
        raise InputError(f"{source}: there is no such file or folder.\nCheck the path.")
    if is_archive(root):
        if depth == MAX_DEPTH:
            raise InputError(f"{source}: archives are nested more than {MAX_DEPTH} deep.\nPack the files only once.")
        root = scratch / str(allowance.files) / root.name.partition(".")[0]
        allowance.files -= 1
        unpack(source, root, allowance)
        depth += 1
    elif root.is_file():
        return [source]
    paths = sorted(path for path in root.rglob("*") if path.is_file() and not is_litter(path.relative_to(root)))
    members = [TextFile(path, source.encoding, f"{source}/{path.relative_to(root).as_posix()}") for path in paths]
    return [file for member in members for file in gather(member, scratch, allowance, depth)]


def unpack(archive: TextFile, folder: Path, allowance: Allowance) -> None:
    """Write an archive's regular files into the folder, and charge them to the allowance."""
    too_large = archive.error(
        None, "it unpacks to more than the limit on size or on files.", "Leave out what is not needed."
    )
    try:
        for name, size, open_member in _members(archive.path):
            member = PurePosixPath(name.replace("\\", "/"))
            if member.is_absolute() or ".." in member.parts or PureWindowsPath(name).drive:
                raise archive.error(None, f"{quote(name)} points outside the archive.", "Pack it with relative paths.")
            allowance.files -= 1
            if allowance.files < 0 or size > allowance.size or len(member.parts) > MAX_FOLDERS_DEEP:
                raise too_large
            if open_member is None or is_litter(member):
                allowance.size -= size
                continue
            if (folder / member).exists():
                raise archive.error(None, f"it holds {quote(name)} twice.", "Pack it afresh, with one of them.")
            with writing(folder / member):
                (folder / member).parent.mkdir(parents=True, exist_ok=True)
                target = (folder / member).open("wb", buffering=0)
            with open_member() as stream, target:
                while block := stream.read(2**20):
                    allowance.size -= len(block)
                    if allowance.size < 0:
                        raise too_large
                    with writing(folder / member):
                        target.write(block)
    except _DAMAGE + compression.damage() as error:
        cause = f"cannot unpack it ({str(error).splitlines()[0].rstrip(':')})."
        raise archive.error(None, cause, "It is damaged, cut short or encrypted: get it again.") from None


def _members(path: Path) -> Iterator[tuple[str, int, _Opener | None]]:
    """Each member's name, declared size and, for a regular file, a way to open it. Links are never followed."""
    name = path.name.lower()
    if name.endswith(".zip"):
        with zipfile.ZipFile(path) as zipped:
            for info in zipped.infolist():
                is_folder = info.filename.endswith(("/", "\\"))
                yield info.filename, info.file_size, None if is_folder else partial(zipped.open, info)
    elif compression.is_compressed(path) and not path.stem.lower().endswith(".tar"):
        yield path.stem, 0, partial(compression.unpacking, path)
    else:
        # tarfile tells the other kinds of compression by their content, whatever the name says.
        opened = compression.unpacking(path) if name.endswith(".zst") else path.open("rb")
        with opened as stream, tarfile.open(fileobj=stream, mode="r|*") as tar:
            for member in tar:
                open_member = partial(tar.extractfile, member) if member.isfile() else None
                yield member.name, member.size, open_member  # type: ignore[misc]
