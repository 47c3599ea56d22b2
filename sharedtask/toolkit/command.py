"""The `command` system, for any task. A task's plugin subclasses it for the formats that its field's programs use."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from sharedtask.base.errors import SharedTaskError, UsageError
from sharedtask.contract.system import System, Training
from sharedtask.contract.task import Split, Task
from sharedtask.text.text_file import TextFile
from sharedtask.toolkit.program import Program

TEXTS = ("train", "input", "joined")
_SETTINGS = ("subset", "work", "seed", "threads")


@dataclass(kw_only=True)
class Command(System):
    """Runs any program from a command line with placeholders such as {train}, {input} and {output}."""

    # It has `fit` and no `save`, so no model of it can be saved or loaded: a model never carries a command line.
    name = "command"
    views: ClassVar[tuple[str, ...]] = ("",)
    """The forms in which each text is offered, as endings of its placeholder."""
    outputs: ClassVar[tuple[str, ...]] = ("output",)

    command: Annotated[str, "The command line. Without {input} it reads standard input; see docs/participant.md."]
    train_command: Annotated[str, "A command line that runs first; it can leave a model in {work}."] = ""
    label: Annotated[str, "The name that the run is logged under."] = "command"
    uses: Annotated[tuple[str, ...], "The outside resources that the program uses."] = ()
    program_licence: Annotated[str, "The program's licence."] = ""
    program_source: Annotated[str, "The address of its source code."] = ""

    @classmethod
    def resources_for(cls, params: Mapping[str, Any]) -> tuple[str, ...]:
        return (*cls.resources, *params["uses"])

    @classmethod
    def identity_for(cls, params: Mapping[str, Any]) -> tuple[str, str, str]:
        name = cls.name if params["label"] == Command.label else params["label"]
        return name, params["program_licence"] or cls.licence, params["program_source"] or cls.source

    @classmethod
    def code_for(cls, params: Mapping[str, Any]) -> list[Path]:
        templates = [value for name, value in params.items() if name.endswith("command") and value]
        return [path for template in templates for path in cls.program(template).code()]

    @classmethod
    def check(cls, params: Mapping[str, Any]) -> None:
        cls.program(params["command"]).check()
        if params["train_command"]:
            cls.program(params["train_command"], outputs=False).check()

    @classmethod
    def program(cls, template: str, *, outputs: bool = True) -> Program:
        texts = [text + view for text in TEXTS for view in cls.views]
        program = Program(template, [*texts, *(cls.outputs if outputs else ()), *_SETTINGS])
        if outputs and {"input", "joined"} <= _texts_of(program):
            raise UsageError("the command has both {input} and {joined}.\nKeep the one that its output is for.")
        return program

    def fit(self, train: Training) -> None:
        self.train = train
        if self.train_command:
            program = self.program(self.train_command, outputs=False)
            with self.scratch() as folder:
                program.run(self._values(program, self.context.inputs, folder), None, None)

    def predict(self, inputs: Any) -> Any:
        return self.call(self.command, inputs)[0]

    def call(self, template: str, inputs: Any) -> list[Any]:
        """Run a command line, and return the predictions for `inputs` in each of its outputs."""
        program = self.program(template)
        texts = _texts_of(program)
        written = [name for name in self.outputs if name in program.placeholders]
        with self.scratch() as folder:
            outputs = {name: folder / name for name in written or ["stdout"]}
            stdin = None if texts & {"input", "joined"} else self.write(folder / "input", Split(inputs), "")
            if stdin and stdin.is_dir():
                raise UsageError("this task's inputs take several files.\nGive the program their folder, as {input}.")
            program.run(self._values(program, inputs, folder) | outputs, stdin, outputs.get("stdout"))
            asked = self._text("joined" if "joined" in texts else "input", inputs).inputs
            predictions = []
            for name, path in outputs.items():
                if not path.is_file():
                    raise SharedTaskError(f"{program.arguments[0]} ended without writing the file {{{name}}}.")
                answers = self.read(TextFile(path, from_program=True), asked)
                predictions.append(answers[len(asked) - len(inputs) :])  # {joined} begins with the training text
        return predictions

    def write(self, path: Path, examples: Split, view: str) -> Path:
        """Write a text for the program, and return where it is: a folder, if the task's splits take several files."""
        if type(self._task).write is not Task.write:
            path = path.with_name(path.name + self._task.suffix)
            self._task.write(path, examples)
            return path
        (folder := path / self.context.subset).mkdir(parents=True)
        self._task.write_split(folder, "train" if path.name == "train" else "test", examples)
        return folder

    def read(self, file: TextFile, inputs: Any) -> Any:
        return self._task.checked_predictions(file, Split(inputs))

    def training_text(self) -> Split:
        """With gold, where there is any."""
        return Split(self.train.labelled, self.train.gold) if len(self.train.gold) else Split(self.train.inputs)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for one call's files. It stays after a failure, whose message points into it."""
        folder = Path(tempfile.mkdtemp(prefix="files-", dir=self.context.work_dir)).absolute()
        yield folder
        shutil.rmtree(folder)

    @property
    def _task(self) -> Task:
        if self.context.task is None:
            raise UsageError("the command system needs a context with a task.")
        return self.context.task.for_subset(self.context.subset)

    def _values(self, program: Program, inputs: Any, folder: Path) -> dict[str, object]:
        """What stands for each of the program's placeholders, other than its outputs."""
        context = self.context
        values: dict[str, object] = {
            "subset": context.subset,
            "work": context.work_dir.absolute(),
            "seed": context.seed,
            "threads": context.threads,
        }
        for text in _texts_of(program):
            examples = self._text(text, inputs)
            for view in self.views:
                if text + view in program.placeholders:
                    values[text + view] = self.write(folder / (text + view), examples, view)
        return values

    def _text(self, text: str, inputs: Any) -> Split:
        if text == "input":
            return Split(inputs)
        train = self.training_text()
        return train if text == "train" else Split(type(inputs).concat([train.inputs, inputs]))


def _texts_of(program: Program) -> set[str]:
    return {name.partition(".")[0] for name in program.placeholders} & set(TEXTS)
