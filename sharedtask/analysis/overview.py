"""Views of several runs, for an overview paper: what is hard, what they reach together, and how alike they are."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sharedtask.analysis.boards import Board
from sharedtask.analysis.combining import combine
from sharedtask.analysis.run_views import mistakes_of, viewed_score
from sharedtask.analysis.score_columns import column_heading
from sharedtask.base.errors import SharedTaskError
from sharedtask.contract.metric import ListMetric, totals_of
from sharedtask.contract.mistakes import Mistakes
from sharedtask.contract.parts import Output
from sharedtask.contract.task import Split, Task
from sharedtask.display.tables import Cell, Table
from sharedtask.display.views import View
from sharedtask.results.measures import Measure
from sharedtask.results.record import ScoreInfo
from sharedtask.results.resampling import Counted
from sharedtask.results.scores import count, join_counts, pooled_weights, subset_weights
from sharedtask.results.token_blocks import per_sentence
from sharedtask.text.columns import Flags, Ints, Sentences, number_words
from sharedtask.tracking.gold import GoldFinder
from sharedtask.tracking.lookup import StoredRun

Field = Mapping[str, Mapping[str, StoredRun]]
"""For each subset, the runs that are looked at together, by their labels."""
NEARLY_ALL = 0.8
MOST_IN_MATRIX = 20


def ranked_field(boards: Sequence[Board]) -> Field:
    """The ranked runs of boards that have no subset in common. A mean of seeds takes part with its latest."""
    return {
        subset: {row.label: row.entry for row in board.rows if row.rank and row.entry}
        for board in boards
        for subset in board.weights
    }


def overview_views(task: Task, field: Field, finder: GoldFinder, limit: int, *, examples: bool) -> list[View]:
    """Empty if no subset has two runs. Without `examples`, no view shows any gold."""
    subsets = [_Subset(task, finder, name, runs) for name, runs in field.items() if len(runs) > 1]
    if not subsets:
        return []
    counted = {"difficulty": _difficulty(subsets), "oracle": _oracle(task, subsets), "alike": _alike(subsets)}
    views = [View(name, table, reveals_gold=False) for name, table in counted.items()]
    if examples:
        views += [View("unsolved", _unsolved(subsets, limit)), View("suspects", _suspects(subsets, limit))]
    return views


class _Subset:
    """Several runs' output on one subset, with the best run first."""

    def __init__(self, task: Task, finder: GoldFinder, name: str, runs: Mapping[str, StoredRun]) -> None:
        first = next(iter(runs.values())).run
        self.name = name
        self.finder = finder
        self.task = finder.task_of(task, first)
        self.score = viewed_score(task, first)
        self.measure = Measure.of(task, first, self.score, name)
        self.info = first.score_info[self.measure.score]
        self.sign = -1 if self.info.lower_is_better else 1
        self.labels = list(runs)
        self.runs = dict(sorted(runs.items(), key=lambda item: -self._merit(item[1])))
        self.outputs = [finder.output(task, entry, name) for entry in self.runs.values()]
        self._numbers: dict[Hashable, int] = {}
        self.mistakes = [self.mistakes_in(output) for output in self.outputs]
        # Every place where a run errs, and how many do.
        self.places, self.wrong = np.unique(np.concatenate([own.places for own in self.mistakes]), return_counts=True)

    def mistakes_in(self, output: Output) -> Mistakes:
        return mistakes_of(self.task, output, self._numbers)

    def _merit(self, entry: StoredRun) -> float:
        value = entry.run.results[self.name].scores.get(self.measure.score)
        return -math.inf if value is None else self.sign * value

    @cached_property
    def neutral_places(self) -> Ints:
        """Where it is a mistake to commit to nothing."""
        output = self.outputs[0]
        predictions: Sequence[object] = output.inputs  # if they are neutral themselves, they need no taking apart
        if not isinstance(output.inputs, Sentences) or any(self.task.neutral(one) != one for one in output.inputs):
            predictions = [self.task.neutral(given) for given in output.inputs]
            if any(prediction is None for prediction in predictions):
                return np.zeros(0, int)
        try:
            return self.mistakes_in(replace(output, predictions=self.task.collect(predictions, output.inputs))).places
        except SharedTaskError:
            return np.zeros(0, int)

    def counts(self, predictions: Sequence[object]) -> Counted:
        output, metric = self.outputs[0], self.measure.metric
        column = self.task.for_subset(self.name).collect(predictions, output.inputs)
        return count(metric, Split(output.inputs, output.gold), column, metric.options)

    def best_systems(self) -> Ints:
        """For each sentence, a run without a mistake, and of those the one that helps the best run's score most."""
        gains = np.zeros((len(self.runs), len(self.outputs[0].inputs)))
        if not isinstance(self.measure.metric, ListMetric):
            stored = (self.finder.counts(self.task, entry, self.name, self.measure) for entry in self.runs.values())
            joined = join_counts([per_sentence(table, self.outputs[0].inputs) for table in stored])
            counts = {name: values.reshape(gains.shape).astype(float) for name, values in joined.items()}
            totals = totals_of({name: values[0] for name, values in counts.items()})
            for system in range(len(self.runs)):
                swapped = {name: totals[name] + values[system] - values[0] for name, values in counts.items()}
                gains[system] = np.nan_to_num(self.sign * self.measure.of_totals(swapped), nan=-np.inf)
        errs = np.zeros(gains.shape, bool)
        for system, mistakes in enumerate(self.mistakes):
            errs[system, [mistake.row for mistake in mistakes]] = True
        return np.asarray(np.lexsort((-gains, errs), axis=0)[0])


