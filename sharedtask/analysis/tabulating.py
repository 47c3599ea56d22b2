"""`table`: systems by subsets, for a paper."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated

from sharedtask.analysis import table_captions
from sharedtask.analysis.keywords import Phase, Score
from sharedtask.analysis.results_table import ResultsTable, TableRow
from sharedtask.analysis.run_tests import RunTests
from sharedtask.analysis.score_columns import column_scores, common_score, why_outside
from sharedtask.analysis.seeds import configuration_of, seed_of
from sharedtask.analysis.table_rows import comparable_groups, rows_of, with_latest_code
from sharedtask.base.errors import InputError, SharedTaskError, UsageError, unknown
from sharedtask.base.keywords import Keyword, command_taking
from sharedtask.contract.task import Task
from sharedtask.data import keywords
from sharedtask.discovery.registry import get_task
from sharedtask.results.labels import labels_of, name_of
from sharedtask.results.record import Run
from sharedtask.results.resampling import RESAMPLES, check_resampling
from sharedtask.results.scores import subset_weights
from sharedtask.results.significance import Difference, adjust
from sharedtask.tracking import keywords as stored
from sharedtask.tracking.gold import GoldFinder
from sharedtask.tracking.lookup import LoggedRuns, RunReference, StoredRun, choose_subsets, in_latest_phase


@dataclass(frozen=True)
class TableRequest:
    """The keywords of `table`."""

    task: keywords.Task
    systems: Annotated[
        RunReference | Sequence[RunReference],
        Keyword("Systems' names, or single runs; by default all that are logged.", "[SYSTEM]...", positional=True),
    ] = ()
    _: KW_ONLY
    baseline: Annotated[RunReference | None, Keyword("Test every other row against this one.", "SYSTEM")] = None
    score: Score = None
    subsets: keywords.Subsets = None
    split: stored.Split = None
    dataset: stored.Dataset = None
    track: stored.Track = None
    phase: Phase = None
    resamples: Annotated[int, Keyword("For the tests.", "N")] = RESAMPLES
    seed: keywords.Seed = 0
    data: stored.Data = None


@dataclass
class _Candidates:
    """The runs that a table may show."""

    by_reference: list[list[StoredRun]] = field(default_factory=list)
    """What each name or run that the user gave stands for, in order."""
    named_singly: list[StoredRun] = field(default_factory=list)
    unnamed: list[StoredRun] = field(default_factory=list)

    @property
    def entries(self) -> list[StoredRun]:
        return list(dict.fromkeys([*(entry for own in self.by_reference for entry in own), *self.unnamed]))


@command_taking(TableRequest)
def table(request: TableRequest) -> ResultsTable:
    """A row for each configuration, with its mean and standard deviation over seeds on each subset.

    A system's name stands for all of its logged configurations. Given only runs or their folders, MLflow is not opened.
    """
    check_resampling(request.resamples, request.seed)
    task = get_task(request.task)
    logged = LoggedRuns(task, request.split, request.dataset, track=request.track, phase=request.phase)
    candidates = _candidates(logged, request)
    entries, notes = _comparable(task, candidates)
    result = tabulate(task, entries, request.score, request.subsets, candidates.named_singly)
    result.notes += notes
    _order(result, candidates)
    result.captions += table_captions.failures(_failed(candidates, entries), result)
    if request.baseline is not None:
        result.baseline = _baseline_row(result, request.baseline, candidates.by_reference[0])
        _test(task, result, result.baseline, request)
    return result


def tabulate(
    task: Task,
    entries: Sequence[StoredRun],
    score: str | None = None,
    subsets: str | Sequence[str] | None = None,
    named_singly: Sequence[StoredRun] = (),
) -> ResultsTable:
    """The table of comparable runs, which are newest first."""
    score = score or task.rules.ranking.score
    score_info = {name: info for entry in reversed(entries) for name, info in entry.run.score_info.items()}
    if score not in score_info:
        raise unknown("score", score, score_info)
    names = choose_subsets(task, subsets, sorted({subset for entry in entries for subset in entry.run.subsets}))
    current = set(with_latest_code(entries)).union(named_singly)
    rows, left_out = rows_of(task.rules, [entry for entry in entries if entry in current], names, score, named_singly)
    if not rows:
        raise InputError(f"no system was run on {', '.join(names)} since its code last changed.\nRun it again.")
    labels = labels_of([row.run for row in rows], names, means=range(len(rows)))
    all_are_trials = all(row.run.is_trial for row in rows)
    for row, label in zip(rows, labels, strict=True):
        row.label = label
        row.may_be_best = not row.subsets.keys() & row.run.contaminated and (all_are_trials or not row.run.is_trial)
    columns = column_scores(task.rules, score_info, score, names)
    info = common_score(columns, score_info[score])
    result = ResultsTable(task=task.name, score=score, score_info=info, subsets=names, columns=columns, rows=rows)
    result.mark_best()
    result.captions = table_captions.what_was_run(task.rules, result, left_out)
    if outdated := sorted({name_of(entry.run) for entry in entries if entry not in current}):
        result.notes.append(f"Left out: runs of {', '.join(outdated)} from before its code last changed.")
    return result


def standing(entries: Sequence[StoredRun]) -> list[StoredRun]:
    """Without trials, withdrawn runs, late submissions, and those to other phases than the latest."""
    real = [entry for entry in entries if not (entry.run.is_trial or entry.run.withdrawn)]
    return in_latest_phase([entry for entry in real if not (entry.run.receipt and entry.run.receipt.late)])


def _candidates(logged: LoggedRuns, request: TableRequest) -> _Candidates:
    systems = request.systems
    references = list(systems) if isinstance(systems, Sequence) and not isinstance(systems, str) else [systems]
    found = _Candidates(unnamed=[] if references else standing(logged.entries))
    known = {entry.run.id: entry for entry in found.unnamed}
    for reference in references if request.baseline is None else [request.baseline, *references]:
        if isinstance(reference, str) and (called := logged.called(reference)):
            found.by_reference.append([known.setdefault(entry.run.id, entry) for entry in standing(called)])
            if not found.by_reference[-1]:
                raise InputError(f"every run of {reference} is a trial, late or withdrawn.\nGive such a run by its id.")
            continue
        # A run that was never saved still has its scores.
        is_own_record = isinstance(reference, Run) and reference.task == logged.task.name
        entry = StoredRun(reference) if isinstance(reference, Run) and is_own_record else logged.find(reference)
        entry = known.setdefault(entry.run.id, entry)
        found.by_reference.append([entry])
        found.named_singly.append(entry)
    return found


def _comparable(task: Task, candidates: _Candidates) -> tuple[list[StoredRun], list[str]]:
    """The runs of one setting that has all that were asked for: real data first, then most systems, then the latest."""
    scored = [entry for entry in candidates.entries if entry.run.subsets and not entry.run.failed]
    singly = set(candidates.named_singly)
    current = singly.union(in_latest_phase([entry for entry in scored if entry not in singly]))
    if strays := [own[0] for own in candidates.by_reference if own[0].run.receipt and current.isdisjoint(own)]:
        raise InputError(f"{name_of(strays[0].run)} has no submission to the others' phase.\nChoose one with --phase.")
    scored = [entry for entry in scored if entry in current]
    if not scored:
        raise InputError(
            "there is no run with scores to show. A trial is shown only if it is given by its id.\n"
            f"Make one with `sharedtask run --task {task.name} --system NAME`."
        )
    groups = comparable_groups(scored)
    wanted = [usable for own in candidates.by_reference if (usable := set(own).intersection(scored))]
    fitting = [group for group in groups if not any(own.isdisjoint(group) for own in wanted)]
    if not fitting:
        raise InputError(
            f"the runs are not comparable: {'; '.join(map(_describe, groups))}.\nRun the systems on the same data."
        )
    chosen = max(fitting, key=lambda group: (not group[0].run.sample, len({name_of(entry.run) for entry in group})))
    others = [_describe(group) for group in groups if group is not chosen]
    notes = [f"Left out, since not comparable: {'; '.join(others)}. --split and --dataset choose."] if others else []
    return chosen, notes


def _describe(group: Sequence[StoredRun]) -> str:
    run = group[0].run
    names = ", ".join(sorted({name_of(entry.run) for entry in group}))
    return f"{names} on dataset {run.dataset}, {run.split} ({run.signature})"


def _failed(candidates: _Candidates, shown: Sequence[StoredRun]) -> list[Run]:
    """The failed runs in the table's setting that no other run makes up for."""

    def identity(run: Run) -> tuple[str, ...]:
        return run.dataset, run.split, configuration_of(run, ()), seed_of(run)

    made = {identity(entry.run) for entry in shown}
    settings = {(entry.run.dataset, entry.run.split) for entry in shown}
    current = with_latest_code(sorted(candidates.entries, key=lambda entry: entry.run.created, reverse=True))
    failed = {identity(entry.run): entry.run for entry in current if entry.run.failed}
    return [run for key, run in failed.items() if key not in made and (run.dataset, run.split) in settings]


