"""How a command reports its progress and its runs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sharedtask.base.progress import Progress

if TYPE_CHECKING:  # the command line imports this module even for --help, and the record would bring NumPy
    from sharedtask.results.record import Run


class Observer(Progress):
    """Hears of a command's jobs and runs. Override `started`, `progress`, `finished` or `scored`."""

    def scored(self, run: Run) -> None:
        """The run is scored and saved; logging, which takes seconds, comes next."""
