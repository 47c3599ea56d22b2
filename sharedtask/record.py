"""`run.json`: everything about a run but its predictions and counts. It never holds gold or a secret."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from sharedtask.columns import digest_of

RUN_FORMAT = 1
Scores = dict[str, float | None]
"""In percent; `None` is undefined."""

# SPDX prefixes of licences that the Open Source Initiative has approved, and the public-domain dedications.
OPEN_LICENCES = (
    *("0bsd", "agpl", "apache", "artistic", "bsd", "bsl-1.0", "cc0", "cddl", "cecill", "ecl", "epl", "eupl", "gpl"),
    *("gnu", "isc", "lgpl", "mit", "mpl", "ncsa", "osl", "psf", "python-2", "unlicense", "zlib"),
)


class SystemInfo(Struct, kw_only=True):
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
        licence = self.licence.strip().lower()
        is_open = any(re.match(rf"{re.escape(name)}(?:v\d|\d|\b)", licence) for name in OPEN_LICENCES)
        return is_open and bool(self.source.strip()) and not re.search(r"non-?commercial|commons.clause", licence)


class ScoreInfo(Struct, kw_only=True):
    metric: str
    label: str
    lower_is_better: bool = False


class SubsetResult(Struct, kw_only=True):
    protocol: str
    """`dev`, `test`, `train`, `holdout` or, for cross-validation, as in `10-fold`."""
    sentences: int
    inputs_digest: str
    gold_digest: str | None = None
    train_digest: str | None = None
    """Of the dataset's training split."""
    scores: Scores = {}
    seconds: float | None = None


class Run(Struct, kw_only=True):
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
    sweep: str | None = None
    results: dict[str, SubsetResult] = {}
    """The subsets that have predictions."""
    skipped: dict[str, str] = {}
    failed: dict[str, str] = {}
    ranked_by: str
    ranked_per_subset: bool = False
    score_info: dict[str, ScoreInfo] = {}
    overall: Scores = {}
    groups: dict[str, Scores] = {}
    curves: dict[str, list[tuple[int, float | None]]] = {}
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
        fields |= {
            name: str(value).lower() if isinstance(value, bool) else value for name, value in self.options.items()
        }
        return "|".join(f"{name}:{value}" for name, value in (fields | {"data": digest_of(data)[:12]}).items())

    def as_json(self) -> dict[str, Any]:
        """What `--format json` prints: the record, with its headline fields first."""
        record: dict[str, Any] = msgspec.to_builtins(self)
        declared: dict[str, Any] = record.pop("system")
        headline = {"task": self.task, "system": declared.pop("name"), "dataset": self.dataset, "split": self.split}
        headline |= {"signature": self.signature, "run_id": self.run_id, "run_dir": self.run_dir}
        return (
            headline | {"complete": self.complete, "subsets": self.subsets, "overall": self.overall} | declared | record
        )