def _difficulty(subsets: Sequence[_Subset]) -> Table:
    headings = ["Subset", "Systems", "Some are wrong", "Only one is wrong", "Most are wrong", "Nobody is right"]
    table = Table("How many systems make each mistake", headings)
    for subset in subsets:
        wrong, size = subset.wrong, len(subset.runs)
        kinds = wrong > 0, wrong == 1, wrong > size / 2, wrong == size
        table.rows.append([subset.name, size, *(int(kind.sum()) for kind in kinds)])
    if len(subsets) > 1:
        table.footer = [["all", None, *map(sum, zip(*(row[2:] for row in table.rows), strict=True))]]
    table.captions = ["These count the task's decisions, such as tokens, links or items."]
    return table


def _oracle(task: Task, subsets: Sequence[_Subset]) -> Table:
    by_name = {subset.name: subset for subset in subsets}
    columns = {subset.name: subset.info for subset in subsets}
    title = subsets[0].info.label if len({info.label for info in columns.values()}) == 1 else "Scores"
    table = Table(f"{title} of the systems together", ["Subset", "Best system", "Best", "Majority vote", "Oracle"])
    scores: dict[str, list[float]] = {}
    counts: dict[str, list[Counted]] = {}
    units = set()
    for subset in subsets:
        combined = combine(subset.outputs, subset.best_systems)
        label, best = next(iter(subset.runs.items()))
        try:
            counts[subset.name] = [subset.counts(made) for made in (combined.vote, combined.oracle)]
            values = [subset.measure.value(counted).item() for counted in counts[subset.name]]
        except SharedTaskError:  # its message may quote gold
            table.captions.append(f"On {subset.name} the systems' choices do not combine into a valid prediction.")
            continue
        own = best.run.results[subset.name].scores.get(subset.measure.score)
        scores[subset.name] = [math.nan if own is None else own, *values]
        cells = [Cell(value, digits=subset.info.decimals) for value in scores[subset.name]]
        table.rows.append([column_heading(subset.name, columns, columns), label, *cells])
        units.add(combined.unit)
    is_whole = len(scores) == len(subsets) > 1
    weights = pooled_weights(task.rules, subset_weights(task.rules, scores)) if scores else {}
    for group in [part for part in weights if part not in by_name]:
        members = [by_name[member] for member in task.rules.groups[group]]
        label, columns[group], scores[group] = _pooled_oracle(task, group, members, counts)
        cells = [Cell(value, digits=columns[group].decimals) for value in scores[group]]
        table.rows.append([column_heading(group, columns, by_name), label, *cells])
    if is_whole:
        shares = {part: weight for part, weight in weights.items() if weight}
        means = np.average([scores[part] for part in shares], axis=0, weights=list(shares.values())).tolist()
        table.footer = [["average", None, *(Cell(mean, digits=subsets[0].info.decimals) for mean in means)]]
    if units:
        table.captions.append(
            f"Both choose among the systems for each {' or '.join(sorted(units))}. A tied vote goes to the better "
            "system, and the oracle knows the gold."
        )
    return table


def _pooled_oracle(
    task: Task, group: str, members: Sequence[_Subset], counts: Mapping[str, Sequence[Counted]]
) -> tuple[str, ScoreInfo, list[float]]:
    """A pooled group's best system, its kind of score, and the scores of that system, the vote and the oracle."""
    first = members[0]
    run = next(iter(first.runs.values())).run
    measure = Measure.of(task, run, first.score, group)
    info = run.score_info[measure.score]
    stored = {label: entry.run.groups.get(group, {}).get(measure.score) for label, entry in first.runs.items()}
    defined = {label: value for label, value in stored.items() if value is not None}
    choose = min if info.lower_is_better else max
    label = choose(defined, key=defined.__getitem__, default="")
    vote_and_oracle = zip(*(counts[member.name] for member in members), strict=True)
    values = [measure.value(join_counts(tables)).item() for tables in vote_and_oracle]
    return label, info, [defined.get(label, math.nan), *values]


