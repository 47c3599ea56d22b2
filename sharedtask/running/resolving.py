"""From the names in a request to a system that is ready to work. What can be refused without data is refused here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sharedtask.base.errors import SharedTaskError, UsageError
from sharedtask.base.files import Paths, as_paths
from sharedtask.contract.system import System
from sharedtask.contract.task import Task
from sharedtask.data.loose import loose_data
from sharedtask.data.store import SAMPLE, Data, open_data
from sharedtask.data.training import TrainingData
from sharedtask.discovery.registry import get_system
from sharedtask.discovery.system_files import loose_file
from sharedtask.results.record import SystemInfo
from sharedtask.running.configuration import Configured, configure
from sharedtask.running.models import SavedModel, open_model
from sharedtask.running.requests import SystemRequest


@dataclass(frozen=True)
class Setup:
    """A system with its parameters, and what it learns from: training data, a saved model or neither."""

    task: Task
    configured: Configured
    info: SystemInfo
    subsets: list[str]
    seed: int
    training: TrainingData | None
    model: SavedModel | None

    @property
    def system(self) -> type[System]:
        return self.configured.system

    @property
    def input_paths(self) -> list[Path]:
        """What no output may overwrite."""
        sources = (self.model, loose_file(self.system))
        paths = [source.path for source in sources if source]
        return [*paths, self.training.data.folder] if self.training else paths


def find_system(
    task: Task, system: str | type | None, model: str | Path | None = None
) -> tuple[type[System], SavedModel | None]:
    """The system behind `--system` or `--model`."""
    if model:
        saved = open_model(task, model)
        return saved.system(task, system), saved
    if not system:
        raise UsageError("give --system or --model.")
    return get_system(task, system), None


def find_training_data(task: Task, request: SystemRequest, files: Paths, subsets: str | Sequence[str] | None) -> Data:
    """The user's own files or, without any, a dataset. It is never the sample unless that is asked for."""
    names_data = bool(request.dataset or request.data)
    if files and names_data:
        raise UsageError("give either training files, or --dataset or --data.")
    if files:
        data = loose_data(task, None, files, subsets, "train", request.encoding)
        if data.read(next(iter(data.parts)), "train").gold is None and not task.learns_from_inputs:
            raise UsageError(f"{as_paths(files)[0]} is unlabelled, so there is nothing to learn from it.")
        return data
    try:
        return open_data(task, request.dataset, request.data, encoding=request.encoding)
    except SharedTaskError as error:
        if names_data:
            raise
        raise type(error)(f"{error} Or give your own training files, or --dataset {SAMPLE} to try it out.") from None


def set_up(
    task: Task,
    system: type[System],
    subsets: Sequence[str],
    params: Mapping[str, Any] | None,
    seed: int,
    *,
    training: TrainingData | None = None,
    model: SavedModel | None = None,
) -> Setup:
    """Bind the system's parameters for these subsets. A model brings its own, and what it was trained with."""
    given, known = dict(params or {}), training.data.subsets if training else []
    if model:
        given, known = model.params(given), [*known, *model.manifest.subsets]
        for subset in subsets:
            model.folder(system, subset)
    configured = configure(system, given, subsets, known)
    info = configured.info()
    if model:
        info.resources = list(dict.fromkeys(model.manifest.system.resources + info.resources))
    return Setup(task, configured, info, list(subsets), seed, training, model)
