"""What a kind of task must know: how its examples and predictions are read, written and checked."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, cast, final

from sharedtask.base.errors import InputError, quote
from sharedtask.contract.parameters import bind
from sharedtask.contract.rules import Declaration
from sharedtask.contract.variables import Gold, Gold_co, Inputs, Inputs_co
from sharedtask.text.columns import Sentences
from sharedtask.text.text_file import TextFile

if TYPE_CHECKING:
    from sharedtask.contract.offers import Offers


class _Uneven(InputError):
    """A `Split` does not know its file, so whoever reads one adds the name."""


@dataclass(frozen=True)
class Split(Generic[Inputs_co, Gold_co]):
    """The examples of one subset and split, as columns. `gold` is `None` where they are unlabelled."""

    inputs: Inputs_co
    gold: Gold_co = None  # type: ignore[assignment]
    notes: tuple[str, ...] = ()
    """Oddities that the user should hear of, though they stop nothing."""

    def __post_init__(self) -> None:
        gold: Any = self.gold
        if gold is not None and len(gold) != len(self.inputs):
            raise _Uneven(
                f"there are {len(self.inputs):,} inputs, but labels for {len(gold):,}.\n"
                "Each input needs exactly one. Is a file cut short, or are some of its lines unlabelled?"
            )


def with_notes(examples: Split, files: Iterable[TextFile]) -> Split:
    """The examples, with what the readers noted about the files that they came from."""
    notes = [*examples.notes, *(note for file in files for note in file.notes)]
    return dataclasses.replace(examples, notes=tuple(dict.fromkeys(notes)))


def one_per_input(predictions: Any, expected: Split, file: TextFile) -> Any:
    """The predictions that were read from a file, if there is one for each input."""
    count = 0 if predictions is None else len(predictions)
    if count != len(expected.inputs):
        cause = f"it holds {count:,} predictions for {len(expected.inputs):,} inputs."
        raise file.error(None, cause, "Give one for each input. Is it cut short, or for another subset or split?")
    return predictions


@dataclass(frozen=True)
class NoOptions:
    pass


class Task(Generic[Inputs, Gold]):
    """A kind of task. One whose splits are single files needs only `kind`, `suffix`, `read` and `write`.

    `Task[Sentences, Sentences]` types its column of inputs, and its column of gold or predictions.
    """

    kind: ClassVar[str]
    suffix: ClassVar[str] = ".txt"
    Options: ClassVar[type] = NoOptions
    """A dataclass of what `--option` can set."""
    scoring_options: ClassVar[tuple[str, ...]] = ()
    """The options that change scores, and so the signature. The rest say how users' files are read."""
    default_subset: ClassVar[str] = "all"
    """The subset of a file that stands alone."""
    learns_from_inputs: ClassVar[bool] = False
    """Its systems can do without training data, since they learn from the text that they are asked about."""
    starter: ClassVar[Path | None] = None
    """A file with the members of the system that `new system` writes; without one, that system labels tokens.

    To type the system, begin the file with imports and a line such as `class Starter(sharedtask.System[…]):`.
    """

    template: ClassVar[Path | None] = None
    """A folder with a `task.toml.jinja` and a sample, from which `new task --kind` makes a task."""
    fit_tells_split: ClassVar[bool] = False
    """Predictions fit only inputs of their own number, so if their names tell no split, their fit does."""

    offers: Offers
    """The metrics and datasets that are installed for it. They do not follow it into a worker."""

    def __init__(self, declaration: Declaration, options: Mapping[str, Any] | None = None) -> None:
        self.declaration = declaration
        self.rules = declaration.rules
        self.name = declaration.rules.name
        self.options: Any = self.Options(**bind(self.Options, self.rules.options | dict(options or {}), "option"))

    def read(self, file: TextFile) -> Split[Inputs, Gold | None]:
        """The examples in a file. Raise `file.error(line, cause, remedy)` where it is malformed."""
        raise NotImplementedError

    def write(self, path: Path, examples: Split[Inputs, Gold | None]) -> None:
        """Write a file that `read` reads back, with gold or without."""
        raise NotImplementedError

    def collect(self, output: Iterable[Any], inputs: Inputs) -> Gold:
        """Make a column of what a system returned; raise `InputError` if no file could hold it."""
        listed = list(output)
        for number, prediction in enumerate(listed, 1):
            if isinstance(prediction, str | bytes):
                raise InputError(
                    f"the prediction for sentence {number} is the bare string {quote(str(prediction))}.\n"
                    "Return a list of strings for each sentence, as in [label] for a single one."
                )
        return cast("Gold", Sentences.of(listed))

    def prediction_names(self, split: str) -> list[str]:
        """What a prediction file may be called. The first is the name that runs use."""
        return [f"{split}{self.suffix}.pred"]

    def write_predictions(self, path: Path, inputs: Inputs, predictions: Gold) -> None:
        """Write a file that `read_predictions` reads back."""
        self.write(path, Split(inputs, predictions))

    def read_predictions(self, file: TextFile, expected: Split[Inputs]) -> Gold:
        """Read and check predictions for `expected.inputs`. Gold may be missing, and serves only to explain errors."""
        found = self._read_noted(file)
        if found.gold is None:
            raise file.error(None, "it holds no predictions.", "Give the system's output, not its input.")
        asked: Any = expected.inputs
        if found.inputs.digest() != asked.digest():
            pairs = zip(found.inputs, expected.inputs, strict=False)
            same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
            cause = f"from sentence {same + 1} on, it does not match the {len(expected.inputs)} input sentences."
            raise file.error(None, cause, "Check the subset and the split.")
        return cast("Gold", found.gold)

    def read_own_predictions(self, file: TextFile, expected: Split[Inputs]) -> Gold:
        """Read what `write_predictions` wrote of a system's output, without doubting that it was meant as it is."""
        return self.read_predictions(file, expected)

    @final
    def checked_predictions(self, file: TextFile, expected: Split, *, own: bool = False) -> Any:
        """How the core reads predictions. A file is its `own` if `write_predictions` wrote it."""
        read = self.read_own_predictions if own else self.read_predictions
        return one_per_input(read(file, expected), expected, file)

    def read_files(self, gold: TextFile | None, inputs: Sequence[TextFile]) -> Split:
        """The examples behind `--gold` and `--input`; at least one of the two is given."""
        return self._read_noted(gold or inputs[0])

    def read_shipped(self, gold: Sequence[TextFile], inputs: Sequence[TextFile]) -> Split:
        """The examples in the files that a dataset's `files` name for a split. With no `gold` they are unlabelled."""
        if len(gold) > 1:
            raise gold[1].error(None, f"{gold[0]} is this split's gold already.", "Name only one, in task.toml.")
        examples = self.read_files(gold[0] if gold else None, inputs)
        return examples if gold else Split(examples.inputs, notes=examples.notes)

    def split_files(self, folder: Path, split: str) -> list[Path]:
        """The files that hold a split in a subset's folder; none if it is not there."""
        return [path for path in [folder / f"{split}{self.suffix}"] if path.is_file()]

    def read_split(self, folder: Path, split: str, encoding: str = "utf-8") -> Split:
        """The examples of a split in a subset's folder."""
        return self._read_noted(TextFile(self.split_files(folder, split)[0], encoding))

    def _read_noted(self, file: TextFile) -> Split:
        try:
            return with_notes(self.read(file), [file])
        except _Uneven as error:
            raise InputError(f"{file}: {error}") from None

    def write_split(self, folder: Path, split: str, examples: Split[Inputs, Gold | None]) -> None:
        """Write the files that `read_split` reads back."""
        self.write(folder / f"{split}{self.suffix}", examples)

    def languages(self, subset: str) -> tuple[str, ...]:
        """The codes of a subset's languages."""
        return (subset,)

    def gold_digest(self, gold: Any) -> str:
        """A digest of the part of the gold that scores depend on."""
        return str(gold.digest())

    def score_settings(self) -> dict[str, Any]:
        """The values of the `scoring_options`."""
        return {name: value for name, value in dataclasses.asdict(self.options).items() if name in self.scoring_options}

    def for_own_files(self) -> Self:
        """This task without the options that describe users' files, to read what it wrote itself."""
        return self.with_options(dataclasses.asdict(self.Options()) | self.score_settings())

    def neutral(self, input: Any) -> Any:
        """The prediction that commits to nothing, such as no links. It can stand in for a bad one."""
        return None

    def for_subset(self, subset: str) -> Self:
        """This task with the options that `task.toml` sets for one subset or group."""
        options = self.rules.rules_of(subset).options
        return self.with_options(options) if options else self

    def with_options(self, options: Mapping[str, Any]) -> Self:
        """A copy with these options changed."""
        changed = type(self)(self.declaration, vars(self.options) | dict(options))
        if hasattr(self, "offers"):
            changed.offers = self.offers
        return changed

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "offers"}
