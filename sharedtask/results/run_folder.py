"""The run folder. It is complete before MLflow hears of the run, so a failure to log loses nothing.

plan.json          what the run depends on, for --resume
_jobs/<job>/       each job's log and work folder and, until the run succeeds, its predictions
<subset>/<file>    the predictions, in the task's format
counts.npz         per-sentence counts, as <subset>/<metric>/<count>
run.json           the record; it is written last
"""

from __future__ import annotations

import logging
import shutil
import time
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

import msgspec
import numpy as np

from sharedtask.base.errors import SharedTaskError, UsageError
from sharedtask.base.files import atomic, home, read_json, refuse_overlap, write_json, writing
from sharedtask.base.fingerprints import Fingerprints, changed
from sharedtask.base.names import slug
from sharedtask.contract.task import Task
from sharedtask.results.record import RUN_FORMAT, Run
from sharedtask.results.scores import Counts

log = logging.getLogger("sharedtask")

PLAN = "plan.json"
RECORD = "run.json"
COUNTS = "counts.npz"
JOBS = "_jobs"
LOCK = ".lock"


class RunPlan(msgspec.Struct, kw_only=True):
    """`plan.json`: what a folder will hold, and what that depends on."""

    format: int = RUN_FORMAT
    id: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)
    label: str
    """The system's name, or a sweep's systems."""
    folders: list[str]
    """The subsets, or a sweep's runs."""
    depends_on: dict[str, str] = {}
    """A digest of each thing that must not change before a resume."""
    files: Fingerprints = {}
    """The same for the system's files. Those that a job turns out to read are added as it ends."""

    def changes_since(self, earlier: RunPlan) -> list[str]:
        names = earlier.depends_on | self.depends_on
        settings = [name for name in names if earlier.depends_on.get(name) != self.depends_on.get(name)]
        return [*settings, *changed(earlier.files)]


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def plan(self) -> RunPlan:
        return read_json(self.path / PLAN, RunPlan, RUN_FORMAT)

    def record(self) -> Run:
        run = read_json(self.path / RECORD, Run, RUN_FORMAT)
        run.run_dir = str(self.path)
        return run

    def counts(self) -> dict[str, Counts]:
        return read_counts(self.path / COUNTS)

    def predictions(self, task: Task, subset: str, split: str) -> Path:
        return self.path / subset / task.prediction_names(split)[0]

    def add_dependencies(self, files: Fingerprints, outputs: Collection[str]) -> None:
        """Enter files that a job read. One that it only wrote is no input, even if a parameter names it."""
        plan = self.plan()
        inputs = {name: value for name, value in plan.files.items() if name not in outputs}
        if (known := files | inputs) != plan.files:
            write_json(self.path / PLAN, msgspec.structs.replace(plan, files=known))

    def job(self, name: str) -> Path:
        return self.path / JOBS / name

    @property
    def succeeded(self) -> bool:
        if (self.path / RECORD).exists():
            return not self.record().failed
        members = [RunFolder(self.path / name) for name in self.plan().folders]
        return bool(members) and all((member.path / PLAN).exists() and member.succeeded for member in members)

    def save(self, run: Run, counts: Mapping[str, Counts] | None = None) -> None:
        run.run_dir = str(self.path)
        if counts is not None:
            arrays = {
                f"{subset}/{metric}/{quote(name, safe='')}": values.astype(np.int32) if _fits_int32(values) else values
                for subset, metrics in counts.items()
                for metric, named in metrics.items()
                for name, values in named.items()
                if values.dtype != object  # the items of a metric that scores whole lists are the gold itself
            }
            with atomic(self.path / COUNTS) as draft:
                np.savez(draft, **arrays)  # type: ignore[arg-type]
        write_json(self.path / RECORD, run)

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / LOCK, blocking=False, thread_local=False)
        with writing(self.path):
            try:
                lock.acquire()
            except Timeout:
                raise SharedTaskError(f"another command is using {self.path}.\nWait for it to end.") from None
        try:
            yield
        finally:
            lock.release()


