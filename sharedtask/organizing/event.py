"""What `score-all` scores against: the data with gold, and the phases that take predictions for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated

import msgspec

from sharedtask.base.errors import InputError, UsageError, unknown
from sharedtask.base.keywords import Keyword
from sharedtask.base.version import __version__
from sharedtask.contract.task import Split
from sharedtask.data import keywords as k
from sharedtask.data.phases import period_of, phase_named
from sharedtask.data.protocol import EvaluationProtocol
from sharedtask.data.splits import EVALUATED
from sharedtask.data.store import Data, datasets, open_data
from sharedtask.discovery.registry import get_task
from sharedtask.results.observer import Observer
from sharedtask.results.record import Run, SubsetResult
from sharedtask.results.scores import blank_result
from sharedtask.scoring.matching import subsets_fitting
from sharedtask.scoring.result_sets import MOST_UNNAMED_FILES, could_be_predictions, marked
from sharedtask.scoring.strays import is_stray
from sharedtask.text.columns import digest_of
from sharedtask.text.text_file import TextFile


@dataclass(frozen=True)
class ScoreAllRequest:
    task: k.Task
    submissions: Annotated[
        str | Path, Keyword("Holds a file, folder or archive for each team.", "DIR", positional=True)
    ]
    _: KW_ONLY
    receipts: Annotated[
        str | Path | None, Keyword("When each came, as a form or platform exports it; else when first seen.", "CSV")
    ] = None
    timezone: Annotated[str | None, Keyword("Of those times, such as Europe/Amsterdam.", "NAME")] = None
    feedback: Annotated[str | Path | None, Keyword("Write a page for each team here.", "DIR")] = None
    grades: Annotated[str | Path | None, Keyword("Write each team's scores here.", "CSV")] = None
    phase: Annotated[str | None, Keyword("By default as the time and the data tell.", "NAME")] = None
    rehearsal: Annotated[bool, Keyword("Rehearse, under no phase's rules.", flags="--no-phase")] = False
    again: Annotated[bool, Keyword("Read what was scored once more, as after a wrong --option.")] = False
    dataset: k.Dataset = None
    data: k.Data = None
    split: Annotated[str | None, Keyword("dev or test; by default as the files tell.", "NAME")] = None
    track: Annotated[str | None, Keyword("For submissions that declare none.", "NAME")] = None
    options: k.Options = None
    encoding: k.Encoding = "utf-8"
    log: k.Log = True
    observer: Observer | None = None


@dataclass
class _WithoutGold(Data):
    """The data as the teams have it. What is said of their files against it cannot quote the gold."""

    _: KW_ONLY
    whole: Data
    split: str

    def read(self, subset: str, split: str) -> Split:
        examples = self.whole.read(subset, split)
        return Split(examples.inputs) if split == self.split else examples


@dataclass
class Target:
    """One split of one dataset."""

    data: Data
    split: str

    @cached_property
    def blind(self) -> EvaluationProtocol:
        data = self.data
        public = _WithoutGold(
            data.task, data.dataset, data.folder, data.encoding, data.layout, whole=data, split=self.split
        )
        return EvaluationProtocol(public, self.split)

    @cached_property
    def results(self) -> dict[str, SubsetResult]:
        """The digests of the subsets that have gold."""
        on_disk = {split for splits in self.data.parts.values() for split in splits}
        can_cross_validate = self.split == "dev" and "train" in on_disk
        if self.split not in on_disk and not can_cross_validate:
            return {}
        try:
            evaluations, _ = EvaluationProtocol(self.data, self.split).evaluations(list(self.data.parts))
        except InputError:
            if self.split in on_disk:
                raise
            return {}  # the training data has no gold to stand in for a dev set
        labelled = [each for each in evaluations if each.examples.gold is not None]
        return {each.subset: blank_result(self.data.task, each) for each in labelled}


class Event:
    def __init__(self, request: ScoreAllRequest) -> None:
        self.request = request
        self.task = get_task(request.task, request.options)
        self.rules = self.task.rules
        if request.track and request.track not in self.rules.tracks:
            raise unknown("track", request.track, self.rules.tracks)
        if request.phase and request.rehearsal:
            raise UsageError("give --phase or --no-phase, not both.")
        if request.split not in (None, *EVALUATED):
            raise unknown("split", str(request.split), EVALUATED)
        self.given_phase = "" if request.rehearsal else request.phase
        self._known = datasets(self.task)
        split = phase_named(self.task, request.phase).split if request.phase else request.split
        if request.split not in (None, split):
            raise UsageError(f"the {request.phase} phase takes {split} predictions.\nLeave out --split.")
        self.all_data = self._open_data()
        self._targets = [Target(data, name) for name in ([split] if split else EVALUATED) for data in self.all_data]
        if not any(target.results for target in self._targets):
            where = f"{split} set" if split else "dev or test set"
            name = self.all_data[0].name
            raise InputError(f"{name} has no {where} with gold.\nImport the gold, or name its folder with --data.")

    @cached_property
    def setting(self) -> str:
        """Changes with all that can turn a file that could not be read into one that can."""
        files = [
            (str(path), path.stat().st_size, path.stat().st_mtime_ns)
            for target in self._targets
            for subset in target.data.parts
            for path in target.data.files_of(subset, target.split)
        ]
        request = self.request
        parts = self.rules, vars(self.task.options), request.encoding, request.track, files, __version__
        return digest_of(msgspec.json.encode(parts, enc_hook=str))

    @cached_property
    def is_under_phases(self) -> bool:
        """Whether a phase takes predictions for this data. What is then in no phase is no entry to the event."""
        return not self.request.rehearsal and any(
            target.results and self._phases_taking(target.data.name, target.split, target.results, is_whole=True)
            for target in self._targets
        )

    def with_gold(self) -> list[Target]:
        return [target for target in self._targets if target.results]

    def target_of(self, files: Sequence[TextFile], received: datetime) -> Target:
        """What the names of the files tell, or else what they fit best. That of an open phase goes first, then test."""
        targets = sorted(self.with_gold(), key=lambda target: not self._is_open(target, received))
        if len(targets) == 1:
            return targets[0]
        named = [list(marked(files, target.blind)) for target in targets]
        first = next(filter(None, named), [])
        rivals = [target for target, own in zip(targets, named, strict=True) if own == first]
        if first and not named[0] and is_stray(files, rivals[0].blind, targets[0].blind):
            return targets[0]
        if len(rivals) == 1:
            return rivals[0]
        tried = (first or could_be_predictions(files))[:MOST_UNNAMED_FILES]
        return max(rivals, key=lambda target: sum(len(subsets_fitting(file, target.blind)) for file in tried))

    def phase_of(self, run: Run, received: datetime) -> str:
        """Of the phases for the run's data, the last that was open; or else the last that had ended, or the first."""
        names = self._phases_taking(run.dataset, run.split, run.results, run.complete)
        periods = {name: period_of(self.rules, name) for name in names}
        begun = [name for name, period in periods.items() if not period.is_early(received)]
        in_time = [name for name in begun if periods[name].holds(received)]
        return (in_time or begun or names[:1] or [""])[-1]

    def is_current(self, run: Run) -> bool:
        """Whether it was scored on the gold, and under the options, that it would be scored on now."""
        if (run.options, run.task_version) != (self.task.score_settings(), str(self.rules.version)):
            return False
        return any(
            target.split == run.split and all(_same(target.results.get(name), own) for name, own in run.results.items())
            for target in self._targets
        )

    def has_data_of(self, run: Run) -> bool:
        return any((target.data.name, target.split) == (run.dataset, run.split) for target in self._targets)

    def _is_open(self, target: Target, moment: datetime) -> bool:
        names = self._phases_taking(target.data.name, target.split, target.results, is_whole=True)
        return any(period_of(self.rules, name).holds(moment) for name in names)

    def _phases_taking(
        self, dataset: str, split: str, results: Mapping[str, SubsetResult], is_whole: bool
    ) -> list[str]:
        """Data under another name than a phase's is taken for it unless its pins or its size say otherwise."""
        names = []
        for name, phase in self.rules.phases.items():
            pinned = [result.inputs_digest == phase.inputs[s] for s, result in results.items() if s in phase.inputs]
            if dataset == self.rules.dataset_of(phase):
                is_its_data = True
            elif pinned:
                is_its_data = all(pinned)
            elif phase.sentences and is_whole:
                is_its_data = phase.sentences == sum(result.sentences for result in results.values())
            else:
                is_its_data = dataset not in self._known or not self.rules.dataset_of(phase)
            if is_its_data and phase.split == split:
                names.append(name)
        return names

    def _open_data(self) -> list[Data]:
        """What the organizer names, or else the datasets of the phases that are here, the last phase's first."""
        request = self.request
        if request.dataset or request.data is not None:
            return [open_data(self.task, request.dataset, request.data)]
        if request.phase:
            return [open_data(self.task, self.rules.dataset_of(self.rules.phases[request.phase]) or None)]
        names = [*map(self.rules.dataset_of, reversed(self.rules.phases.values())), self.rules.dataset]
        here = [self._known[name] for name in dict.fromkeys(names) if name in self._known and self._known[name].parts]
        return here or [open_data(self.task)]

    def portable_request(self) -> ScoreAllRequest:
        """For another process to open the same event."""
        task = self.task.name if self.task.offers.is_installed else self.task.declaration.path
        return replace(self.request, task=task, options=vars(self.task.options), observer=None)


def _same(now: SubsetResult | None, then: SubsetResult) -> bool:
    return now is not None and (now.inputs_digest, now.gold_digest) == (then.inputs_digest, then.gold_digest)