def _alike(subsets: Sequence[_Subset]) -> Table:
    everyone = list(dict.fromkeys(label for subset in subsets for label in subset.labels))
    labels = everyone[:MOST_IN_MATRIX]
    both, either = np.zeros((2, len(labels), len(labels)))
    for subset in subsets:
        present = {
            labels.index(label): own for label, own in zip(subset.runs, subset.mistakes, strict=True) if label in labels
        }
        errs = np.array([np.isin(subset.places, own.places) for own in present.values()], float)
        if present:
            shared, pairs = errs @ errs.T, np.ix_(list(present), list(present))
            both[pairs] += shared
            either[pairs] += np.add.outer(shared.diagonal(), shared.diagonal()) - shared
    table = Table("How alike the systems are", ["System", *(f"({n})" for n in range(1, len(labels) + 1))])
    for a, label in enumerate(labels):
        shares = [100 * both[a, b] / either[a, b] if a != b and either[a, b] else None for b in range(len(labels))]
        table.rows.append([f"({a + 1}) {label}", *(Cell(share, digits=1) for share in shares)])
    table.captions = ["Of the places where either of two systems is wrong, the percentage where both are."]
    if len(everyone) > len(labels):
        table.captions.append(f"These are {len(labels)} of {len(everyone)} systems; name others to see them.")
    return table


def _unsolved(subsets: Sequence[_Subset], limit: int) -> Table:
    headings = ["Subset", "Input", "Gold", "The best gave", "Times", "For example"]
    table = Table("What nobody got right", headings, key_columns=2)
    found = []
    for subset in subsets:
        best = subset.mistakes[0]
        unsolved = np.flatnonzero(np.isin(best.places, subset.places[subset.wrong == len(subset.runs)]))
        found += [(subset.name, *common) for common in best.most_common(limit, unsolved)]
    for name, mistake, times in sorted(found, key=lambda item: -item[2])[:limit]:
        table.rows.append([name, mistake.input, mistake.gold, mistake.predicted, times, mistake.context or None])
    return _without_empty_context(table)


@dataclass(frozen=True)
class _Agreements:
    """The places of a subset where nearly all systems give the same answer, which is not the gold."""

    subset: _Subset
    systems: Ints
    is_neutral: Flags
    """The gold asks for a decision there, and systems often agree only in missing one."""
    examples: Ints
    """A row for each place: a run that gives the answer, and the index among its mistakes."""

    @classmethod
    def of(cls, subset: _Subset) -> _Agreements:
        needed = math.ceil(NEARLY_ALL * len(subset.runs))
        candidates = subset.places[subset.wrong >= needed]
        numbers: dict[str, int] = {}
        places, answers, examples = [], [], []
        for run, own in enumerate(subset.mistakes):
            indices = np.flatnonzero(np.isin(own.places, candidates))
            _, firsts, which = np.unique(own.confusions[indices], return_index=True, return_inverse=True)
            *_, predicted = own.columns(indices[firsts])
            places.append(own.places[indices].astype(np.int64))
            answers.append(number_words(predicted, numbers)[which])
            examples.append(np.column_stack([np.full(len(indices), run), indices]))
        every_place = np.concatenate(places)
        pairs = every_place * len(numbers) + np.concatenate(answers)
        _, firsts, systems = np.unique(pairs, return_index=True, return_counts=True)
        firsts, systems = firsts[systems >= needed], systems[systems >= needed]
        is_neutral = np.isin(every_place[firsts], subset.neutral_places if len(firsts) else [])
        return cls(subset, systems, is_neutral, np.concatenate(examples)[firsts])

    def priority(self, index: int) -> tuple[bool, float]:
        return bool(self.is_neutral[index]), -int(self.systems[index]) / len(self.subset.runs)


def _suspects(subsets: Sequence[_Subset], limit: int) -> Table:
    found = list(map(_Agreements.of, subsets))
    leading = [(each, index) for each in found for index in np.lexsort((-each.systems, each.is_neutral))[:limit]]
    leading.sort(key=lambda item: item[0].priority(item[1]))
    total = sum(len(each.systems) for each in found)
    headings = ["Subset", "Sentence", "Input", "Gold", "They gave", "Systems", "In context"]
    table = Table("Where nearly all agree against the gold", headings, key_columns=2)
    for each, index in leading[:limit]:
        run, example = each.examples[index].tolist()
        mistake = each.subset.mistakes[run].describe(example)
        share = f"{each.systems[index]} of {len(each.subset.runs)}"
        texts = mistake.input, mistake.gold, mistake.predicted
        table.rows.append([each.subset.name, mistake.row + 1, *texts, share, mistake.context or None])
    table.captions = [
        f"At least {NEARLY_ALL:.0%} of the systems give the same answer in {total:,} such places. These are "
        "worth checking for annotation errors."
    ]
    if any(each.is_neutral.any() for each in found):
        table.captions.append("Those come first where the systems make a decision that the gold does not ask for.")
    return _without_empty_context(table)


def _without_empty_context(table: Table) -> Table:
    if any(row[-1] for row in table.rows):
        return table
    return replace(table, headings=table.headings[:-1], rows=[row[:-1] for row in table.rows])
