"""How long work reports back. The Python API never prints; the command line passes an observer that does."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sharedtask.results.record import Run


class Observer:
    """Override what you want to hear of. `progress` and `finished` can be called from several threads."""

    def started(self, title: str, jobs: int) -> None:
        pass

    def progress(self, job: str, done: float, total: float | None, label: str) -> None:
        pass

    def finished(self, job: str) -> None:
        pass

    def scored(self, run: Run) -> None:
        """The run is scored and saved; logging, which takes seconds, comes next."""