def read_counts(path: Path) -> dict[str, Counts]:
    counts: dict[str, Counts] = {}
    with np.load(path) as arrays:
        for key in arrays.files:
            subset, metric, name = key.split("/")
            counts.setdefault(subset, {}).setdefault(metric, {})[unquote(name)] = arrays[key]
    return counts


def pending_marker(run_id: str) -> Path:
    """A file that names the folder of a run which is yet to be logged."""
    return home() / "pending" / run_id


def open_folder(
    task: Task, plan: RunPlan, out: str | Path | None, inputs: Sequence[Path | None] = (), *, resume: bool = False
) -> RunFolder:
    """A new folder for this plan or, to resume, the earlier one that has the same plan."""
    path = Path(out).absolute() if out else None
    if path:
        refuse_overlap(path, inputs)
    if resume and (earlier := _earlier(task, plan, path)):
        if changes := plan.changes_since(earlier.plan()):
            raise SharedTaskError(
                f"cannot resume {earlier.path}: these have changed since it began: {', '.join(changes)}.\n"
                "Undo the change, or leave out --resume to start afresh."
            )
        return earlier
    if resume:
        log.warning("there is no such run to resume, so this one starts afresh.")
    with writing(path or home()):
        if path and path.exists():
            _clear(task, path)
    folder = RunFolder(path or _new_path(task, plan))
    write_json(folder.path / PLAN, plan)
    return folder


def _new_path(task: Task, plan: RunPlan) -> Path:
    return home() / "runs" / task.name / f"{time.strftime('%Y%m%d-%H%M%S')}-{slug(plan.label)}-{plan.id[:6]}"


def _earlier(task: Task, plan: RunPlan, path: Path | None) -> RunFolder | None:
    if path:
        return RunFolder(path) if (path / PLAN).exists() else None
    plans = (home() / "runs" / task.name).glob(f"*-{slug(plan.label)}-*/{PLAN}")
    folders = [RunFolder(file.parent) for file in sorted(plans, key=lambda file: -file.stat().st_mtime_ns)]
    same_system = [folder for folder in folders if folder.plan().label == plan.label]
    same_plan = [folder for folder in same_system if not plan.changes_since(folder.plan())]
    unfinished = [folder for folder in same_system if not folder.succeeded]
    unfinished_with_same_plan = [folder for folder in same_plan if folder in unfinished]
    candidates = unfinished_with_same_plan or same_plan or unfinished
    return candidates[0] if candidates else None


def _clear(task: Task, path: Path) -> None:
    """Make way for a new run. An earlier run in the folder moves to the home's runs; anything else stays."""
    if path.is_dir() and not any(path.iterdir()):
        return
    if not (path / PLAN).is_file() or not _holds_only_runs(RunFolder(path)):
        raise UsageError(f"{path} already holds other files.\nGive --out a new or empty folder.")
    folder = RunFolder(path)
    with folder.locked():
        target = _new_path(task, folder.plan())
        target.mkdir(parents=True, exist_ok=True)
        for entry in path.iterdir():
            if entry.name != LOCK:
                shutil.move(entry, target)
    for plan_file in (target / PLAN, *target.glob(f"*/{PLAN}")):
        if (marker := pending_marker(RunFolder(plan_file.parent).plan().id)).exists():
            marker.write_bytes(bytes(plan_file.parent))


def _holds_only_runs(folder: RunFolder) -> bool:
    try:
        own = folder.plan().folders
    except SharedTaskError:
        return False
    for entry in folder.path.glob("[!.]*"):
        if entry.name in own and (entry / PLAN).exists():
            if not _holds_only_runs(RunFolder(entry)):
                return False
        elif entry.name in own:
            if len(list(entry.glob("[!.]*"))) > 1:
                return False
        elif entry.name not in (PLAN, RECORD, COUNTS, JOBS):
            return False
    return True


def _fits_int32(values: np.ndarray) -> bool:
    return values.dtype.kind in "iu" and bool(np.abs(values).max(initial=0) < 2**31)
