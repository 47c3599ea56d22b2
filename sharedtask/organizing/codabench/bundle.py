"""The bundle: `competition.yaml`, its pages, each phase's reference data, the scoring program and its Dockerfile."""

from __future__ import annotations

import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from sharedtask.base.errors import InputError, UsageError, unknown
from sharedtask.base.files import write_json, write_toml
from sharedtask.base.names import slug
from sharedtask.contract.rules import Phase
from sharedtask.contract.task import Split, Task
from sharedtask.data.phases import objection, phase_named
from sharedtask.data.protocol import Evaluation
from sharedtask.data.store import Data, open_data
from sharedtask.discovery.registry import get_task
from sharedtask.display.tables import Table
from sharedtask.organizing.codabench.program import GOLD, INPUTS, SETTINGS, Column, Settings
from sharedtask.organizing.codabench.schedule import schedule
from sharedtask.organizing.codabench.vendoring import vendor
from sharedtask.organizing.release import TASK_FILE, new_output, standalone_rules, write_part
from sharedtask.results.record import SystemInfo
from sharedtask.results.scores import new_run, score_subset
from sharedtask.text.text_file import TextFile

TEMPLATES = Path(__file__).with_name("templates")
PROGRAM = "scoring_program"
KEY_LENGTH, BOARD_TITLE_LENGTH = 36, 64


@dataclass(frozen=True)
class Bundle:
    path: Path
    competition: dict[str, Any]
    """The content of `competition.yaml`."""
    notes: list[str]


def export_codabench(
    task: str | Path | Task,
    out: str | Path,
    *,
    phases: Sequence[str] = (),
    split: str | None = None,
    starts: Mapping[str, str | date] | None = None,
    track: str | None = None,
    dataset: str | None = None,
    data: str | Path | None = None,
    subsets: str | Sequence[str] | None = None,
    options: Mapping[str, Any] | None = None,
    image: str | None = None,
    terms: str | Path | None = None,
) -> Bundle:
    """Write a competition for one track to a new zip or folder: with the task's phases, or with one on `split`."""
    import yaml

    chosen = get_task(task, options)
    rules, planned = chosen.rules, _phases(chosen, phases, split)
    if track and track not in rules.tracks:
        raise unknown("track", track, rules.tracks)
    track, dates = track or next(iter(rules.tracks)), schedule(planned, starts or {})
    opened = {
        name: open_data(chosen, dataset or (None if data else rules.dataset_of(phase) or None), data)
        for name, phase in planned.items()
    }
    gold = {name: _gold(opened[name], name, phase, subsets) for name, phase in planned.items()}
    columns = _columns(chosen, next(iter(opened.values())), gold)
    image = image or f"sharedtask-{slug(rules.name).lower()}:{slug(str(rules.version))}"
    competition = _competition(chosen, track, planned, dates, columns, image)
    with new_output(Path(out), [each.folder for each in opened.values()]) as folder:
        for name, phase in planned.items():
            settings = {"track": track, "split": phase.split, "columns": list(columns)}
            _write_reference(chosen, folder / f"reference_{name}", gold[name], settings)
        requirements = vendor(chosen, chosen.offers.metrics, folder / PROGRAM / "lib")
        values = {"rules": rules, "track": track, "task": chosen, "overview": _overview(chosen, competition)}
        values |= {"python": "{}.{}".format(*sys.version_info)}
        _write_fixed_files(folder, values | {"requirements": shlex.join(requirements)})
        if terms:
            (folder / "terms.md").write_text(_terms(TextFile(Path(terms))), encoding="utf-8")
        (folder / "competition.yaml").write_text(yaml.safe_dump(competition, sort_keys=False), encoding="utf-8")
    notes = [f"Build the bundle's Dockerfile as {image}, and push it to where Codabench's workers can pull it."]
    notes += [f"This is the {track} track; export each other one with --track."] * (len(rules.tracks) > 1)
    if rules.ranking.by == "subset" and any(len(parts) > 1 for parts in gold.values()):
        notes.append("Codabench ranks one column, here the mean. To rank each subset, export each with --subset.")
    for name, phase in planned.items():
        inputs = {subset: part.inputs for subset, part in gold[name].items()}
        if name in rules.phases and not split and objection(chosen, phase, phase.split, inputs):
            notes.append(f"The data is not what task.toml pins for the {name} phase, so `submit` will refuse it.")
    return Bundle(Path(out), competition, notes)


def _phases(task: Task, names: Sequence[str], split: str | None) -> dict[str, Phase]:
    if names and split:
        raise UsageError("give --phase or --split, not both.")
    if split not in (None, "dev", "test"):
        raise unknown("split", str(split), ("dev", "test"))
    if split or not (names or task.rules.phases):
        return {"development": Phase(split="dev")} if split == "dev" else {"evaluation": Phase()}
    wanted = {name: phase_named(task, name) for name in names}
    return {name: phase for name, phase in task.rules.phases.items() if name in wanted or not wanted}


