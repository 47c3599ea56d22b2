"""From a logged run to its folder."""

from __future__ import annotations

import shutil
from contextlib import suppress
from pathlib import Path

from sharedtask.analysis.entries import Catalog, Entry
from sharedtask.errors import SharedTaskError, unknown
from sharedtask.files import atomic, read_json
from sharedtask.folders import RECORD, Plan, RunFolder, open_folder
from sharedtask.names import check_name
from sharedtask.record import RUN_FORMAT, Run
from sharedtask.task import Task


def latest(catalog: Catalog, name: str) -> Entry:
    """A run by its id, or a system's latest that did not fail. Unlike one to analyse, it need not have scores."""
    named = [entry for entry in catalog.entries if entry.run.system.name == name and not entry.run.failed]
    by_id = catalog.with_id(name)
    if named or len(by_id) == 1:
        return (named or by_id)[-1]
    systems = {entry.run.system.name for entry in catalog.entries if not entry.run.failed}
    hint = f"Run it with --split {catalog.split}, or give a run's id, or its folder as --pred."
    raise unknown(f"system with a logged {catalog.split} run", name, systems, hint)


def folder_of(task: Task, entry: Entry) -> RunFolder:
    """The run's own folder. One that is gone, or on another machine, is made anew from MLflow."""
    run, folder = entry.run, RunFolder(Path(str(entry.run.run_dir)))
    with suppress(SharedTaskError):
        is_whole = all(folder.predictions(task, subset, run.split).is_file() for subset in run.results)
        if is_whole and folder.record().id == run.id:
            return folder
    if entry.logged is None:
        raise SharedTaskError(f"{folder.path} has lost some of its predictions.\nRun the system again.")
    for name in (run.id, *run.results):
        check_name("run or subset", name)
    folder = open_folder(task, Plan(id=run.id, label=run.system.name, folders=list(run.results)), None)
    for subset in run.results:
        with entry.predictions(task, subset) as path, atomic(folder.predictions(task, subset, run.split)) as draft:
            shutil.copyfile(path, draft)
    with entry.logged.artifact(RECORD) as path:
        folder.save(read_json(path, Run, RUN_FORMAT), entry.counts)
    return folder
