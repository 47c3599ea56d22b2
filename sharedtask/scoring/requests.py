"""What a user asks of `validate` and `score`: their keywords, each declared once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

from sharedtask.base.files import Paths
from sharedtask.base.keywords import Keyword
from sharedtask.data import keywords as k
from sharedtask.results.observer import Observer

Pred = Annotated[Paths, Keyword("A file, folder or archive; repeat to join several.", "PATH")]
Track = Annotated[str | None, Keyword("By default as declared; undeclared, the most permissive.", "NAME")]
Resources = Annotated[str | Sequence[str], Keyword("An outside resource; repeatable.", "TEXT", "--resource")]
Licence = Annotated[str, Keyword("The system's licence, such as MIT.", "NAME", "--licence --license")]
Source = Annotated[str, Keyword("The address of the system's source code.", "URL")]


@dataclass(frozen=True, kw_only=True)
class DataRequest:
    """The data that predictions are checked against: a dataset, a data folder, or gold and input files."""

    gold: Annotated[str | Path | None, Keyword("A gold file or data folder, in place of a dataset.", "PATH")] = None
    inputs: k.Inputs = ()
    dataset: k.Dataset = None
    data: k.Data = None
    subsets: k.Subsets = None
    split: Annotated[str | None, Keyword("dev or test; by default as the files are named.", "NAME")] = None
    no_dev: k.NoDev = "cv"
    options: k.Options = None
    encoding: k.Encoding = "utf-8"

    @property
    def names_data(self) -> bool:
        return bool(self.dataset or self.data or self.gold or self.inputs)


@dataclass(frozen=True)
class ValidateRequest(DataRequest):
    task: k.Task
    pred: Pred


@dataclass(frozen=True)
class ScoreRequest(DataRequest):
    task: k.Task
    pred: Pred
    _: KW_ONLY
    system: Annotated[str | None, Keyword("Log the scores under this name.", "NAME")] = None
    track: Track = None
    resources: Resources = ()
    licence: Licence = ""
    source: Source = ""
    out: Annotated[str | Path | None, Keyword("Save a run folder here.", "DIR")] = None
    log: k.Log = True
    observer: Observer | None = None
