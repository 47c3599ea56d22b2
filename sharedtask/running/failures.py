"""What the caller learns when a system fails."""

from __future__ import annotations

from sharedtask.base.errors import SharedTaskError
from sharedtask.results.record import Run


class RunFailed(SharedTaskError):
    """The system failed on some subsets. `run` holds the results of the others."""

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run


def describe_failures(result: Run) -> str:
    by_cause: dict[str, list[str]] = {}
    for subset, failure in result.failed.items():
        by_cause.setdefault(failure.partition("\n")[0], []).append(subset)
    lines = [
        f"{result.system.name} failed on {', '.join(same)}: {result.failed[same[0]]}" for same in by_cause.values()
    ]
    return "\n".join([*lines, "What finished is kept; --resume redoes only the rest."])
