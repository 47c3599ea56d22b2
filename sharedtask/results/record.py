"""`run.json`: everything about a run but its predictions and counts. It holds no declared secret."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from sharedtask.results import licences
from sharedtask.results.provenance import Provenance
from sharedtask.results.receipt import Receipt
from sharedtask.text.columns import digest_of

RUN_FORMAT = 1
Scores = dict[str, float | None]
"""`None` is undefined."""
OUTSIDE = "(outside)"
"""In place of a metric's name, for a score that was attached."""

_COMMAND_LINE = re.compile(r"(command|cmd)(_line)?$")
"""The names of parameters that hold a command line."""
_PROGRAM_AND_DIGEST = re.compile(r"[\w.+-]+ \(digest [0-9a-f]{12}\)")


class SystemInfo(Struct, kw_only=True):
    """A system as it was configured, and what it declares."""

    name: str
    params: dict[str, Any] = {}
    changed_params: list[str] = []
    """Those that are not at their defaults."""
    resources: list[str] = []
    licence: str = ""
    source: str = ""
    code_digest: str = ""

    @property
    def is_open_source(self) -> bool:
        return bool(self.source.strip()) and licences.is_open(self.licence)

    def shareable(self) -> SystemInfo:
        """Without its command lines. Any argument can be a password, so only the program and a digest remain."""
        params = dict(self.params)
        for name, value in params.items():
            if value and _COMMAND_LINE.search(name.lower()):
                params[name] = _program_and_digest(value)
        return msgspec.structs.replace(self, params=params)


class ScoreInfo(Struct, kw_only=True):
    metric: str
    label: str
    lower_is_better: bool = False
    decimals: int = 2


class SubsetResult(Struct, kw_only=True):
    """What was evaluated in one subset, and its scores."""

    protocol: str
    """`dev`, `test`, `train`, `holdout` or, for cross-validation, as in `10-fold`."""
    sentences: int
    inputs_digest: str
    gold_digest: str | None = None
    train_digest: str | None = None
    """Of the dataset's training split."""
    overlap: int = 0
    """The evaluated sentences whose gold the system was trained on, beyond those that the dataset itself repeats."""
    replaced: int = 0
    """The bad predictions that were replaced by the task's neutral one."""
    scores: Scores = {}
    seconds: float | None = None


class Run(Struct, kw_only=True):
    """The record of one system's run on one split: what was run, on which data, and its scores."""

    format: int = RUN_FORMAT
    id: str
    """Its own id, by which it is logged only once."""
    created: str
    task: str
    task_version: str
    task_file: str
    options: dict[str, Any] = {}
    """The task's options that change scores."""
    system: SystemInfo
    track: str
    dataset: str
    data_dir: str | None = None
    sample: bool = False
    dataset_subsets: list[str]
    split: str
    split_is_assumed: bool = False
    """Nothing said which split a loose gold file is, so it is called dev and kept as secret as a test set."""
    train_on: str | None = None
    """`None` for predictions that were made elsewhere."""
    seed: int | None = None
    train_size: int | None = None
    """It was trained on a seeded sample of this many sentences."""
    train_subsets: list[str] = []
    """It was trained on these subsets, whichever was evaluated."""
    limit: int | None = None
    """Only the first sentences of each subset were evaluated."""
    in_process: bool = False
    """Its fits were not kept apart."""
    provenance: Provenance | None = None
    receipt: Receipt | None = None
    """Set for a team's submission."""
    withdrawn: bool = False
    sweep: str | None = None
    results: dict[str, SubsetResult] = {}
    """The subsets that have predictions."""
    skipped: dict[str, str] = {}
    failed: dict[str, str] = {}
    failure_types: dict[str, str] = {}
    """For each failed subset, the type of the exception."""
    ranked_by: str
    ranked_per_subset: bool = False
    score_info: dict[str, ScoreInfo] = {}
    overall: Scores = {}
    groups: dict[str, Scores] = {}
    curves: dict[str, list[tuple[int, float | None]]] = {}
    counters: dict[str, float] = {}
    """What the system counted, such as requests, summed over its fits."""
    notes: list[str] = []
    seconds: float = 0.0
    versions: dict[str, str] = {}
    run_id: str | None = None
    """MLflow's id."""
    run_dir: str | None = None

    @property
    def subsets(self) -> dict[str, Scores]:
        """The scores of each subset that has gold."""
        return {subset: result.scores for subset, result in self.results.items() if result.scores}

    @property
    def gold_is_secret(self) -> bool:
        return self.split == "test" or self.split_is_assumed

    @property
    def is_trial(self) -> bool:
        """Whether it was only made to try a system out, and so has no rank."""
        return self.limit is not None or self.in_process

    @property
    def contaminated(self) -> list[str]:
        """The subsets whose scores are too good, since the system was trained on some of their gold."""
        return [subset for subset, result in self.results.items() if result.overlap]

    @property
    def complete(self) -> bool:
        return set(self.subsets) == set(self.dataset_subsets)

    @property
    def signature(self) -> str:
        return self.signature_of(self.results)

    def signature_of(self, subsets: Iterable[str]) -> str:
        """Two runs' scores on these subsets are comparable exactly if their signatures are equal."""
        results = {subset: self.results[subset] for subset in sorted(subsets)}
        data = json.dumps([[name, r.protocol, r.inputs_digest, r.gold_digest] for name, r in results.items()])
        protocols = "+".join(sorted({result.protocol for result in results.values()}))
        fields = {"task": f"{self.task}@{self.task_version}", "split": self.split, "protocol": protocols}
        for name, value in self.options.items():
            fields[name] = str(value).lower() if isinstance(value, bool) else value
        fields["data"] = digest_of(data)[:12]
        return "|".join(f"{name}:{value}" for name, value in fields.items())

    def shareable(self) -> Run:
        """The record as it may leave this machine. A failure's text can hold anything, so only its type goes."""
        failed = {subset: self.failure_types.get(subset, "Error") for subset in self.failed}
        provenance = self.provenance and self.provenance.shareable()
        return msgspec.structs.replace(self, system=self.system.shareable(), failed=failed, provenance=provenance)

    def as_json(self) -> dict[str, Any]:
        """What `--format json` prints: the record, with its headline fields first."""
        record: dict[str, Any] = msgspec.to_builtins(self)
        declared: dict[str, Any] = record.pop("system")
        headline = {
            "task": self.task,
            "system": declared.pop("name"),
            "dataset": self.dataset,
            "split": self.split,
            "signature": self.signature,
            "run_id": self.run_id,
            "run_dir": self.run_dir,
            "complete": self.complete,
            "subsets": self.subsets,
            "overall": self.overall,
        }
        return headline | declared | record


def _program_and_digest(command: Any) -> str:
    line = " ".join(map(str, command)) if isinstance(command, list) else str(command)
    if _PROGRAM_AND_DIGEST.fullmatch(line):
        return line
    first = "".join(line.split()[:1])
    program = re.split(r"[/\\]", first.strip("'\""))[-1]
    is_plain = "=" not in first and re.fullmatch(r"[\w.+-]+", program)
    return f"{program if is_plain else 'program'} (digest {digest_of(line.encode(errors='replace'))[:12]})"
