"""What a user asks of `run` and `sweep`, and the keywords that `train` and `predict` share with them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any

from sharedtask.base.keywords import Keyword
from sharedtask.data import keywords as k
from sharedtask.results.observer import Observer

SYSTEM = Keyword("A system's name, or file.py:Class.", "NAME")
OWN_TRAINING = "Your own training file; repeat for source and target files."
AnySystem = Annotated[str | type | None, SYSTEM]
Model = Annotated[str | Path | None, Keyword("A saved model, in place of training.", "DIR")]


@dataclass(frozen=True, kw_only=True)
class SystemRequest:
    """What every command that uses a system takes."""

    dataset: k.Dataset = None
    data: k.Data = None
    params: Annotated[
        Mapping[str, Any] | None, Keyword("A system's parameter; SUBSET:K=V for one subset.", "K=V", "--param")
    ] = None
    options: k.Options = None
    encoding: k.Encoding = "utf-8"
    observer: Observer | None = None


@dataclass(frozen=True, kw_only=True)
class JobsRequest(SystemRequest):
    """For the commands that fit in worker processes."""

    subsets: k.Subsets = None
    train_on: Annotated[str, Keyword("train or train+dev.", "SPLITS")] = "train"
    train_size: Annotated[int | None, Keyword("Train on a seeded sample of this many sentences.", "N", least=1)] = None
    train_subsets: Annotated[
        str | Sequence[str] | None, Keyword("Train on these subsets, whichever is evaluated.", "A,B", "--train-subset")
    ] = None
    resume: Annotated[bool, Keyword("Redo only what an interrupted or failed run lacks.")] = False
    jobs: Annotated[
        int | None, Keyword("Subsets and folds to run at once; by default one per core, up to 8.", "N", least=1)
    ] = None
    timeout: Annotated[float | None, Keyword("Stop a subset or fold after this long.", "SECONDS")] = None
    cluster: Annotated[str | None, Keyword("Run the jobs on this Dask scheduler.", "ADDRESS")] = None
    in_process: Annotated[bool, Keyword("Use no worker, so that a debugger works. The run has no rank.")] = False


@dataclass(frozen=True, kw_only=True)
class EvaluationRequest(JobsRequest):
    """For the commands that make runs."""

    split: Annotated[str, Keyword("dev or test.", "NAME")] = "dev"
    no_dev: k.NoDev = "cv"
    limit: Annotated[
        int | None, Keyword("Evaluate the first N sentences of each subset. The run has no rank.", "N", least=1)
    ] = None
    replace_bad: Annotated[bool, Keyword("Replace a bad prediction by the task's neutral one, and go on.")] = False
    track: k.Track = None
    model: Model = None
    out: Annotated[str | Path | None, Keyword("The run folder; by default in the home.", "DIR")] = None
    log: k.Log = True


@dataclass(frozen=True)
class RunRequest(EvaluationRequest):
    task: k.Task
    system: AnySystem = None
    _: KW_ONLY
    seed: k.Seed = 0
    save_model: Annotated[str | Path | None, Keyword("Keep the fitted model.", "DIR")] = None


@dataclass(frozen=True)
class SweepRequest(EvaluationRequest):
    task: k.Task
    systems: Sequence[str | type | None]
    _: KW_ONLY
    seeds: Sequence[int] = (0,)
    train_sizes: Sequence[int | None] = ()
    """For a learning curve; `None` is all of the training data."""
    grid: Mapping[str, Sequence[Any]] | None = None
