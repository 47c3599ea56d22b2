"""The keywords with which commands choose a task and its data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from sharedtask.base import files
from sharedtask.base.keywords import Keyword
from sharedtask.contract import task

_TASK = Keyword("A task's name, or the path of a task.toml.", "NAME")
Task = Annotated[str | Path | task.Task, _TASK]
AnyTask = Annotated[str | Path | task.Task | None, _TASK]
Options = Annotated[Mapping[str, Any] | None, Keyword("A task's option; see `list options`.", "K=V", "--option")]
Dataset = Annotated[str | None, Keyword("A dataset; by default the task's main one.", "NAME")]
Data = Annotated[str | Path | None, Keyword("A data folder in the plain layout.", "DIR")]
Subsets = Annotated[str | Sequence[str] | None, Keyword("Only these subsets or groups.", "A,B", "--subset")]
NoDev = Annotated[str, Keyword("For a subset without a dev set: cv, holdout or skip.", "HOW")]
Inputs = Annotated[files.Paths, Keyword("The input text; repeat for source and target files.", "FILE", "--input")]
Encoding = Annotated[str, Keyword("Of your files, if they have no byte-order mark.", "NAME")]
Track = Annotated[str | None, Keyword("By default the strictest that the system's resources allow.", "NAME")]
Seed = Annotated[int, Keyword("The random seed.", "N", least=0)]
Log = Annotated[bool, Keyword("Leave MLflow out of it.", flags="--no-log")]
Replace = Annotated[bool, Keyword("Replace installed text or gold that differs.")]
