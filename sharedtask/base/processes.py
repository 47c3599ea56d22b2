"""A child process that cannot outlive this one, and whose own children cannot outlive it."""

from __future__ import annotations

import os
import subprocess
import threading
from collections.abc import Sequence
from typing import Any


class ProcessGroup:
    def __init__(self, command: Sequence[str], **options: Any) -> None:
        # The guard leads the group, and kills all of it when its input closes. That happens even if this process is
        # killed outright, and needs no help from a child that hangs.
        self._guard = None
        if os.name == "posix":
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", "read _; kill -9 0"], stdin=subprocess.PIPE, process_group=0
            )
            options["process_group"] = self._guard.pid
        self.process: Any = subprocess.Popen(command, **options)
        self._watcher = threading.Thread(target=self._end_with_process, daemon=True)
        self._watcher.start()

    def close(self, grace_seconds: float = 0) -> None:
        self._watcher.join(grace_seconds)
        self.process.kill()
        self._watcher.join()

    def _end_with_process(self) -> None:
        self.process.wait()
        if self._guard:
            self._guard.communicate()
