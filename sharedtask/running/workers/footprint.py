"""The files that a fit used: `--resume` must find them unchanged, and no other fit may have written them."""

from __future__ import annotations

import json
import os
import re
import socket
import stat
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from sharedtask.base.fingerprints import Fingerprints, fingerprints_of, name_of
from sharedtask.running.workers.isolation import Overlay
from sharedtask.toolkit.scripts import files_named

EDITED = "edited during the run"
# What libraries keep for themselves. The first fit downloads or compiles, and the others rightly use that.
_LIBRARY_FOLDER = re.compile(
    r"^/(proc|sys)/|^/dev/(?!shm/)|[/\\]((site|dist)-packages|__pycache__|nltk_data|data-gym-cache|\.nv|\.triton|\.keras)[/\\]"
    r"|[/\\](\.cache|Caches)[/\\](huggingface|torch|matplotlib|numba|fontconfig|pip|sharedtask|stanza|vllm)"
    r"|[/\\](torchinductor_\w+|stanza_resources|\.matplotlib)[/\\]"
)
_CACHE_VARIABLES = ("HF_HOME", "HF_HUB_CACHE", "TORCH_HOME", "NUMBA_CACHE_DIR", "SHAREDTASK_LABEL_FREE")
_OWN_FOLDERS = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[2]))
_library_modules: set[str] = set()
"""Those that need no second look, in this process or its forks."""


@dataclass
class Footprint:
    host: str = field(default_factory=socket.gethostname)
    inputs: Fingerprints = field(default_factory=dict)
    """The user's modules that the fit imported, and the files that it or its programs read."""
    fresh: set[str] = field(default_factory=set)
    """The files that it read and that someone has written since the run began, outside the places that are its own."""
    written: set[str] = field(default_factory=set)
    """The files that it opened for writing."""
    read_so_far: Callable[[], set[str]] | None = None
    """While it is traced: the files that it has read and not written."""


def library_caches() -> list[Path]:
    """Where libraries keep their downloads and machine code."""
    usual = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (it never raises)
    named = [folder for name in _CACHE_VARIABLES for folder in os.environ.get(name, "").split(os.pathsep)]
    return [Path(usual), *(Path(folder).absolute() for folder in named if folder)]


@contextmanager
def tracing(began_ns: int, own: Iterable[Path], overlay: Overlay | None) -> Iterator[Footprint]:
    """Note the files that this process opens, or names to a program. The footprint is filled in when the block ends.

    `own` are folders that are the job's business.
    """
    trace = _Trace(began_ns, own, overlay)
    with trace.from_children:
        _listeners().append(trace)
        trace.footprint.read_so_far = trace.read_so_far
        try:
            yield trace.footprint
        finally:
            trace.footprint.read_so_far = None
            _listeners().remove(trace)
        trace.finish()


