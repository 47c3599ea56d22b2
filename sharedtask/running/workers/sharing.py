"""Noticing that fits have used one file, where their files could not be kept apart."""

from __future__ import annotations

import time
from collections import defaultdict
from pathlib import Path

from sharedtask.running.workers.footprint import Footprint


class Sharing:
    """The files that were written during a command, and the fits that read them. Each fit is known by its folder."""

    def __init__(self) -> None:
        self.began_ns = time.time_ns()
        self._readers: defaultdict[tuple[str, str], set[Path]] = defaultdict(set)
        self._writers: defaultdict[tuple[str, str], set[Path]] = defaultdict(set)

    def add(self, fit: Path, footprint: Footprint) -> None:
        for path in footprint.fresh:
            self._readers[footprint.host, path].add(fit)
        for path in footprint.written:
            self._writers[footprint.host, path].add(fit)

    def objection(self, fit: Path) -> str | None:
        """Why the fit's predictions cannot be trusted, if they cannot."""
        for (host, path), readers in sorted(self._readers.items()):
            if fit in readers and len(readers | self._writers[host, path]) > 1:
                return (
                    f"several fits used {path}, which was written during the run, so one may have seen another's "
                    "training gold.\nWrite it in context.work_dir, or {work} in a command line. "
                    "A file that holds no labels can be shared in context.cache_dir."
                )
        return None
