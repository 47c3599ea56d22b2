"""Noticing that fits have used one file, where their files could not be kept apart."""

from __future__ import annotations

import hashlib
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.files import atomic, home
from sharedtask.base.fingerprints import fingerprint
from sharedtask.running.workers.footprint import Footprint

_REMEDY = (
    "Delete it, and have each fit write in context.work_dir, or {work} in a command line. "
    "If it holds no labels, name its folder in SHAREDTASK_LABEL_FREE."
)


class Sharing:
    """The files that were written during a command, and the fits that used them. Each fit is known by its folder."""

    def __init__(self) -> None:
        self.began_ns = time.time_ns()
        self._readers: defaultdict[tuple[str, str], set[Path]] = defaultdict(set)
        self._writers: defaultdict[tuple[str, str], set[Path]] = defaultdict(set)
        self._leftovers: dict[Path, str] = {}

    def add(self, fit: Path, footprint: Footprint) -> None:
        for path in footprint.fresh:
            self._readers[footprint.host, path].add(fit)
        for path in footprint.written:
            self._writers[footprint.host, path].add(fit)
        for name, content in footprint.inputs.items():
            if _mark_of(Path(name), content).exists():
                self._leftovers[fit] = name

    def objection(self, fit: Path) -> str | None:
        """Why the fit's predictions cannot be trusted, if they cannot."""
        if fit in self._leftovers:
            return f"it read {self._leftovers[fit]}, which the fits of a refused run left behind.\n{_REMEDY}"
        shared = [
            path
            for (host, path), readers in sorted(self._readers.items())
            if fit in readers and len(readers | self._writers[host, path]) > 1
        ]
        for path in filter(Path.is_file, map(Path, shared)):
            # To the next run it would look like any input.
            with suppress(SharedTaskError), atomic(_mark_of(path, fingerprint(path))) as draft:
                draft.touch()
        if shared:
            cause = f"several fits used {shared[0]}, which was written during the run"
            return f"{cause}, so one may have seen another's training gold.\n{_REMEDY}"
        return None


def _mark_of(file: Path, content: str) -> Path:
    """It exists if the file was shared when it had this fingerprint."""
    return home() / "shared-by-fits" / hashlib.sha256(bytes(file.resolve()) + content.encode()).hexdigest()
