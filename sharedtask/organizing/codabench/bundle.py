"""The bundle: `competition.yaml`, its pages, each phase's reference data, the scoring program and its Dockerfile."""

from __future__ import annotations

import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date
from pathlib import Path
from typing import Annotated, Any

from sharedtask.base.errors import InputError, UsageError, unknown
from sharedtask.base.files import write_json, write_toml
from sharedtask.base.keywords import Keyword, command_taking
from sharedtask.base.names import slug
from sharedtask.contract.rules import Phase
from sharedtask.contract.task import Split, Task
from sharedtask.data import keywords as k
from sharedtask.data.phases import objection, phase_named
from sharedtask.data.store import Data, open_data, split_names
from sharedtask.discovery.registry import get_task
from sharedtask.organizing.codabench.competition import (
    PROGRAM,
    describe_competition,
    leaderboard_columns,
    overview,
    ranks_from_outside,
    rule_notes,
)
from sharedtask.organizing.codabench.program import GOLD, INPUTS, SETTINGS, Column, Settings
from sharedtask.organizing.codabench.schedule import schedule
from sharedtask.organizing.codabench.vendoring import vendor
from sharedtask.organizing.exporting import TASK_FILE, Out, new_output, standalone_rules, write_part
from sharedtask.text.text_file import TextFile

TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True)
class Bundle:
    """What `export_codabench` wrote."""

    path: Path
    competition: dict[str, Any]
    """The content of `competition.yaml`."""
    notes: list[str]


@dataclass(frozen=True)
class BundleRequest:
    task: k.Task
    out: Out
    _: KW_ONLY
    phases: Annotated[str | Sequence[str], Keyword("Only this phase; repeatable.", "NAME", "--phase")] = ()
    split: Annotated[str | None, Keyword("One phase on dev or test instead.", "NAME")] = None
    starts: Annotated[Mapping[str, str | date] | None, Keyword("When a phase starts.", "PHASE=DATE", "--start")] = None
    track: Annotated[str | None, Keyword("By default the task's first.", "NAME")] = None
    dataset: k.Dataset = None
    data: k.Data = None
    subsets: k.Subsets = None
    options: k.Options = None
    image: Annotated[str | None, Keyword("What you will call the Docker image.", "NAME")] = None
    terms: Annotated[str | Path | None, Keyword("Your terms, in Markdown.", "FILE")] = None


@command_taking(BundleRequest)
def export_codabench(request: BundleRequest) -> Bundle:
    """Write a competition for one track to a new zip or folder: with the task's phases, or with one on `split`."""
    import yaml

    task = get_task(request.task, request.options)
    rules = task.rules
    phases = _phases(task, request.phases, request.split)
    track = request.track or next(iter(rules.tracks))
    if track not in rules.tracks:
        raise unknown("track", track, rules.tracks)
    dates = schedule(phases, request.starts or {})
    data = {name: _data_of_phase(task, phase, request) for name, phase in phases.items()}
    gold = {name: _gold(data[name], name, phase, request.subsets) for name, phase in phases.items()}
    columns = leaderboard_columns(task, next(iter(data.values())), gold)
    image = request.image or f"sharedtask-{slug(rules.name).lower()}:{slug(str(rules.version))}"
    competition = describe_competition(task, track, phases, dates, columns, image)

    with new_output(Path(request.out), [each.folder for each in data.values()]) as folder:
        for name, phase in phases.items():
            _write_reference(task, folder / f"reference_{name}", gold[name], phase.split, track, list(columns))
        requirements = vendor(task, task.offers.metrics, folder / PROGRAM / "lib")
        values = {
            "rules": rules,
            "track": track,
            "task": task,
            "overview": overview(task, competition),
            "python": f"{sys.version_info.major}.{sys.version_info.minor}",
            "requirements": shlex.join(requirements),
        }
        _write_fixed_files(folder, values)
        if request.terms:
            (folder / "terms.md").write_text(_terms(TextFile(Path(request.terms))), encoding="utf-8")
        (folder / "competition.yaml").write_text(yaml.safe_dump(competition, sort_keys=False), encoding="utf-8")

    notes = [f"Build the bundle's Dockerfile as {image}, and push it to where Codabench's workers can pull it."]
    if "/" not in image:
        notes.append("Its name lacks a namespace that you can push to: give one, as in --image my-lab/course:1.")
    notes += rule_notes(phases)
    if ranks_from_outside(rules, [subset for parts in gold.values() for subset in parts]):
        notes.append(f"The ranking score comes from outside, so Codabench ranks by {next(iter(columns)).title}.")
    if len(rules.tracks) > 1:
        notes.append(f"This is the {track} track; export each other one with --track.")
    if rules.ranking.by == "subset" and any(len(parts) > 1 for parts in gold.values()):
        notes.append("Codabench ranks one column, here the mean. To rank each subset, export each with --subset.")
    for name, phase in phases.items():
        inputs = {subset: part.inputs for subset, part in gold[name].items()}
        if name in rules.phases and not request.split and objection(task, phase, phase.split, inputs):
            notes.append(f"The data is not what task.toml pins for the {name} phase, so `submit` will refuse it.")
    return Bundle(Path(request.out), competition, notes)


