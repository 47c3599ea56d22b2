"""`--in-process`: jobs run in the command's own process and main thread, where a debugger has the terminal."""

from __future__ import annotations

import bdb
import copy
import sys
import traceback
from contextlib import nullcontext
from dataclasses import replace

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.redaction import redact
from sharedtask.base.streams import stdout_to_stderr
from sharedtask.contract.system import System
from sharedtask.running.workers.job import Job, JobFailed, Report, Result, perform
from sharedtask.running.workers.libraries import versions_of
from sharedtask.running.workers.pool import cores
from sharedtask.running.workers.worker import describe


class InProcess:
    size = 1

    def __init__(self, system: type[System]) -> None:
        self.system = system

    def run(self, job: Job, report: Report) -> Result:
        # Copies, since a system that changed its inputs would change what it is scored against.
        job = replace(job, system=self.system, train=copy.deepcopy(job.train), inputs=copy.deepcopy(job.inputs))
        job.folder.mkdir(parents=True, exist_ok=True)
        try:
            # On a terminal nobody parses the output, and the debugger's line editing needs it as it is.
            with nullcontext() if sys.stdout.isatty() else stdout_to_stderr():
                result = perform(job, cores(), report)
        except bdb.BdbQuit:
            raise SharedTaskError("the debugger was quit, so the run has stopped.") from None
        except (Exception, SystemExit) as error:
            job.log.write_text(redact(traceback.format_exc(), job.params), encoding="utf-8", errors="replace")
            raise JobFailed(describe(error), type(error).__name__) from None
        return result._replace(libraries=versions_of(result.libraries))

    def close(self) -> None:
        pass
