"""A private view of the working folder, so that no fit finds the files that another wrote there.

On Linux the folder is overlaid: a fit reads everything in it by the usual paths, and what it writes goes to a folder
of its own. Elsewhere, and where the system forbids that, `sharing` notices files that fits have in common.
"""

from __future__ import annotations

import ctypes
import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

WRITTEN = "written"
"""In a job's folder: what the fit wrote in the working folder."""
_OVERLAY_SCRATCH = ".overlay"
_NEW_MOUNTS, _NEW_USER = 0x20000, 0x10000000
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000


@dataclass
class Overlay:
    """The working folder, as one fit sees it."""

    folder: Path
    real: str
    """A path to the folder underneath."""
    shared: list[Path]
    """The files and folders in it that are not overlaid."""

    def covers(self, path: Path) -> bool:
        return path.is_relative_to(self.folder) and not any(map(path.is_relative_to, self.shared))

    def let_through(self, file: Path) -> None:
        """Let writing reach the real file, unless the fit has its own version of it already."""
        if not self.covers(file):
            return
        real = Path(self.real, file.relative_to(self.folder))
        is_untouched = real.exists() and file.exists() and real.stat().st_ctime_ns == file.stat().st_ctime_ns
        if file.exists() and not is_untouched:
            return
        real.open("ab").close()
        if not file.exists():
            file.touch()
        _mount(str(real), file, flags=_BIND)
        self.shared.append(file)


def gain_right_to_mount() -> None:
    """Enter a user namespace, unless this process may mount as it is. It must have no second thread yet."""
    if sys.platform != "linux":
        return
    with suppress(OSError):
        _own_mounts()
        return
    with suppress(OSError):
        folder = Path.cwd().stat()
        if (folder.st_uid, folder.st_gid) != (os.getuid(), os.getgid()):
            return  # in a user namespace, an overlay cannot write to the folders of others
        # There is no way back out of a user namespace, so a child tries first whether it helps.
        if (child := os.fork()) == 0:
            try:
                _enter_user_namespace()
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1] == 0:
            _enter_user_namespace()


def make_private(job_folder: Path, shared: Iterable[Path]) -> Overlay | None:
    """Overlay the working folder for this process and its children; `None` if that cannot be done.

    The job's folder and the `shared` folders stay as they are, also where they lie inside it.
    """
    if sys.platform != "linux":
        return None
    try:
        folder = Path.cwd()
        if _has_mounts_below(folder):  # an overlay would hide them
            return None
        _own_mounts()
        inside = {path.resolve() for path in (job_folder, *shared) if path.is_dir()}
        kept = {path: _handle(path) for path in sorted(inside) if folder in path.parents}
        overlay = Overlay(folder, _handle(folder), list(kept))
        layers = {"lowerdir": folder, "upperdir": job_folder / WRITTEN, "workdir": job_folder / _OVERLAY_SCRATCH}
        for path in layers.values():
            path.mkdir(exist_ok=True)
        # `volatile` spares a flush of the whole disk when the fit ends.
        options = ",".join([*(f"{layer}={_handle(path)}" for layer, path in layers.items()), "userxattr", "volatile"])
        _mount("overlay", folder, "overlay", options=options)
    except OSError:
        return None
    for path, handle in kept.items():
        _mount(handle, path, flags=_BIND)
    os.chdir(folder)
    return overlay


def clean_up(job_folder: Path) -> None:
    """Remove what only the overlay needed, and keep the files that the fit wrote."""
    with suppress(OSError):
        (job_folder / _OVERLAY_SCRATCH / "work").chmod(0o700)
    shutil.rmtree(job_folder / _OVERLAY_SCRATCH, ignore_errors=True)
    for folder, _, names in os.walk(job_folder / WRITTEN, topdown=False):
        with suppress(OSError):
            for path in (Path(folder, name) for name in names):
                if not path.lstat().st_size or path.suffix == ".pyc":  # an empty one can mark a deleted file
                    path.unlink()
            Path(folder).rmdir()


def _enter_user_namespace() -> None:
    user, group = os.getuid(), os.getgid()
    _call("unshare", _NEW_USER)
    for name, content in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        Path("/proc/self", name).write_text(content)
    _own_mounts()


def _own_mounts() -> None:
    _call("unshare", _NEW_MOUNTS)
    _mount("none", Path("/"), flags=_RECURSIVE | _PRIVATE)


def _has_mounts_below(folder: Path) -> bool:
    escaped = os.fsencode(folder).rstrip(b"/").replace(b"\\", rb"\134").replace(b" ", rb"\040")
    mounts = Path("/proc/self/mounts").read_bytes().splitlines()
    return any(line.split(b" ")[1].startswith(escaped + b"/") for line in mounts)


def _handle(folder: Path) -> str:
    """A path that still leads to the folder once it is covered, and that has no comma to upset a mount's options."""
    return f"/proc/self/fd/{os.open(folder, os.O_RDONLY)}"


def _mount(source: str, target: Path, kind: str = "", flags: int = 0, options: str = "") -> None:
    _call("mount", os.fsencode(source), os.fsencode(target), kind.encode(), ctypes.c_ulong(flags), options.encode())


def _call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
