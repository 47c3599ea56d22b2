"""`score-all`: scoring every team's submissions. A bad one gets its own message and stops no other."""

from __future__ import annotations

import re
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Annotated

from sharedtask.base.errors import InputError, SharedTaskError, unknown
from sharedtask.base.keywords import Keyword, command_taking
from sharedtask.base.names import is_mark
from sharedtask.contract.task import Task
from sharedtask.data import keywords as k
from sharedtask.data.archives import Allowance, gather, is_archive, is_litter, unpack
from sharedtask.data.copies import data_among
from sharedtask.data.protocol import EvaluationProtocol
from sharedtask.data.splits import EVALUATED, choose_split
from sharedtask.data.store import Data, open_data
from sharedtask.discovery.registry import get_task
from sharedtask.organizing.entrants import Entrant, entrants, marked, teams_in
from sharedtask.results.observer import Observer
from sharedtask.results.record import Run
from sharedtask.scoring.checking import check_against_dataset
from sharedtask.scoring.declared import declared_system, declared_track
from sharedtask.scoring.prediction_files import data_notes, is_job_file, unused_notes
from sharedtask.scoring.requests import DataRequest
from sharedtask.scoring.runs import score_checked, store_run
from sharedtask.text.text_file import TextFile
from sharedtask.tracking.syncing import log_or_defer

LONGEST_NAME = 74
"""Leaves room for the number that tells two submissions of one name apart."""


@dataclass(frozen=True)
class Verdict:
    """One submission: its run, or why it was refused."""

    name: str
    run: Run | None = None
    error: str = ""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ScoreAllRequest:
    task: k.Task
    submissions: Annotated[
        str | Path, Keyword("Holds a file, folder or archive for each team.", "DIR", positional=True)
    ]
    _: KW_ONLY
    dataset: k.Dataset = None
    data: k.Data = None
    split: Annotated[str | None, Keyword("dev or test; by default as the files tell.", "NAME")] = None
    track: Annotated[str | None, Keyword("For submissions that declare none.", "NAME")] = None
    options: k.Options = None
    encoding: k.Encoding = "utf-8"
    log: k.Log = True
    observer: Observer | None = None


@command_taking(ScoreAllRequest)
def score_all(request: ScoreAllRequest) -> list[Verdict]:
    """Score and log a folder, or an archive, with one file, folder or archive for each team.

    `track` is that of the submissions that declare none. Without `split`, test goes before dev where it has gold.
    """
    task = get_task(request.task, request.options)
    observer = request.observer or Observer()
    if request.track and request.track not in task.rules.tracks:
        raise unknown("track", request.track, task.rules.tracks)
    data = open_data(task, request.dataset, request.data)
    protocols = _protocols(data, request.split)
    verdicts: list[Verdict] = []
    with _folder(Path(request.submissions), data) as folder:
        teams = teams_in(folder, task, data.subsets)
        _check_teams(teams, data, request.submissions)
        observer.started("Scoring", len(teams))
        for team, paths in teams.items():
            with tempfile.TemporaryDirectory() as scratch, _refusing(team, verdicts):
                files = _files(paths, Path(scratch), request.encoding)
                found, notes = _submissions_among(task, files, data, protocols)
                for entrant in found:
                    name = _free_name(f"{team}/{entrant.label}", verdicts)
                    with _refusing(name, verdicts):
                        run = _score_submission(task, data, name, entrant, notes, request)
                        verdicts.append(Verdict(name, run, notes=run.notes))
            observer.finished(team)
    return verdicts


def _check_teams(teams: Mapping[str, Sequence[Path]], data: Data, submissions: str | Path) -> None:
    if not teams:
        raise InputError(f"{submissions} holds no submissions.\nGive it one file, folder or archive for each team.")
    folders = {team for team, paths in teams.items() if paths[0].is_dir()}
    named_like_subsets = folders.intersection(data.subsets)
    if len(named_like_subsets) > len(folders) / 2:
        raise InputError(f"{submissions} is one submission, with a folder per subset.\nUse `sharedtask score`.")


def _submissions_among(
    task: Task, files: Sequence[TextFile], data: Data, protocols: Sequence[EvaluationProtocol]
) -> tuple[list[Entrant], list[str]]:
    """The submissions that one team's files make, with notes on the files that belong to none."""
    aside = data_among(task, files, data)
    candidates = [file for file in files if file not in aside and not is_job_file(file)]
    found = entrants(candidates, _choose(protocols, candidates))
    return found, [*data_notes(task, aside), *_left_out(candidates, found)]


