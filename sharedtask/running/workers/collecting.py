"""From what `predict` returns or yields to a checked column."""

from __future__ import annotations

import re
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sharedtask.base.errors import InputError
from sharedtask.contract.system import BadPrediction, System
from sharedtask.contract.task import Split, Task
from sharedtask.running.workers.journal import Journal
from sharedtask.text.columns import Column
from sharedtask.text.text_file import TextFile

ONE_BY_ONE = 2_000
"""After this many predictions, those that come within `BATCH_SECONDS` are checked and saved together."""
BATCH_SECONDS = 0.05
_BLOCK = 256
"""Slicing a column takes time by its vocabulary, so single inputs are cut from blocks of this many."""
_REFUSALS = (InputError, TypeError, ValueError)
"""What a task's `collect` raises for a value that it cannot hold."""


class BadOutput(InputError):
    """One prediction is bad, and the others may be fine."""


@dataclass
class Collector:
    """Asks a system about one subset's inputs. With a `journal`, it asks only for what that lacks."""

    task: Task
    subset: str
    inputs: Any
    replace_bad: bool = False
    journal: Journal | None = None
    replaced: int = 0
    _parts: list[Any] = field(default_factory=list)
    _done: int = 0
    _block: tuple[int, Any] = (-1, None)

    def ask(self, system: System) -> Any:
        if self.journal:
            self._parts, self.replaced = self.journal.earlier(self.subset, self._rows)
            self._done = sum(map(len, self._parts))
        rest = self.inputs[self._done :] if self._done else self.inputs
        output = system.predict(rest) if len(rest) else []
        if not isinstance(output, Iterable) or isinstance(output, str | Mapping):
            raise InputError(f"predict returned {type(output).__name__}.\nReturn a list with one prediction per input.")
        if isinstance(output, Iterator) and self.journal:
            self._take_as_they_come(output, system, self.journal)
        else:
            listed = output if isinstance(output, Column) else list(map(_as_list, output))
            _check_count(len(rest), len(listed))
            if len(listed) or not self._parts:
                self._take(listed, system)
        return self._parts[0] if len(self._parts) == 1 else type(self._parts[0]).concat(self._parts)

    def _take_as_they_come(self, output: Iterator[Any], system: System, journal: Journal) -> None:
        asked = len(self.inputs) - self._done
        waiting: list[Any] = []
        saved_at = time.monotonic()

        def save() -> None:
            batch, waiting[:] = list(waiting), []
            start, replaced = self._done, self.replaced
            self._take(batch, system)
            journal.add(self.subset, start, self._rows(start, self._done), self._parts[-1], self.replaced - replaced)
            system.context.progress(self._done, len(self.inputs), "predicting")

        count = 0
        try:
            for count, prediction in enumerate(output, 1):
                if count > asked:
                    break
                waiting.append(_as_list(prediction))
                if count <= ONE_BY_ONE or time.monotonic() - saved_at > BATCH_SECONDS:
                    save()
                    saved_at = time.monotonic()
        finally:
            if waiting:
                save()
        if count != asked:
            journal.discard()  # one was left out or repeated somewhere, so any of them may be in the wrong place
            _check_count(asked, count, "at least " if count > asked else "")

    def _take(self, predictions: Sequence[Any], system: System) -> None:
        """Check the next predictions, and keep them."""
        start, stop = self._done, self._done + len(predictions)
        try:
            column = self._checked(predictions, start)
        except _REFUSALS as error:
            if not self.replace_bad:
                raise self._in_place(predictions, error) from None
            mended = [self._mended(prediction, row, system) for row, prediction in enumerate(predictions, start)]
            column = self._checked(mended, start)
        self._parts.append(column)
        self._done = stop

    def _checked(self, predictions: Sequence[Any], start: int) -> Any:
        for row, prediction in enumerate(() if isinstance(predictions, Column) else predictions, start):
            if isinstance(prediction, BadPrediction):
                raise BadOutput(f"sentence {row + 1}: {prediction.reason}")
        inputs = self._rows(start, start + len(predictions))
        column = self.task.collect(predictions, inputs)
        # A task without a `collect` of its own checks predictions when it reads them. A run reads them all in the end.
        is_checked_later = len(inputs) == len(self.inputs) and not self.replace_bad
        if type(self.task).collect is Task.collect and len(inputs) and not is_checked_later:
            with tempfile.TemporaryDirectory() as scratch:
                self.task.write_predictions(path := Path(scratch, "output"), inputs, column)
                self.task.checked_predictions(TextFile(path, label="its output"), Split(inputs), own=True)
        return column

    def _mended(self, prediction: Any, row: int, system: System) -> Any:
        try:
            self._checked([prediction], row)
        except _REFUSALS as error:
            if (neutral := self.task.neutral(self.inputs[row])) is None:
                raise InputError(f"{_cause(error, row)}\n{self.task.name} has no neutral prediction for it.") from None
            if not self.replaced:
                cause = _cause(error, row).partition("\n")[0]
                place = f"in {self.subset}, " if system.joint else ""
                system.context.report(("warning", f"{place}{cause}\nIt is replaced, as any others will be."))
            self.replaced += 1
            return neutral
        return prediction

    def _in_place(self, predictions: Sequence[Any], error: Exception) -> Exception:
        """The error of the first bad one among them, with its place in the subset."""
        is_whole = len(predictions) == len(self.inputs)
        if is_whole and not isinstance(error, BadOutput):
            return error
        for row, prediction in enumerate(predictions, self._done):
            try:
                self._checked([prediction], row)
            except _REFUSALS as own:
                can_replace = type(self.task).neutral is not Task.neutral and self.journal
                remedy = "\n--replace-bad puts the task's neutral prediction in its place." if can_replace else ""
                return BadOutput(_cause(own, row) + remedy)
        return error

    def _rows(self, start: int, stop: int) -> Any:
        if stop - start == len(self.inputs):
            return self.inputs
        first = start - start % _BLOCK
        if stop > first + _BLOCK:
            return self.inputs[start:stop]
        if self._block[0] != first:
            self._block = first, self.inputs[first : first + _BLOCK]
        return self._block[1][start - first : stop - first]


def _cause(error: Exception, row: int) -> str:
    """A task that checks one prediction alone calls it sentence 1."""
    text, place = str(error), f"sentence {row + 1}"
    if isinstance(error, BadOutput):
        return text
    if re.match(r"sentence 1\b", text):
        return place + text.removeprefix("sentence 1")
    return f"{place}: {re.sub(r'(?<=sentence )1(?![0-9])', str(row + 1), text)}"


def _as_list(prediction: Any) -> Any:
    """One that is an iterator could be checked only once."""
    return list(prediction) if isinstance(prediction, Iterator) else prediction


def _check_count(asked: int, count: int, bound: str = "") -> None:
    if count != asked:
        raise InputError(f"predict got {asked} sentences and returned {bound}{count}.\nReturn one for each.")
