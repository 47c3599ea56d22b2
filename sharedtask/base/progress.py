"""How long work reports back. The Python API never prints; the command line passes an observer that does."""


class Progress:
    """Override what you want to hear of. `progress` and `finished` can be called from several threads."""

    def started(self, title: str, jobs: int) -> None:
        pass

    def progress(self, job: str, done: float, total: float | None, label: str) -> None:
        pass

    def finished(self, job: str) -> None:
        pass
