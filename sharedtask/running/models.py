"""A saved model: `model.json`, and a folder per subset (or `all`, if joint) with what the system's `save` wrote."""

from __future__ import annotations

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.base.errors import InputError, UsageError, printable, unknown
from sharedtask.base.files import read_json, refuse_overlap, write_json, writing
from sharedtask.base.names import check_name
from sharedtask.base.redaction import HIDDEN
from sharedtask.contract.system import System, can_save
from sharedtask.contract.task import Task
from sharedtask.data.training import TrainingData
from sharedtask.discovery.registry import get_system, registry
from sharedtask.discovery.system_files import loose_file
from sharedtask.results.record import SystemInfo
from sharedtask.running.configuration import Configured
from sharedtask.running.workers.job import JOINT

MODEL_FORMAT = 1
MANIFEST = "model.json"
SEEN_SHARE = 0.9
"""Sentences recur by chance, so a split counts as seen only if this share of its sentences were."""


class Fitted(msgspec.Struct):
    train_digest: str | None
    seen_gold: list[str]
    """The input digests of the splits whose gold the model has seen, and so cannot be scored on."""
    seen_sentences: list[int]
    """Checksums of those splits' inputs, by which they are known inside other files too."""


class Manifest(msgspec.Struct, kw_only=True):
    format: int = MODEL_FORMAT
    task: str
    task_given: str = ""
    """The name, or the path of the `task.toml`, of the task that it was trained for; `task` is what that extends."""
    system: SystemInfo
    system_file: str | None = None
    run: str = ""
    """The id of the run that saved it."""
    seed: int
    train_on: str
    train_size: int | None = None
    train_subsets: list[str] = []
    subsets: dict[str, Fitted]
    files: list[str] = []