def _score_submission(
    task: Task, data: Data, name: str, entrant: Entrant, notes: Sequence[str], request: ScoreAllRequest
) -> Run:
    started = time.perf_counter()
    files = entrant.prediction_files()
    files.notes += notes
    # A file that joins several subsets tells its split by its content.
    split = request.split if files.joined(task) else entrant.split
    named_track = files.described_track or entrant.track or files.run_track or request.track
    system = declared_system(files, name)
    validation = check_against_dataset(task, files, data, DataRequest(split=split))
    track = declared_track(task.rules, files, system, named_track, validation)
    scored = score_checked(task, validation, system, track)
    scored.run.seconds = time.perf_counter() - started
    store_run(task, scored, log=request.log)
    if request.log:
        log_or_defer(scored.run)
    return scored.run


def _protocols(data: Data, split: str | None) -> list[EvaluationProtocol]:
    """One for each split that can be scored."""
    candidates = [EvaluationProtocol(data, name) for name in ([split] if split else EVALUATED)]
    protocols = [protocol for protocol in candidates if _has_gold(protocol)]
    if not protocols:
        where = f"{split} set" if split else "dev or test set"
        raise InputError(f"{data.name} has no {where} with gold.\nImport the gold, or name its folder with --data.")
    return protocols


def _has_gold(protocol: EvaluationProtocol) -> bool:
    on_disk = {split for splits in protocol.data.parts.values() for split in splits}
    can_cross_validate = protocol.split == "dev" and "train" in on_disk
    if protocol.split not in on_disk and not can_cross_validate:
        return False
    evaluations, _ = protocol.evaluations(list(protocol.data.parts))
    return any(evaluation.examples.gold is not None for evaluation in evaluations)


def _choose(protocols: Sequence[EvaluationProtocol], files: Sequence[TextFile]) -> EvaluationProtocol:
    """The protocol of the split that a team's files are for."""
    if len(protocols) == 1:
        return protocols[0]
    by_split = {protocol.split: protocol for protocol in protocols}
    named = [split for split, protocol in by_split.items() if marked(files, protocol)]

    def fits(split: str) -> bool:
        return any(entrant.fits for entrant in entrants(files, by_split[split]))

    return by_split[choose_split(named, list(by_split), fits)]


def _left_out(files: Sequence[TextFile], found: Sequence[Entrant]) -> list[str]:
    """Name the files that belong to none of a team's submissions."""
    strays = found[0].strays
    known = {*strays, *(file for entrant in found for file in entrant.files)}
    unused = unused_notes((file for file in files if file not in known), found[0].split)
    return [*(f"Left out {file}: it fits no subset." for file in strays), *unused]


@contextmanager
def _folder(path: Path, data: Data) -> Iterator[Path]:
    """An archive of all submissions is unpacked one level only, so that a damaged one inside is that team's fault."""
    if path.is_dir():
        yield path
        return
    if not is_archive(path):
        raise InputError(f"{path} is not a folder or an archive.\nFor one submission, use `sharedtask score`.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        unpack(TextFile(path), folder, Allowance())
        # Step into folders that only wrap the teams' entries.
        while len(entries := list(folder.iterdir())) == 1 and entries[0].is_dir():
            if any(inner.name in data.subsets for inner in entries[0].iterdir()):
                break
            folder = entries[0]
        yield folder


def _files(paths: Sequence[Path], scratch: Path, encoding: str) -> list[TextFile]:
    for path in paths:
        # Unzipping by hand keeps links, and one could lead to the gold or to another team's files.
        entries = [path] if path.is_symlink() else path.rglob("*")
        for link in filter(Path.is_symlink, entries):
            name = link.relative_to(path.parent)
            if not is_litter(name):
                raise InputError(f"{name} is a link.\nHand in the files themselves.")
    allowance = Allowance()
    return [file for path in paths for file in gather(TextFile(path, encoding, path.name), scratch, allowance)]


@contextmanager
def _refusing(name: str, verdicts: list[Verdict]) -> Iterator[None]:
    """Turn whatever goes wrong in the block into this submission's verdict."""
    try:
        yield
    except Exception as error:  # of any kind: a plugin's reader may trip over a file that nobody foresaw
        message = str(error) if isinstance(error, SharedTaskError) else f"{type(error).__name__}: {error}"
        verdicts.append(Verdict(name, error=message))


def _free_name(wanted: str, verdicts: Sequence[Verdict]) -> str:
    """What a run can be logged under, however the team spelled its folder."""
    name = re.sub(r"[^\w. /-]|[./]{2,}", lambda match: match[0] if is_mark(match[0][0]) else " ", wanted)
    name = " ".join(name.split())[:LONGEST_NAME].strip("_. /-") or "team"
    taken = {verdict.name for verdict in verdicts}
    free = name
    number = 1
    while free in taken:
        number += 1
        free = f"{name} {number}"
    return free
