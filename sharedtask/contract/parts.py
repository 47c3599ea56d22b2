"""The optional parts of a kind of task. A `Task` inherits those that it changes; the rest keep these defaults."""

from __future__ import annotations

import copy
import tempfile
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, ClassVar, Generic, NamedTuple, TypeVar, cast

import numpy as np

from sharedtask.base.errors import InputError, UsageError, quote
from sharedtask.contract.rules import SPLITS
from sharedtask.contract.task import Split, Task
from sharedtask.contract.variables import Gold, Gold_co, Inputs, Inputs_co
from sharedtask.text.columns import Ints, Sentences
from sharedtask.text.text_file import TextFile, lines_side_by_side

if TYPE_CHECKING:
    from sharedtask.contract.system import Training
    from sharedtask.display.views import View

Part = TypeVar("Part", bound=Task)


@dataclass(frozen=True)
class Found:
    """Data that `data import` recognized. Where its files do not tell the subset or split, the user's options do."""

    origin: str
    read: Callable[[], Split]
    subset: str | None = None
    split: str | None = None
    dataset: str | None = None
    """Set where the files belong to one declared dataset only."""


@dataclass(frozen=True)
class Batch:
    """Some of a user's own text, and how to write the predictions for it."""

    inputs: Any
    write: Callable[[BinaryIO, Any], None]


class Span(NamedTuple):
    """A token of a raw string, which is `string[start:end]`, with the system's result for it."""

    text: str
    start: int
    end: int
    result: Any
    confidence: float | None = None


class RawBatch(Generic[Inputs, Gold]):
    """Raw strings as a system's `inputs`, and the way from its predictions back to the strings.

    Each method answers for every item, also for a blank one that `inputs` leaves out.
    """

    inputs: Inputs

    def texts(self, predictions: Gold) -> list[str]:
        """Each item's result as text, for a line of output."""
        raise NotImplementedError

    def spans(self, predictions: Gold) -> list[list[Span]]:
        """Each item's tokens, with their places and results."""
        raise NotImplementedError

    def columns(self, predictions: Gold) -> dict[str, list[Any]]:
        """What a table gains, by column name. The values are those that JSON can hold."""
        return {"prediction": self.texts(predictions)}


class Fold(NamedTuple):
    """Some of the evaluated sentences, with the data that the system could learn from for them."""

    rows: range
    training: Training


@dataclass(frozen=True)
class Output(Generic[Inputs_co, Gold_co]):
    """A run's predictions on one subset, beside the gold."""

    subset: str
    inputs: Inputs_co
    gold: Gold_co
    predictions: Gold_co
    folds: Callable[[], Sequence[Fold]]
    """Reads the training data: one fold, or several under cross-validation, or none if that data is not at hand."""


class Mistake(NamedTuple):
    """One wrong decision. Two runs make the same one exactly if `row` and `place` are equal."""

    row: int
    place: Hashable
    input: str
    gold: str
    predicted: str
    context: str = ""


class Importing(Task[Inputs, Gold]):
    """Taking in data that is not in the plain layout."""

    def recognize(self, files: Sequence[TextFile]) -> Iterator[Found]:
        """Find data to import in layouts other than the plain one, which the core finds itself."""
        for file in files:
            name = file.path.name
            # What a plain layout leaves over is a masked copy or a backup, and predictions are never gold.
            is_other = name.startswith(tuple(f"{split}{self.suffix}" for split in SPLITS)) or name.endswith(".pred")
            if self.suffix in file.path.suffixes and not is_other:
                yield Found(str(file), partial(self._read_noted, file))

    def guess(self, files: Sequence[TextFile]) -> Iterator[Found]:
        """Find data by the files' content, where none was recognized. Note on any other file "skipped: why"."""
        return iter(())

    def subsets_in(self, file: TextFile) -> Mapping[str, Split]:
        """Where one `--gold` or `--input` file holds several subsets: the examples of each."""
        return {}


class Submitting(Task[Inputs, Gold]):
    """Submissions that are not one file for each subset: how `submit` writes them, and how scoring reads them."""

    submission_formats: ClassVar[tuple[str, ...]] = ("files",)
    """What `submission.format` can be, for `write_submission` to follow."""

    def write_submission(self, folder: Path, split: str, parts: Mapping[str, Split[Inputs, Gold]]) -> None:
        """Write the files that are handed in, from each subset's inputs and, in place of gold, its predictions."""
        for subset, part in parts.items():
            (folder / subset).mkdir(parents=True)
            path = folder / subset / self.prediction_names(split)[0]
            self.for_subset(subset).write_predictions(path, part.inputs, part.gold)

    def predictions_in(self, file: TextFile, *, named: bool) -> Mapping[str, Callable[[Split[Inputs]], Gold]]:
        """Where one file holds several subsets' predictions: for each, what reads them as `read_predictions` would.

        A file that the user has not `named` lies in a folder or an archive, and may be anything.
        """
        return {}