class _Trace:
    def __init__(self, began_ns: int, own: Iterable[Path], overlay: Overlay | None) -> None:
        usual, *caches = library_caches()
        caches += [usual / "huggingface", usual / "torch", usual / "sharedtask"]
        folders = {form for path in (*own, *caches, *map(Path, _OWN_FOLDERS)) for form in (path, path.resolve())}
        self.ignored = tuple(f"{folder}{os.sep}" for folder in folders)
        self.began_ns, self.overlay = began_ns, overlay
        self.footprint, self.read, self.programs = Footprint(), set[str](), list[list[str]]()
        self.held_open: set[str] = set()
        self.modules_noted = 0
        # Processes that the system forks inherit this file, and list in it what they open.
        self.pid, self.from_children = os.getpid(), tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115

    def opened(self, name: Any, flags: int) -> None:
        if isinstance(name, int) or not self._is_users(path := os.path.abspath(os.fsdecode(name))):  # noqa: PTH100
            return
        if os.getpid() != self.pid:
            self.from_children.write(json.dumps([path, flags & ~os.O_APPEND]).encode() + b"\n")
        if flags & (os.O_WRONLY | os.O_RDWR):
            self.footprint.written.add(os.path.realpath(path))
        if self.overlay and flags & os.O_APPEND and flags & os.O_WRONLY and os.path.isabs(name):  # noqa: PTH117
            self.overlay.let_through(Path(path).resolve())  # a log: if any fit reads it, that is noticed
        if flags & os.O_RDWR:
            self.held_open.add(path)
        if not flags & os.O_WRONLY:
            self._note_read(path)

    def started(self, arguments: Any) -> None:
        listed = [arguments] if isinstance(arguments, str | bytes | os.PathLike) else arguments
        if (command := list(map(os.fsdecode, listed))) not in self.programs[-10:]:
            self.programs.append(command)
            self._note_files_of(command)

    def finish(self) -> None:
        self.from_children.seek(0)
        for line in set(self.from_children.read().splitlines()):
            self.opened(*json.loads(line))
        for path in self.held_open:  # a database may have been empty, or absent, when it was opened
            self._note_read(path)
        for command in self.programs[-10:]:  # again, for the files that they have written since
            self._note_files_of(command)
        self._note_modules()
        self.footprint.inputs = fingerprints_of(sorted(self.read)) | self.footprint.inputs

    def read_so_far(self) -> set[str]:
        if len(sys.modules) != self.modules_noted:
            self._note_modules()
        return {*self.read, *self.footprint.inputs, *self.footprint.fresh} - self.footprint.written

    def _note_modules(self) -> None:
        self.modules_noted = len(sys.modules)
        for name in set(sys.modules) - _library_modules:
            # Looked up in `__dict__`, since asking a lazy module for an attribute would load it.
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if isinstance(file, str) and os.path.isabs(file) and self._is_users(file):  # noqa: PTH117
                self._note_read(file)
            else:
                _library_modules.add(name)

    def _note_files_of(self, command: list[str]) -> None:
        for path in filter(self._is_users, map(str, files_named(command))):
            self._note_read(path)

    def _note_read(self, path: str) -> None:
        try:
            status = os.stat(path)  # noqa: PTH116
        except OSError:
            return
        if not stat.S_ISREG(status.st_mode):
            return
        if max(status.st_ctime_ns, status.st_mtime_ns if os.name == "nt" else 0) < self.began_ns:
            self.read.add(path)
            return
        self.read.discard(path)
        if path.endswith(".py"):
            self.footprint.inputs[name_of(path)] = EDITED
            return
        is_lock = not status.st_size
        is_private = self.overlay and self.overlay.covers(Path(path).resolve())
        if not (is_lock or is_private):
            self.footprint.fresh.add(os.path.realpath(path))

    def _is_users(self, path: str) -> bool:
        return not (path.startswith(self.ignored) or _LIBRARY_FOLDER.search(path) or _is_library_cache(path))


def _is_library_cache(path: str) -> bool:
    """Whether it lies in `.cache/NAME` or `.NAME`, where NAME is an installed library that has been imported."""
    modules = (sys.modules.get(name) for name in re.findall(r"[/\\]\.(?:cache[/\\])?(\w+)(?=[/\\])", path))
    return any("-packages" in str(getattr(module, "__dict__", {}).get("__file__")) for module in modules)


@cache
def _listeners() -> list[_Trace]:
    """The traces in progress. An audit hook cannot be removed, so a process has one for all."""
    traces: list[_Trace] = []
    is_busy = threading.local()

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "sqlite3.connect", "subprocess.Popen", "os.system") or not traces:
            return
        if getattr(is_busy, "value", False):  # reading a script opens a file too
            return
        is_busy.value = True
        with suppress(Exception):  # watching must never make the system's own call fail
            if event == "open":
                traces[-1].opened(arguments[0], arguments[2])
            elif event == "sqlite3.connect":
                traces[-1].opened(arguments[0], os.O_RDWR)
            else:
                traces[-1].started(arguments[1] if event == "subprocess.Popen" else arguments[0])
        is_busy.value = False

    sys.addaudithook(hook)
    return traces
