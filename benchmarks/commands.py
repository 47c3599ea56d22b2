"""Every command and its Python call, on the sample, on the real data and on ten times the real data.

    python benchmarks/commands.py [--data ../shared/data] [--task multilexnorm,wordalign] [--sizes 1,10]

A command's time is its whole process; a call's is taken in a process that has its imports behind it. The larger data
repeats the real data with a tenth of each copy's words changed, so that the vocabulary grows too.
"""

import argparse
import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

from measuring import SHAREDTASK, measure

import sharedtask as st
from sharedtask import Sentences, Split, Table
from sharedtask.data.store import open_data
from sharedtask_wordalign.examples import ParallelText

SYSTEMS = {"multilexnorm": ("lai", "mfr", "en"), "wordalign": ("diagonal", "dice", "ro-en")}
Case = tuple[str, str, Callable[[], object]]


def cases(task: str, data: Path) -> Iterator[Case]:
    """A label, the command line and the same as a call. Whatever one writes to `out` is removed after it."""
    weak, system, subset = SYSTEMS[task]
    on = f"--task {task} --data {shlex.quote(str(data))}"
    files = st.get_task(task).split_files(data / subset, "train")
    text = " ".join(f"--input {shlex.quote(str(path))}" for path in files)
    st.run(task, weak, data=data)
    st.run(task, system, data=data, out="inbox/team", save_model="model")
    yield "data stats", f"data stats {on}", lambda: st.data_stats(task, data=data)
    yield (
        "data import",
        f"data import --task {task} --dataset x {shlex.quote(str(data))}",
        lambda: st.import_data(task, [data], dataset="x"),
    )
    yield "run --no-log", f"run {on} --system {system} --no-log", lambda: st.run(task, system, data=data, log=False)
    yield "run", f"run {on} --system {system}", lambda: st.run(task, system, data=data)
    yield "score", f"score {on} --pred inbox/team", lambda: st.score(task, "inbox/team", data=data)
    yield "validate", f"validate {on} --pred inbox/team", lambda: st.validate(task, "inbox/team", data=data)
    yield "train", f"train {on} --system {system} --out out", lambda: st.train(task, system, "out", data=data)
    yield (
        "predict",
        f"predict --task {task} --model model --subset {subset} {text} --out out",
        lambda: st.predict(task, files, "out", model="model", subset=subset),
    )
    yield "leaderboard", f"leaderboard --task {task}", lambda: st.leaderboard(task)
    yield "compare", f"compare --task {task} {weak} {system}", lambda: st.compare(task, weak, system)
    yield "errors", f"errors --task {task} {system}", lambda: st.error_analysis(task, system)
    yield "report", f"report --task {task} --out out", lambda: st.report(task, "out")
    yield "rescore", f"rescore --task {task} {system}", lambda: st.rescore(task, [system])
    yield (
        "submit",
        f"submit {on} --pred inbox/team --no-phase --out out",
        lambda: st.submit(task, "inbox/team", "out", data=data, any_inputs=True),
    )
    yield "score-all", f"score-all {on} inbox --no-log", lambda: st.score_all(task, "inbox", data=data, log=False)
    yield "export data", f"export data {on} --out out", lambda: st.export_data(task, "out", data=data)
    yield (
        "export codabench",
        f"export codabench {on} --split dev --subset {subset} --out out",
        lambda: st.export_codabench(task, "out", data=data, split="dev", subsets=subset),
    )
    yield "sync", "sync inbox/team", lambda: st.sync(["inbox/team"])


def enlarge(task: st.Task, source: Path, target: Path, times: int) -> Path:
    def varied(column: object, copy: int) -> object:
        if isinstance(column, ParallelText):
            return ParallelText(varied(column.source, copy), varied(column.target, copy))
        if isinstance(column, Sentences):
            words = [f"{word}{copy}" if len(word) % 10 == 7 else word for word in column.words]
            return Sentences.compact(column.ids, column.offsets, words)
        return column

    data = open_data(task, folder=source)
    for subset, splits in data.parts.items():
        (target / subset).mkdir(parents=True)
        for split in splits:
            examples = data.read(subset, split)
            columns = (column for column in (examples.inputs, examples.gold) if column is not None)
            joined = (type(column).concat([varied(column, copy) for copy in range(times)]) for column in columns)
            task.write_split(target / subset, split, Split(*joined))
    return target


def time_cases(task: str, data: Path) -> Iterator[tuple[str, float, float]]:
    for label, command, call in cases(task, data):
        process = measure([*SHAREDTASK, *shlex.split(command)]).seconds
        remove_output()
        began = time.perf_counter()
        call()
        yield label, process, time.perf_counter() - began
        remove_output()


def remove_output() -> None:
    for path in Path().glob("out*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def light_commands(data: Path | None) -> Table:
    commands = {"--help": ["--help"], "list systems": ["list", "systems"]}
    commands["new system"] = ["new", "system", "mine", "--task", "multilexnorm", "--out", "out"]
    if data:
        on = ["--task", "multilexnorm", "--data", str(data)]
        st.run("multilexnorm", "mfr", data=data, subsets="en", out="en-run")
        commands["score, one language"] = ["score", *on, "--pred", "en-run/en/dev.norm.pred"]
        commands["run mfr, 12 languages, logged"] = ["run", *on, "--system", "mfr"]
    table = Table("Light commands, median of five", ["Command", "Seconds to the first line", "Seconds in all"])
    for label, command in commands.items():
        runs = [(measure([*SHAREDTASK, *command]), remove_output())[0] for _ in range(5)]
        table.rows.append([label, sorted(run.first_output for run in runs)[2], sorted(runs)[2].seconds])
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--task", default=",".join(SYSTEMS))
    parser.add_argument("--sizes", default="1,10", help="multiples of the real data")
    arguments = parser.parse_args()
    real = arguments.data.resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["SHAREDTASK_HOME"] = str(Path(scratch, "home"))
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        print(light_commands(real / "multilexnorm" if real.is_dir() else None).markdown(), flush=True)
        for name in filter(None, arguments.task.split(",")):
            task, rows = st.get_task(name), {}
            sizes = {"Sample": task.rules.datasets["sample"].path}
            for times in map(int, arguments.sizes.split(",")) if (real / name).is_dir() else ():
                larger = Path(scratch, f"{name}-{times}")
                sizes[f"{times}× real"] = real / name if times == 1 else enlarge(task, real / name, larger, times)
            for data in sizes.values():
                with tempfile.TemporaryDirectory() as folder, chdir(folder):
                    os.environ["SHAREDTASK_HOME"] = str(Path(folder, "home"))
                    for label, process, call in time_cases(name, data):
                        rows.setdefault(label, [label]).extend([process, call])
            headings = ["Command", *(f"{size}: {way}" for size in sizes for way in ("command", "call"))]
            print(
                Table(f"{name} with {SYSTEMS[name][1]}, in seconds", headings, list(rows.values())).markdown(),
                flush=True,
            )


if __name__ == "__main__":
    main()
