"""`score-all`: scoring every team's submissions. A bad one gets its own message and stops no other."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sharedtask.base.errors import InputError, SharedTaskError, unknown
from sharedtask.base.names import is_mark
from sharedtask.contract.task import Task
from sharedtask.data.archives import Allowance, gather, is_archive, is_litter, unpack
from sharedtask.data.copies import data_among
from sharedtask.data.protocol import EvaluationProtocol
from sharedtask.data.splits import EVALUATED, choose_split
from sharedtask.data.store import Data, open_data
from sharedtask.discovery.registry import get_task
from sharedtask.organizing.entrants import Entrant, entrants, marked, teams_in
from sharedtask.results.observer import Observer
from sharedtask.results.record import Run
from sharedtask.results.run_folder import JOBS
from sharedtask.scoring.handed_in import data_notes, unused_notes
from sharedtask.scoring.scoring import score
from sharedtask.text.text_file import TextFile


@dataclass(frozen=True)
class Verdict:
    """One submission: its run, or why it was refused."""

    name: str
    run: Run | None = None
    error: str = ""
    notes: list[str] = field(default_factory=list)


def score_all(
    task: str | Path | Task,
    submissions: str | Path,
    *,
    dataset: str | None = None,
    data: str | Path | None = None,
    split: str | None = None,
    track: str | None = None,
    options: Mapping[str, Any] | None = None,
    encoding: str = "utf-8",
    log: bool = True,
    observer: Observer | None = None,
) -> list[Verdict]:
    """Score and log a folder, or an archive, with one file, folder or archive for each team.

    `track` is that of the submissions that declare none. Without `split`, test goes before dev where it has gold.
    """
    chosen, observer = get_task(task, options), observer or Observer()
    if track and track not in chosen.rules.tracks:
        raise unknown("track", track, chosen.rules.tracks)
    opened = open_data(chosen, dataset, data)
    protocols = _protocols(opened, split)
    settings = {"dataset": dataset, "data": data, "split": split, "log": log}
    verdicts: list[Verdict] = []
    with _folder(Path(submissions), opened) as folder:
        if not (teams := teams_in(folder, chosen, opened.subsets)):
            raise InputError(f"{submissions} holds no submissions.\nGive it one file, folder or archive for each team.")
        folders = [team for team, paths in teams.items() if paths[0].is_dir()]
        if len(set(folders) & set(opened.subsets)) * 2 > len(folders):
            raise InputError(f"{submissions} is one submission, with a folder per subset.\nUse `sharedtask score`.")
        observer.started("Scoring", len(teams))
        for team, paths in teams.items():
            with tempfile.TemporaryDirectory() as scratch, _refusing(team, verdicts):
                files = _files(paths, Path(scratch), encoding)
                aside = data_among(chosen, files, opened)
                files = [file for file in files if file not in aside and JOBS not in file.path.parts]
                found = entrants(files, _choose(protocols, files))
                notes = [*data_notes(chosen, aside), *_left_out(files, found)]
                for entrant in found:
                    name = _free_name(f"{team}/{entrant.label}", verdicts)
                    with _refusing(name, verdicts):
                        verdicts.append(_judge(chosen, name, entrant, track, notes, settings))
            observer.finished(team)
    return verdicts


def _protocols(data: Data, split: str | None) -> list[EvaluationProtocol]:
    """One for each split that can be scored."""
    protocols = []
    for protocol in (EvaluationProtocol(data, name) for name in ([split] if split else EVALUATED)):
        if any(
            protocol.split in splits or (protocol.split == "dev" and "train" in splits)
            for splits in data.parts.values()
        ):
            with_gold = (e for e in protocol.evaluations(list(data.parts))[0] if e.examples.gold is not None)
            if any(with_gold):
                protocols.append(protocol)
    if not protocols:
        where = f"{split} set" if split else "dev or test set"
        raise InputError(f"{data.name} has no {where} with gold.\nImport the gold, or name its folder with --data.")
    return protocols


def _choose(protocols: Sequence[EvaluationProtocol], files: Sequence[TextFile]) -> EvaluationProtocol:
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
        unpack(TextFile(path), folder := Path(scratch), Allowance())
        while len(entries := list(folder.iterdir())) == 1 and entries[0].is_dir():
            if any(inner.name in data.subsets for inner in entries[0].iterdir()):
                break
            folder = entries[0]
        yield folder


def _files(paths: Sequence[Path], scratch: Path, encoding: str) -> list[TextFile]:
    for path in paths:
        # Unzipping by hand keeps links, and one could lead to the gold or to another team's files.
        for link in filter(Path.is_symlink, [path, *([] if path.is_symlink() else path.rglob("*"))]):
            if not is_litter(name := link.relative_to(path.parent)):
                raise InputError(f"{name} is a link.\nHand in the files themselves.")
    allowance = Allowance()
    return [file for path in paths for file in gather(TextFile(path, encoding, path.name), scratch, allowance)]


def _judge(
    task: Task, name: str, entrant: Entrant, track: str | None, notes: Sequence[str], settings: dict[str, Any]
) -> Verdict:
    handed = entrant.handed_in()
    handed.notes += notes
    if not handed.joined(task):  # which tells its split by its content
        settings = settings | {"split": entrant.split}
    run = score(task, handed, system=name, track=handed.track or entrant.track or handed.run_track or track, **settings)
    return Verdict(name, run, notes=run.notes)


@contextmanager
def _refusing(name: str, verdicts: list[Verdict]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # of any kind: a plugin's reader may trip over a file that nobody foresaw
        message = str(error) if isinstance(error, SharedTaskError) else f"{type(error).__name__}: {error}"
        verdicts.append(Verdict(name, error=message))


def _free_name(wanted: str, verdicts: Sequence[Verdict]) -> str:
    """What a run can be logged under, however the team spelled its folder."""
    name = re.sub(r"[^\w. /-]|[./]{2,}", lambda match: match[0] if is_mark(match[0][0]) else " ", wanted)
    name = " ".join(name.split())[:74].strip("_. /-") or "team"
    taken = {verdict.name for verdict in verdicts}
    return next(each for each in [name, *(f"{name} {n}" for n in range(2, len(taken) + 2))] if each not in taken)
