"""From a logged run to its folder."""

from __future__ import annotations

import shutil
from contextlib import ExitStack

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.files import atomic
from sharedtask.base.names import check_name
from sharedtask.contract.task import Task
from sharedtask.results.run_folder import RunFolder, RunPlan, open_folder
from sharedtask.tracking.lookup import StoredRun
from sharedtask.tracking.moved_home import is_in_another_home


def folder_of(task: Task, entry: StoredRun) -> RunFolder:
    """The run's own folder. One that is gone, on another machine or in another home is made anew in this home."""
    run = entry.run
    own = entry.folder
    is_whole = own and all(own.predictions(task, subset, run.split).is_file() for subset in run.results)
    if entry.logged is None and not is_whole:
        raise SharedTaskError(f"{run.run_dir} has lost some of its predictions.\nRun the system again.")
    if own and is_whole and not (entry.logged and is_in_another_home(own)):
        return own
    for name in (run.id, *run.results):
        check_name("run or subset", name)
    with ExitStack() as stack:
        record = entry.record()
        counts = entry.counts
        files = {subset: stack.enter_context(entry.predictions(task, subset)) for subset in run.results}
        folder = open_folder(task, RunPlan(id=run.id, label=run.system.name, folders=list(run.results)), None)
        for subset, path in files.items():
            with atomic(folder.predictions(task, subset, run.split)) as draft:
                shutil.copyfile(path, draft)
    folder.save(record, counts)
    return folder