class OwnText(Task[Inputs, Gold]):
    """What `predict` and a model in memory take and give."""

    sides: ClassVar[tuple[str, ...]] = ("text",)
    """The raw strings that make one item, such as a source and a target."""
    trains_on_text: ClassVar[bool] = False
    """The files that `train` is given hold no gold, and are read like `predict`'s: raw, in tables and at any size."""
    text_subset: str = ""
    """The subset that the text is in, which `languages` turns into its languages."""

    def inputs_of(self, items: Iterable[Any]) -> Inputs:
        """A column of inputs from Python values, each as a system meets it; raise `InputError` for any other."""
        listed = list(items)
        for number, item in enumerate(listed, 1):
            if not _is_tokens(item):
                raise InputError(
                    f"input {number} is {quote(str(item))}, and not a list of tokens.\n"
                    "Give a list of strings for each sentence. Raw strings go to predict_text."
                )
        return cast("Inputs", Sentences.of(listed))

    def examples_of(self, examples: Sequence[Any]) -> Split:
        """For `train`: from `(input, gold)` pairs of Python values, with gold `None` in all of them or in none.

        Where the task `trains_on_text`, an example can also be its sides alone, as raw strings or lists of tokens.
        """
        for number, example in enumerate(examples, 1):
            if not isinstance(example, list | tuple) or len(example) != 2:
                raise InputError(f"example {number} is {quote(str(example))}.\nGive each as a pair: (input, gold).")
        firsts, seconds = [example[0] for example in examples], [example[1] for example in examples]
        if self.trains_on_text and len(self.sides) == 2:
            if all(isinstance(side, str) for side in firsts + seconds):
                return Split(self.read_strings(firsts, seconds).inputs)
            if all(_is_tokens(side) for side in firsts + seconds):
                return Split(self.inputs_of(examples))
        inputs, unlabelled = self.inputs_of(firsts), [gold is None for gold in seconds]
        if all(unlabelled):
            return Split(inputs)
        if any(unlabelled):
            raise InputError(
                f"example {unlabelled.index(True) + 1} has no gold.\nGive it for all examples or for none."
            )
        try:
            return Split(inputs, self.collect(seconds, inputs))
        except InputError as error:
            raise InputError(f"the examples' gold must be as a system would return it: {error}") from None

    def read_strings(self, *sides: Sequence[str]) -> RawBatch[Inputs, Gold]:
        """From a list of raw strings for each of the `sides`. A string may be blank, or hold line breaks.

        An `InputError` whose `line` is an item's number, counted from 1, is given its place in the file.
        """
        raise UsageError(f"{self.name} does not take raw text.\nGive it inputs in the task's own format.")

    def read_lines(self, files: Sequence[TextFile], *, streaming: bool) -> Iterator[Batch]:
        """For `read_text`: a file for each side, with a raw string a line. The output has a line for each."""
        if len(files) != len(self.sides):
            raise UsageError(f"give one --input for each of: {', '.join(self.sides)}.")
        for first_line, sides in lines_side_by_side(files, streaming=streaming):
            with files[0].placing_errors(range(first_line, first_line + len(sides[0]))):
                raw = self.read_strings(*sides)
            yield Batch(raw.inputs, partial(_write_texts, raw))

    def bytes_to_learn(self, inputs: Inputs) -> Ints:
        """The memory that learning from each of these inputs takes, by which `predict --memory` draws its sample."""
        return np.full(len(inputs), 1000)

    def read_text(self, files: Sequence[TextFile], *, streaming: bool) -> Iterator[Batch]:
        """A user's own text, for `predict`: one batch or, if `streaming`, as many as is convenient."""
        inputs = self.read_files(None, files).inputs

        def write(stream: BinaryIO, predictions: Any) -> None:
            with tempfile.TemporaryDirectory() as scratch:
                self.write_predictions(Path(scratch, "output"), inputs, predictions)
                stream.write(Path(scratch, "output").read_bytes())

        yield Batch(inputs, write)


def _is_tokens(value: Any) -> bool:
    is_list = isinstance(value, Collection) and not isinstance(value, str | Mapping)
    return is_list and all(isinstance(token, str) for token in value)


def _write_texts(raw: RawBatch[Any, Any], stream: BinaryIO, predictions: Any) -> None:
    stream.write("\n".join([*raw.texts(predictions), ""]).encode())


class Inspecting(Task[Inputs, Gold]):
    """What `data stats`, `errors`, `compare` and `report` show."""

    def statistics(self, splits: Mapping[str, Split[Inputs, Gold | None]]) -> dict[str, Any]:
        """A subset's row in `data stats`, by column heading."""
        return {name.capitalize(): len(splits[name].inputs) if name in splits else None for name in SPLITS}

    def error_views(self, outputs: Sequence[Output[Inputs, Gold]], limit: int) -> Iterable[View] | None:
        """What `errors` and `report` show, with up to `limit` examples in a list. `None` chooses the generic views."""
        return None

    def mistakes(self, output: Output[Inputs, Gold]) -> Iterable[Mistake] | None:
        """For what `compare` lists as fixed and broken. With `None`, any label that is not the gold's is one."""
        return None


def task_part(task: Task, kind: type[Part]) -> Part:
    """The task as one that has this part: with its own methods where it has them, and else with the part's."""
    if isinstance(task, kind):
        return task
    bases: tuple[type, type] = type(task), kind
    completed: Part = object.__new__(_with_part(*bases))
    completed.__dict__ = task.__dict__  # a view of the task, and no copy
    return completed


def own_text(task: Task, subset: str) -> OwnText[Any, Any]:
    """The task as it reads text that is in this subset."""
    task = task.for_subset(subset)
    reader = copy.copy(task_part(task, OwnText))
    vars(reader).update(vars(task), text_subset=subset)
    return reader


@cache
def _with_part(own: type, kind: type) -> type:
    return type(own.__name__, (own, kind), {})