def _order(result: ResultsTable, candidates: _Candidates) -> None:
    """As the user named them, or else from the best down. A system's configurations stand as they were run."""
    places = {entry.run.id: place for place, own in reversed([*enumerate(candidates.by_reference)]) for entry in own}
    sign = 1 if result.score_info.lower_is_better else -1

    def place(row: TableRow) -> tuple[object, ...]:
        if row.run.id in places:
            return 0, places[row.run.id], row.entries[0].run.created
        mean = row.overall.mean if row.overall else None
        return 1, not row.may_be_best, mean is None, sign * (mean or 0), row.label

    result.rows.sort(key=place)


def _baseline_row(result: ResultsTable, reference: RunReference, entries: Sequence[StoredRun]) -> TableRow:
    ids = {entry.run.id for entry in entries}
    rows = [row for row in result.rows if any(entry.run.id in ids for entry in row.entries)]
    rows = [row for row in rows if row.label == reference] or rows
    if len(rows) == 1:
        return rows[0]
    if not rows:
        raise InputError("the baseline has no row in this table.\nName a system that was scored on these subsets.")
    labels = ", ".join(f'"{row.label}"' for row in rows)
    raise UsageError(f"the baseline could be any of {labels}.\nGive --baseline one of these, or a run's id.")


def _test(task: Task, result: ResultsTable, baseline: TableRow, request: TableRequest) -> None:
    """Test each row against the baseline, correcting among the averages, and among all other cells."""
    if reason := why_outside(result.columns.values()):
        result.captions.append(f"Not tested against {baseline.label}: {reason}.")
        return
    finder = GoldFinder(data=request.data)
    averages: list[Difference] = []
    cells: list[Difference] = []
    untested: dict[str, list[str]] = {}
    resamples = request.resamples
    for row in result.rows:
        shared = [subset for subset in row.subsets if subset in baseline.subsets]
        if row is baseline or not shared:
            continue
        if set(shared) & {*row.run.contaminated, *baseline.run.contaminated}:
            untested.setdefault("a contaminated score says nothing about its system", []).append(row.label)
            continue
        tests = RunTests(task, finder, result.score, subset_weights(task.rules, shared))
        try:
            resamples = tests.resamples(row.entries[-1], resamples)
            overall, by_subset = tests.difference(
                baseline.entries, row.entries, resamples=resamples, seed=request.seed, intervals=False
            )
        except SharedTaskError as error:
            untested.setdefault(str(error).splitlines()[0].rstrip("."), []).append(row.label)
            continue
        for subset, test in by_subset.items():
            (row.subsets | row.pooled)[subset].test = test
            cells.append(test)
            if test.untested:
                untested.setdefault(test.untested, []).append(subset)
        if row.overall and baseline.overall:
            row.overall.test = overall
            averages.append(overall)
    adjust(averages)
    adjust(cells)
    if any(test.p_value is not None for test in cells):
        result.captions.append(table_captions.significance(result, baseline, resamples, len(cells) > 1))
    result.captions += [f"No test for {', '.join(dict.fromkeys(names))}: {why}." for why, names in untested.items()]