def _phases(task: Task, names: str | Sequence[str], split: str | None) -> dict[str, Phase]:
    if names and split:
        raise UsageError("give --phase or --split, not both.")
    if split not in (None, "dev", "test"):
        raise unknown("split", str(split), ("dev", "test"))
    if split or not (names or task.rules.phases):
        split = split or "test"
        # It keeps the limits of the task's last phase on that split, but neither its dates nor its data.
        like = next((each for each in reversed(task.rules.phases.values()) if each.split == split), Phase())
        own = Phase(
            split="dev" if split == "dev" else "test",
            max_submissions=like.max_submissions,
            select=like.select,
            hide_scores=like.hide_scores,
        )
        return {"development" if split == "dev" else "evaluation": own}
    wanted = {name: phase_named(task, name) for name in split_names(names)}
    return {name: phase for name, phase in task.rules.phases.items() if name in wanted or not wanted}


def _data_of_phase(task: Task, phase: Phase, request: BundleRequest) -> Data:
    if request.dataset or request.data is not None:
        return open_data(task, request.dataset, request.data)
    return open_data(task, task.rules.dataset_of(phase) or None)


def _gold(data: Data, name: str, phase: Phase, wanted: str | Sequence[str] | None) -> dict[str, Split]:
    # A subset without a dev set sits a dev phase out, but no subset may be missing from a test.
    if phase.split == "dev":
        subsets = [subset for subset in data.select(wanted) if data.has(subset, "dev")]
    elif wanted:
        subsets = data.select(wanted)
    else:
        subsets = data.subsets
    parts = {subset: data.read(subset, phase.split) for subset in subsets if data.has(subset, phase.split)}
    lacking = [subset for subset in subsets if subset not in parts or parts[subset].gold is None]
    if lacking or not parts:
        raise InputError(
            f"the {name} phase needs {phase.split} gold, which {data.name} lacks for {', '.join(lacking) or 'all'}.\n"
            "Import it, name its folder with --data, or choose another --split or --subset."
        )
    return parts


def _write_reference(
    task: Task, folder: Path, gold: Mapping[str, Split], split: str, track: str, columns: list[Column]
) -> None:
    """A phase's reference data: its gold, its inputs alone, and the settings of the scoring program."""
    for subset, part in gold.items():
        write_part(task, folder / GOLD, subset, split, part)
        write_part(task, folder / INPUTS, subset, split, Split(part.inputs))
    name = task.name
    if not task.offers.is_installed:
        name = TASK_FILE
        write_toml(folder / TASK_FILE, standalone_rules(task))
    options = vars(task.for_own_files().options)
    write_json(folder / SETTINGS, Settings(task=name, options=options, track=track, split=split, columns=columns))


def _write_fixed_files(folder: Path, values: Mapping[str, Any]) -> None:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(loader=FileSystemLoader(TEMPLATES), undefined=StrictUndefined, trim_blocks=True)
    for name in environment.list_templates(["jinja"]):
        text = environment.get_template(name).render(values)
        (folder / name.removesuffix(".jinja")).write_text(text + "\n", encoding="utf-8")
    shutil.copyfile(TEMPLATES / "logo.png", folder / "logo.png")


def _terms(file: TextFile) -> str:
    text = file.read()
    if not text.strip():
        raise file.error(None, "it is empty, and Codabench wants terms.", "Write them, or leave out --terms.")
    return text