def _gold(data: Data, name: str, phase: Phase, wanted: str | Sequence[str] | None) -> dict[str, Split]:
    subsets = data.select(wanted)
    # A subset without a dev set sits a dev phase out, but no subset may be missing from a test.
    subsets = (
        [s for s in subsets if data.has(s, "dev")] if phase.split == "dev" else subsets if wanted else data.subsets
    )
    parts = {subset: data.read(subset, phase.split) for subset in subsets if data.has(subset, phase.split)}
    lacking = [subset for subset in subsets if subset not in parts or parts[subset].gold is None]
    if lacking or not parts:
        raise InputError(
            f"the {name} phase needs {phase.split} gold, which {data.name} lacks for {', '.join(lacking) or 'all'}.\n"
            "Import it, name its folder with --data, or choose another --split or --subset."
        )
    return parts


def _columns(task: Task, data: Data, gold: Mapping[str, Mapping[str, Split]]) -> dict[Column, bool]:
    """The ranking score overall, by group and by subset, then the other scores. True where lower is better."""
    subsets = {subset: part for parts in gold.values() for subset, part in parts.items()}
    # Scoring some gold against itself tells which scores there are.
    subset, part = next(iter(subsets.items()))
    trial = new_run(task, data, SystemInfo(name="gold"), "", "", [Evaluation(subset, "", part)])
    score_subset(task, trial, subset, part, part.gold)
    groups = [name for name, members in task.rules.groups.items() if members and subsets.keys() >= set(members)]
    ranked = [(trial.ranked_by, over) for over in (["", *groups, *sorted(subsets)] if len(subsets) > 1 else [""])]
    columns: dict[Column, bool] = {}
    for name, over in dict.fromkeys([*ranked, *((name, "") for name in trial.score_info)]):
        key, info = f"{name}_{over}" if over else name, trial.score_info[name]
        if len(key) > KEY_LENGTH or any(column.key == key for column in columns):
            key = f"{key[: KEY_LENGTH - 5]}_{len(columns)}"
        columns[Column(key, f"{info.label} {over}".strip()[:KEY_LENGTH], name, over)] = info.lower_is_better
    return columns


def _competition(
    task: Task,
    track: str,
    phases: Mapping[str, Phase],
    dates: Mapping[str, dict[str, str]],
    columns: Mapping[Column, bool],
    image: str,
) -> dict[str, Any]:
    title = (task.rules.title or task.name) + f" ({track} track)" * (len(task.rules.tracks) > 1)
    board = [
        {"index": index, "key": column.key, "title": column.title, "sorting": "asc" if lower else "desc"}
        for index, (column, lower) in enumerate(columns.items())
    ]
    return {
        "version": 2,
        "title": title,
        "image": "logo.png",
        "terms": "terms.md",
        "docker_image": image,
        "pages": [{"title": "Overview", "file": "overview.md"}],
        "tasks": [
            {"index": index, "name": f"{task.name} {name}", "description": title}
            | {"scoring_program": PROGRAM, "reference_data": f"reference_{name}"}
            for index, name in enumerate(phases)
        ],
        "phases": [
            {"index": index, "name": phase.title or name, "description": f"Predictions for the {phase.split} set"}
            | dates[name]
            | ({"max_submissions": phase.max_submissions} if phase.max_submissions else {})
            | {"tasks": [index]}
            for index, (name, phase) in enumerate(phases.items())
        ],
        "leaderboards": [{"index": 0, "title": title[:BOARD_TITLE_LENGTH], "key": "main", "columns": board}],
    }


def _overview(task: Task, competition: Mapping[str, Any]) -> str:
    keys = {
        "name": "Phase",
        "description": "Takes",
        "start": "Starts (UTC)",
        "end": "Ends (UTC)",
        "max_submissions": "Submissions",
    }
    rows = [[phase.get(key) for key in keys] for phase in competition["phases"]]
    ranking, score = task.rules.ranking, competition["leaderboards"][0]["columns"][0]["title"]
    captions = [f"Submissions are ranked by {score}{', and must cover every subset' * (ranking.by == 'average')}."]
    captions += ["The winner is the best open-source system."] * (ranking.winner == "open-source")
    return Table(competition["title"], list(keys.values()), rows, captions=captions).markdown()


def _write_reference(task: Task, folder: Path, gold: Mapping[str, Split], settings: dict[str, Any]) -> None:
    for subset, part in gold.items():
        write_part(task, folder / GOLD, subset, settings["split"], part)
        write_part(task, folder / INPUTS, subset, settings["split"], Split(part.inputs))
    if not (is_installed := task.offers.is_installed):
        write_toml(folder / TASK_FILE, standalone_rules(task))
    name = task.name if is_installed else TASK_FILE
    write_json(folder / SETTINGS, Settings(task=name, options=vars(task.for_own_files().options), **settings))


def _write_fixed_files(folder: Path, values: Mapping[str, Any]) -> None:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(loader=FileSystemLoader(TEMPLATES), undefined=StrictUndefined, trim_blocks=True)
    for name in environment.list_templates(["jinja"]):
        text = environment.get_template(name).render(values)
        (folder / name.removesuffix(".jinja")).write_text(text + "\n", encoding="utf-8")
    shutil.copyfile(TEMPLATES / "logo.png", folder / "logo.png")


def _terms(file: TextFile) -> str:
    if not (text := file.read()).strip():
        raise file.error(None, "it is empty, and Codabench wants terms.", "Write them, or leave out --terms.")
    return text
