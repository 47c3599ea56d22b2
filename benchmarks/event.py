"""`score-all` on a large event, and once more with nothing new.

    python benchmarks/event.py [--data ../shared/data] [--teams 100] [--submissions 10]

The test gold is withheld, so each MultiLexNorm language's last labelled sentences stand in for it, as many as its test
set has. Each submission is a zip with its own random share of the gold's normalizations.
"""

import argparse
import os
import random
import tempfile
import zipfile
from pathlib import Path

from measuring import SHAREDTASK, measure

import sharedtask as st
from sharedtask.tracking.reading import logged_runs

TASK = 'name = "event"\nextends = "multilexnorm"\ndatasets.tweets.path = "data"\nphases.final.max_submissions = 1000\n'


def sentences(path: Path) -> list[list[list[str]]]:
    blocks = path.read_text(encoding="utf-8").split("\n\n") if path.exists() else []
    return [
        [[*line.split("\t"), ""][:2] for line in block.strip("\n").split("\n")] for block in blocks if block.strip()
    ]


def text(gold: list[list[list[str]]], share: float, chance: random.Random) -> str:
    def line(raw: str, norm: str) -> str:
        return f"{raw}\t{norm if raw == norm or chance.random() < share else raw}\n"

    return "".join("".join(line(*token) for token in sentence) + "\n" for sentence in gold)


def prepare(source: Path, teams: int, submissions: int) -> int:
    """Write the task and the inbox in the working folder, and return the number of sentences."""
    chance = random.Random(0)
    st.import_data("multilexnorm", source / "multilexnorm")
    gold = {}
    for folder in sorted(Path(os.environ["SHAREDTASK_HOME"]).glob("data/multilexnorm/*/*/")):
        labelled = sentences(folder / "train.norm") + sentences(folder / "dev.norm")
        size = len(sentences(folder / "test.norm"))
        gold[folder.name] = labelled[-size:]
        Path("data", folder.name).mkdir(parents=True)
        Path("data", folder.name, "test.norm").write_text(text(labelled[-size:], 1, chance), encoding="utf-8")
        Path("data", folder.name, "train.norm").write_bytes((folder / "train.norm").read_bytes())
    Path("task.toml").write_text(TASK)
    # A few outputs for each language are combined at random, which keeps the preparation short.
    outputs = {name: [text(own, 0.3 + step / 20, chance) for step in range(10)] for name, own in gold.items()}
    for team in range(teams):
        Path(f"inbox/team{team}").mkdir(parents=True)
        for number in range(submissions):
            with zipfile.ZipFile(
                f"inbox/team{team}/run{number}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
            ) as out:
                for name, own in outputs.items():
                    out.writestr(f"{name}/test.norm.pred", chance.choice(own))
    return sum(map(len, gold.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--teams", type=int, default=100)
    parser.add_argument("--submissions", type=int, default=10)
    given = parser.parse_args()
    source = given.data.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["SHAREDTASK_HOME"] = str(Path(scratch, "home"))
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        size = prepare(source, given.teams, given.submissions)
        command = [*SHAREDTASK, "score-all", "--task", "task.toml", "inbox"]
        rows = [
            ["Scored and logged, in a new store", measure(command).seconds],
            ["Again, with nothing new", measure(command, 3).seconds],
            [
                "Again, with feedback and grades",
                measure([*command, "--feedback", "pages", "--grades", "g.csv"]).seconds,
            ],
        ]
        logged = len(logged_runs("event"))
        assert logged == given.teams * given.submissions, logged
        os.chdir(source)
    title = f"{given.teams} teams with {given.submissions} submissions each, of {size:,} sentences"
    print(st.Table(title, ["What", "Seconds"], rows).markdown())


if __name__ == "__main__":
    main()
