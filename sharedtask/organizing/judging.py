"""Reading and scoring the result sets in a team's deliveries. Whether a phase takes them is for `admitting`."""

from __future__ import annotations

import logging
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from sharedtask.base.errors import InputError, SharedTaskError
from sharedtask.base.files import home
from sharedtask.base.names import slug
from sharedtask.data.archives import Allowance, gather, without_archive_suffix
from sharedtask.data.copies import data_among
from sharedtask.data.store import Data
from sharedtask.organizing.event import Event, Target
from sharedtask.organizing.ledger import Delivery, Ledger, Submission, Team, digest_of_file
from sharedtask.organizing.withdrawing import store_change
from sharedtask.results.receipt import Receipt
from sharedtask.results.record import OUTSIDE, Run, SystemInfo
from sharedtask.results.run_folder import RECORD, RunFolder
from sharedtask.results.scores import summarize
from sharedtask.scoring.checking import Validation, check_against_dataset
from sharedtask.scoring.declared import declared_system, declared_track
from sharedtask.scoring.prediction_files import data_notes
from sharedtask.scoring.requests import DataRequest
from sharedtask.scoring.result_sets import ResultSet, could_be_predictions, result_sets
from sharedtask.scoring.runs import NOT_EXPLAINED, Scored, score_checked, store_run
from sharedtask.text.columns import digest_of
from sharedtask.text.text_file import TextFile
from sharedtask.tracking.reading import logged_runs

log = logging.getLogger("sharedtask")

_UNEXPECTED = "it could not be read or scored.\nCheck it with `sharedtask validate`, or ask the organizers."


def stored_run(submission: Submission) -> Run | None:
    folder = home() / submission.run
    return RunFolder(folder).record() if submission.run and (folder / RECORD).is_file() else None


