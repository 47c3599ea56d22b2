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
from sharedtask.data.store import SAMPLE, Data, open_data, split_names
from sharedtask.data.training import TrainingData
from sharedtask.discovery.registry import get_system
from sharedtask.discovery.system_files import loose_file
from sharedtask.results.record import SystemInfo
from sharedtask.running.configuration import Configured, configure
from sharedtask.running.models import SavedModel, open_model
from sharedtask.running.requests import JobsRequest, SystemRequest
from sharedtask.running.workers.bases import Finder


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
    model_part: str | None = None
    """The subset whose part of the model predicts all the others too."""

    @property
    def system(self) -> type[System]:
        return self.configured.system

    def part_for(self, subset: str) -> str:
        """The part of the saved model that predicts a subset."""
        assert self.model
        return _part_for(self.model, subset, self.model_part)

    def learned_from(self, subset: str) -> list[str]:
        """The subsets whose training data has a say in this one's predictions."""
        if self.model:
            manifest = self.model.manifest
            return manifest.train_subsets or (list(manifest.subsets) if self.system.joint else [self.part_for(subset)])
        assert self.training
        return list(self.training.subsets) or (self.subsets if self.system.joint else [subset])

    @property
    def input_paths(self) -> list[Path]:
        """What no output may overwrite."""
        sources = (self.model, *map(loose_file, self.configured.classes))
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


def training_data(data: Data, request: JobsRequest, seed: int) -> TrainingData:
    """What `--train-on`, `--train-subset` and `--train-size` choose of the data."""
    subsets = data.select(request.train_subsets) if split_names(request.train_subsets) else []
    return TrainingData(data, request.train_on, tuple(subsets), request.train_size, seed)


def choose_model_part(model: SavedModel, system: type[System], request: JobsRequest) -> str | None:
    """With a saved model, `--train-subset` picks the part of it that was trained on that subset."""
    manifest, wanted = model.manifest, sorted(split_names(request.train_subsets))
    if request.train_size is not None:
        raise UsageError("a saved model is not trained again.\nLeave out --train-size.")
    is_one_fit = bool(manifest.train_subsets) or system.joint
    trained_on = sorted(manifest.train_subsets or manifest.subsets)
    if not wanted or (is_one_fit and wanted == trained_on):
        return None
    if is_one_fit:
        raise UsageError(f"{model.path} was trained on {', '.join(trained_on)} together.\nLeave out --train-subset.")
    if len(wanted) > 1:
        raise UsageError(
            f"{model.path} has a part for each subset, and none that was trained on several.\n"
            f"Name one, or make a model with `sharedtask train --train-subset {','.join(wanted)}`."
        )
    return wanted[0]


def set_up(
    task: Task,
    system: type[System],
    subsets: Sequence[str],
    params: Mapping[str, Any] | None,
    seed: int,
    *,
    training: TrainingData | None = None,
    model: SavedModel | None = None,
    model_part: str | None = None,
) -> Setup:
    """Bind the system's parameters for these subsets. A model brings its own, and what it was trained with."""
    given, known = dict(params or {}), training.data.subsets if training else []
    if model:
        stored, known = model.params(given), [*known, *model.manifest.subsets]
        for subset in subsets:
            model.folder(system, part := _part_for(model, subset, model_part))
            if part != subset:  # a part keeps the parameters that it was trained with
                own = {key.partition(":")[2]: value for key, value in stored.items() if key.startswith(f"{part}:")}
                given = {f"{subset}:{name}": value for name, value in own.items()} | given
        given = stored | given
    configured = configure(system, given, subsets, known).with_bases(Finder(task, model=model.path if model else None))
    if model:
        configured.check_bases_can_save()
    info = configured.info()
    if model:
        info.resources = list(dict.fromkeys(model.manifest.system.resources + info.resources))
    return Setup(task, configured, info, list(subsets), seed, training, model, model_part)


def _part_for(model: SavedModel, subset: str, chosen: str | None) -> str:
    """A model that was made with `--train-subset` serves any subset."""
    if chosen is None and model.manifest.train_subsets and subset not in model.manifest.subsets:
        return next(iter(model.manifest.subsets))
    return chosen or subset