@dataclass(frozen=True)
class SavedModel:
    path: Path
    manifest: Manifest

    def system(self, task: Task, given: str | type | None) -> type[System]:
        """The model's system, which `given` may name too, as it must once a loose file has moved."""
        name, file = self.manifest.system.name, self.manifest.system_file
        if not given and file:
            # A model from elsewhere must not be able to bring the code that is then run.
            path = Path(file.rpartition(":")[0])
            if not path.is_file() or path != path.resolve() or path.is_relative_to(self.path.resolve()):
                raise UsageError(f"{self.path} was made by {file}, which is not there.\nAdd --system FILE.py:CLASS.")
        system = get_system(task, given or file or name)
        if system.name != name:
            raise UsageError(f"{self.path} is a model of {name}, not of {system.name}.\nLeave out --system.")
        check_can_save(system)
        return system

    def params(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters that it was trained with, unless given anew. Secrets were not stored, and must be."""
        stored = self.manifest.system.params.items()
        kept = {key: value for key, value in stored if key not in given and key.rpartition(":")[2] not in given}
        if missing := [key for key, value in kept.items() if HIDDEN in str(value)]:
            raise UsageError(
                f"{self.path} was trained with a value of {missing[0]} that it does not store.\n"
                f"Give it again, with --param {missing[0]}=VALUE."
            )
        return kept | dict(given)

    def folder(self, system: type[System], subset: str) -> Path:
        if not system.joint and subset not in self.manifest.subsets:
            raise unknown("subset", subset, self.manifest.subsets, f"The model {self.path} has only these.")
        return self.path / (JOINT if system.joint else subset)

    def has_seen(self, inputs: Any) -> bool:
        digest = inputs.digest()
        is_whole = any(digest in fitted.seen_gold for fitted in self.manifest.subsets.values())
        return is_whole or self.count_seen(inputs, self.manifest.subsets) >= SEEN_SHARE * max(len(inputs), 1)

    def count_seen(self, inputs: Any, subsets: Iterable[str]) -> int:
        """How many of these sentences were in the training gold of those subsets."""
        fitted = [self.manifest.subsets[subset] for subset in subsets if subset in self.manifest.subsets]
        seen = {checksum for each in fitted for checksum in each.seen_sentences}
        return sum(checksum in seen for checksum in checksums(inputs))


def checksums(inputs: Any) -> list[int]:
    return [zlib.crc32(ascii(sentence).encode()) for sentence in inputs]


def task_of(folder: str | Path) -> str:
    """The task that a model was trained for or, if that is not at hand, the one that it extends."""
    path = Path(folder).absolute()
    manifest, installed = _read_manifest(path), [task.name for task in registry().tasks()]
    file = Path(manifest.task_given)
    # Like its system's file, a model from elsewhere must not be able to bring its task's.
    is_own_file = file.is_file() and file == file.resolve() and not file.is_relative_to(path.resolve())
    if is_own_file or manifest.task_given in installed:
        return manifest.task_given
    if manifest.task not in installed:
        cause = f"{path} is a model for {printable(manifest.task)}, which is not installed."
        raise UsageError(
            f"{cause}\nInstall its plugin, or give the path of its task.toml with --task (task= in Python)."
        )
    return manifest.task


def _read_manifest(path: Path) -> Manifest:
    if not (path / MANIFEST).is_file():
        raise InputError(f"{path} is not a saved model: it has no {MANIFEST}.\nMake one with `sharedtask train`.")
    return read_json(path / MANIFEST, Manifest, MODEL_FORMAT)


def open_model(task: Task, path: str | Path) -> SavedModel:
    path = Path(path).absolute()
    manifest = _read_manifest(path)
    for subset in manifest.subsets:
        check_name("subset", subset)
    if task.declaration.lineage[-1] != manifest.task:
        raise UsageError(f"{path} is a model for {manifest.task}, not for {task.name}.")
    return SavedModel(path, manifest)


def check_can_save(system: type[System]) -> None:
    if not can_save(system):
        raise UsageError(f"{system.name} cannot keep a model.\nIt needs save(folder) and load(folder) beside fit.")


def check_destination(path: Path, system: type[System], inputs: Sequence[Path | None], out: Path | None) -> None:
    """Refuse, before any work, what `publish` could not do. It replaces an earlier model and nothing else."""
    check_can_save(system)
    refuse_overlap(path, inputs)
    if out and out.resolve().is_relative_to(path.resolve()):
        raise UsageError(f"the run's folder {out} would lie in the model's.\nGive --save-model a folder of its own.")
    if path.is_file() or set(_files_in(path)) - _earlier_model(path):
        raise UsageError(f"{path} already holds other files.\nSave the model in a new or empty folder.")


def describe(task: Task, configured: Configured, training: TrainingData, seed: int, run_id: str) -> Manifest:
    fitted = {}
    for subset in configured.params:
        seen = [part.inputs for part in training.parts(subset) if part.gold is not None]
        sentences = sorted({checksum for inputs in seen for checksum in checksums(inputs)})
        fitted[subset] = Fitted(training.digest(subset), [inputs.digest() for inputs in seen], sentences)
    loose = loose_file(configured.system)
    return Manifest(
        task=task.declaration.lineage[-1],
        task_given=task.name if task.name in task.offers.installed_lineage else str(task.declaration.path.resolve()),
        system=msgspec.structs.replace(configured.info(), params=configured.storable_params()),
        system_file=str(loose) if loose else None,
        run=run_id,
        seed=seed,
        train_on=training.train_on,
        train_size=training.size,
        train_subsets=list(training.subsets),
        subsets=fitted,
    )


def publish(path: Path, manifest: Manifest, parts: Mapping[str, Path]) -> None:
    """Gather the folders that the jobs saved into a model. Its manifest comes last, so it is whole or no model."""
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.resolve().parent) as scratch:
            for name, folder in parts.items():
                shutil.copytree(folder, Path(scratch, name))
            manifest.files = list(_files_in(Path(scratch)))
            earlier = _earlier_model(path)
            # Files can have arrived since the check, during a long training.
            if others := (set(_files_in(path)) - earlier) & set(manifest.files):
                raise UsageError(f"{path / min(others)} is in the model's way.\nMove it, and repeat with --resume.")
            _remove(path, earlier)
            for name in parts:
                shutil.copytree(Path(scratch, name), path / name, dirs_exist_ok=True, copy_function=os.replace)
        write_json(path / MANIFEST, manifest)


def is_saved(path: Path, run_id: str) -> bool:
    """Whether the folder holds the whole model of this run."""
    if not (path / MANIFEST).is_file():
        return False
    manifest = read_json(path / MANIFEST, Manifest, MODEL_FORMAT)
    return manifest.run == run_id and set(manifest.files) <= set(_files_in(path))


def _earlier_model(path: Path) -> set[str]:
    """The files in the folder that `publish` wrote."""
    if not (path / MANIFEST).is_file():
        return set()
    return {MANIFEST, *read_json(path / MANIFEST, Manifest, MODEL_FORMAT).files} & set(_files_in(path))


def _remove(folder: Path, files: Iterable[str]) -> None:
    for name in sorted(files, key=lambda name: name != MANIFEST):
        (folder / name).unlink()
        with suppress(OSError):  # it stops at the first folder that holds something else
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()


def _files_in(folder: Path) -> Iterator[str]:
    return (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