@dataclass
class Judge:
    """Works on one team's record, whose lock the caller holds."""

    event: Event
    ledger: Ledger
    team: Team
    present: Collection[int]
    made: set[str] = field(default_factory=set, init=False)
    """The ids of the runs that it has stored."""

    def read_what_is_due(self) -> None:
        for number, delivery in enumerate(self.team.deliveries):
            if self._is_due(number, delivery):
                with tempfile.TemporaryDirectory() as scratch:
                    self._read(number, delivery, Path(scratch))
                delivery.read_under = self.event.setting
                self.ledger.save(self.team)

    def _is_due(self, number: int, delivery: Delivery) -> bool:
        if self.ledger.is_trial:
            return number in self.present  # it has no other delivery's files
        if not delivery.read_under:
            return True
        own = [each for each in self.team.submissions if each.delivery == number]
        if self.event.request.again and (number in self.present or any(map(self._is_present, own))):
            return True
        if any(each.run and not (home() / each.run / RECORD).is_file() for each in own):
            return True
        return delivery.read_under != self.event.setting and any(map(self._is_outdated, own))

    def _is_present(self, submission: Submission) -> bool:
        """Whether the inbox holds it now, and not only the same files as a later submission."""
        is_latest = [each for each in self.team.submissions if each.key == submission.key][-1] is submission
        return is_latest and any(submission.key in self.team.deliveries[number].sets for number in self.present)

    def _is_outdated(self, submission: Submission) -> bool:
        """A score stands until the gold changes. A file that was refused is tried again while it is in the inbox."""
        if not (run := stored_run(submission)):
            return bool(submission.run) or self._is_present(submission)
        if self.event.request.again and self._is_present(submission):
            return True
        return (self.event.has_data_of(run) or self._is_present(submission)) and not self.event.is_current(run)

    def _read(self, number: int, delivery: Delivery, scratch: Path) -> None:
        self.event.with_gold()  # a fault in the gold is the organizer's to hear, and no team's
        files, faults = self._unpacked(delivery, scratch)
        sets: list[ResultSet] = []
        delivery.notes = []
        is_unexpected = False
        if could_be_predictions(files) or not faults:
            try:
                aside = [file for data in self.event.all_data for file in data_among(self.event.task, files, data)]
                files = [file for file in files if file not in aside]
                target = self.event.target_of(files, datetime.fromisoformat(delivery.received))
                sets, notes = result_sets(files, target.blind)
                delivery.notes = [*data_notes(self.event.task, list(dict.fromkeys(aside))), *notes]
            except Exception as error:  # of any kind: a plugin's reader may trip over a file that nobody foresaw
                faults.append((delivery.entry, _digest_of_all(files), _message(error)))
                is_unexpected = True
        found: list[tuple[Submission, ResultSet | None]] = []
        for name, digest, fault in faults:
            name = "" if len(faults) + len(sets) == 1 else name
            broken = Submission(delivery=number, name=name, digest=digest, key=digest, fault=fault)
            broken.fault_for_team = _UNEXPECTED if is_unexpected else fault
            found.append((broken, None))
        for each in sets:
            digest = _digest_of_all(each.files)
            key = digest_of(digest, _digest_of_all(each.descriptions))
            found.append((Submission(delivery=number, name=each.name, digest=digest, key=key), each))

        own = {each.key: each for each in self.team.submissions if each.delivery == number}
        outdated = {key for key, each in own.items() if self.ledger.is_trial or self._is_outdated(each)}
        known = self._known_before(number)
        delivery.sets = {submission.key: submission.digest for submission, _ in found}
        for submission, result_set in found:
            if submission.key not in own and submission.key not in known:
                submission.amends = submission.digest in known.values()
                submission.given_phase = self.event.given_phase
                self.team.submissions.append(submission)
            elif submission.key in outdated:
                submission = own[submission.key]
            else:
                continue
            if result_set:
                self._score(submission, result_set, target, delivery.notes)
        gone = [each for key, each in own.items() if key not in delivery.sets and not each.run]
        self.team.submissions = [each for each in self.team.submissions if each not in gone]

    def _known_before(self, number: int) -> dict[str, str]:
        """The sets of the entry's last usable state. One that comes back after another has replaced it is new again."""
        deliveries = self.team.deliveries
        now = deliveries[number]
        scored = {each.key for each in self.team.submissions if each.run}
        known: dict[str, str] = {}
        same_entry = [each for each in deliveries[:number] if (each.inbox, each.entry) == (now.inbox, now.entry)]
        for earlier in reversed(same_entry or deliveries[:number]):
            known |= earlier.sets
            if same_entry and scored.intersection(earlier.sets):
                break
        return known

    def _unpacked(self, delivery: Delivery, scratch: Path) -> tuple[list[TextFile], list[tuple[str, str, str]]]:
        """Its files, and the name, digest and fault of each archive that cannot be unpacked."""
        if delivery.fault:
            return [], [("", digest_of(delivery.fault), delivery.fault)]
        files = []
        faults = []
        allowance = Allowance()
        for name, digest in delivery.files.items():
            path = scratch / "entry" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.ledger.kept(digest), path)
            try:
                files += gather(TextFile(path, self.event.request.encoding, name), scratch / "unpacked", allowance)
            except InputError as error:
                faults.append((without_archive_suffix(path.name), digest_of(name, digest), str(error)))
        return files, faults

    def _score(self, submission: Submission, result_set: ResultSet, target: Target, notes: Sequence[str]) -> None:
        started = time.perf_counter()
        try:
            checked = self._check(submission, result_set, target.data, target.split, notes)
            scored = score_checked(self.event.task, *checked)
        except Exception as error:  # of any kind, as above
            if stored_run(submission) and not self.ledger.is_trial:
                name = self.team.full_name(submission)
                log.warning("%s keeps its earlier score, since it cannot be scored again: %s", name, _message(error))
            else:
                submission.run = ""
                submission.fault = _message(error)
                submission.fault_for_team = self._fault_without_gold(submission, result_set, target, notes, error)
            return
        scored.run.seconds = time.perf_counter() - started
        self._store(submission, scored)
        submission.fault = submission.fault_for_team = ""

    def _check(
        self, submission: Submission, result_set: ResultSet, data: Data, split: str, notes: Sequence[str]
    ) -> tuple[Validation, SystemInfo, str]:
        task = self.event.task
        files = result_set.prediction_files()
        files.notes += notes
        submission.primary = any(description.primary for description in files.descriptions)
        named_track = files.described_track or result_set.track or files.run_track or self.event.request.track
        system = declared_system(files, self.team.full_name(submission))
        validation = check_against_dataset(task, files, data, DataRequest(split=split))
        return validation, system, declared_track(task.rules, files, system, named_track, validation)

    def _fault_without_gold(
        self, submission: Submission, result_set: ResultSet, target: Target, notes: Sequence[str], error: Exception
    ) -> str:
        """A reader may use the gold to explain a fault, so the team hears only what the inputs alone can tell."""
        try:
            self._check(submission, result_set, target.blind.data, target.split, notes)
        except SharedTaskError as public:
            return str(public)
        except Exception:
            return _UNEXPECTED
        return NOT_EXPLAINED if isinstance(error, InputError) else _UNEXPECTED

    def _store(self, submission: Submission, scored: Scored) -> None:
        """Its id and folder follow from the submission and the gold, so doing this twice makes no second run."""
        task, team, run = self.event.task, self.team, scored.run
        seen = team.deliveries[submission.delivery].seen
        previous = None if self.ledger.is_trial else stored_run(submission)
        if not self.ledger.is_trial:
            run.id = digest_of(team.spelling, seen, submission.key, run.signature)[:32]
        run.receipt = Receipt(team=team.name, name=submission.name, received=seen, digest=submission.digest)
        place = f"runs/{task.name}/{datetime.fromisoformat(seen):%Y%m%d-%H%M%S}-{slug(run.system.name)}-{run.id[:6]}"
        if previous and previous.signature == run.signature:
            run.id = previous.id
            place = submission.run
        elif previous is None and submission.run and not self.ledger.is_trial:  # somebody has deleted its folder
            previous = next((each.run for each in logged_runs(task.name) if each.run.id == run.id), None)
        if previous:
            _carry_over(previous, run)
            summarize(task, run, scored.counts)
        if (home() / place / RECORD).is_file():
            run.run_id = RunFolder(home() / place).record().run_id
        shutil.rmtree(home() / place, ignore_errors=True)
        store_run(task, scored, log=bool(run.run_id), out=home() / place)
        if previous and previous.id != run.id:
            _retire(previous, run)
        submission.run = place
        self.made.add(run.id)


def _carry_over(previous: Run, run: Run) -> None:
    """What the organizer has said of a submission stays true when it is scored again."""
    run.withdrawn = previous.withdrawn
    run.receipt = deepcopy(previous.receipt)
    attached = [name for name, info in run.score_info.items() if info.metric == OUTSIDE]
    for subset, scores in run.subsets.items():
        scores |= {name: previous.subsets.get(subset, {}).get(name) for name in attached}


def _retire(previous: Run, run: Run) -> None:
    """A run on gold that has since been corrected leaves the boards. One on other data or options is no rival."""
    is_corrected = (previous.dataset, previous.split, previous.options) == (run.dataset, run.split, run.options)
    if is_corrected and previous.receipt and not previous.withdrawn:
        previous.withdrawn = previous.receipt.barred = True
        store_change(previous)


def _digest_of_all(files: Iterable[TextFile]) -> str:
    return digest_of(repr(sorted((str(file), digest_of_file(file.path)) for file in files)))


def _message(error: Exception) -> str:
    return str(error) if isinstance(error, SharedTaskError) else f"{type(error).__name__}: {error}"
