"""A saved model: `model.json`, and a folder per subset (or `all`, if joint) with what the system's `save` wrote."""

from __future__ import annotations

import shutil
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.configuration import Configured
from sharedtask.errors import InputError, UsageError, unknown
from sharedtask.execution.job import JOINT
from sharedtask.files import atomic, read_json, refuse_overlap, write_json
from sharedtask.loading import loose_file
from sharedtask.names import check_name
from sharedtask.record import SystemInfo
from sharedtask.redaction import HIDDEN
from sharedtask.registry import registry
from sharedtask.system import System
from sharedtask.task import Task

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
    system: SystemInfo
    system_file: str | None = None
    seed: int
    train_on: str
    subsets: dict[str, Fitted]
    files: list[str] = []


@dataclass(frozen=True)
class Model:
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
        system = registry().system(task, given or file or name)
        if system.name != name:
            raise UsageError(f"{self.path} is a model of {name}, not of {system.name}.\nLeave out --system.")
        check_can_save(system)
        return system

    def params(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters that it was trained with, unless given anew. Secrets were not stored."""
        stored = self.manifest.system.params.items()
        return {k: v for k, v in stored if HIDDEN not in str(v) and k.rpartition(":")[2] not in given} | dict(given)

    def folder(self, system: type[System], subset: str) -> Path:
        if not system.joint and subset not in self.manifest.subsets:
            raise unknown("subset", subset, self.manifest.subsets, f"The model {self.path} has only these.")
        return self.path / (JOINT if system.joint else subset)

    def has_seen(self, inputs: Any) -> bool:
        digest = inputs.digest()
        is_whole = any(digest in fitted.seen_gold for fitted in self.manifest.subsets.values())
        return is_whole or self.seen_share(inputs) >= SEEN_SHARE

    def seen_share(self, inputs: Any) -> float:
        return sum(checksum in self._seen for checksum in checksums(inputs)) / max(len(inputs), 1)

    @cached_property
    def _seen(self) -> set[int]:
        return {checksum for fitted in self.manifest.subsets.values() for checksum in fitted.seen_sentences}


def checksums(inputs: Any) -> list[int]:
    return [zlib.crc32(ascii(sentence).encode()) for sentence in inputs]


def open_model(task: Task, path: str | Path) -> Model:
    path = Path(path).absolute()
    if not (path / MANIFEST).is_file():
        raise InputError(f"{path} is not a saved model: it has no {MANIFEST}.\nMake one with `sharedtask train`.")
    manifest = read_json(path / MANIFEST, Manifest, MODEL_FORMAT)
    for subset in manifest.subsets:
        check_name("subset", subset)
    if task.declaration.lineage[-1] != manifest.task:
        raise UsageError(f"{path} is a model for {manifest.task}, not for {task.name}.")
    return Model(path, manifest)


def check_can_save(system: type[System]) -> None:
    if system.fit is not System.fit and (system.save is System.save or system.load is System.load):
        raise UsageError(f"{system.name} cannot keep a model.\nIt needs save(folder) and load(folder) beside fit.")


def check_destination(path: Path, system: type[System], inputs: Sequence[Path | None]) -> None:
    """Refuse, before any work, what `publish` could not do. It replaces an earlier model and nothing else."""
    check_can_save(system)
    refuse_overlap(path, inputs)
    own = [MANIFEST, *read_json(path / MANIFEST, Manifest, MODEL_FORMAT).files] if (path / MANIFEST).is_file() else []
    if path.is_file() or any(name not in own for name in _files_in(path)):
        raise UsageError(f"{path} already holds other files.\nSave the model in a new or empty folder.")


def publish(path: Path, task: Task, configured: Configured, parts: Mapping[str, Path], **training: Any) -> None:
    """Gather the folders that the jobs saved into a model, which appears whole or not at all."""
    loose = loose_file(configured.system)
    manifest = Manifest(
        task=task.declaration.lineage[-1], system=configured.info(), system_file=loose and str(loose), **training
    )
    with atomic(path) as draft:
        for name, folder in parts.items():
            shutil.copytree(folder, draft / name)
        manifest.files = list(_files_in(draft))
        write_json(draft / MANIFEST, manifest)
        if path.exists():
            shutil.rmtree(path)


def _files_in(folder: Path) -> Iterator[str]:
    return (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
