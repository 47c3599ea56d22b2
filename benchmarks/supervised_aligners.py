"""What gold links do for `hmm`, `hybrid` and `tuned`: AER on a held-out part of each dev set.

    python benchmarks/supervised_aligners.py [--system hmm,hybrid,tuned] [--subset ro-en,de-en] [--gold-pairs N]
    python benchmarks/supervised_aligners.py --system embed,tuned --subset ro-en --gold-from de-en,zh-en

A set of 200 pairs or more is cut once, and a smaller one is cross-validated in five stretches. For en-fr the test set
is cut, or with `--gold-from en-fr` scored whole. `--gold-from` learns from those pairs' dev gold, and from none of the
scored set's. `--param` is for the neural systems, as in `--param precision=float32`.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import sharedtask
from sharedtask import Context, Split, Training
from sharedtask_wordalign.examples import Links, ParallelText
from sharedtask_wordalign.metrics import matches
from sharedtask_wordalign.systems import SYSTEMS

# The cuts of ro-en and en-fr have the sizes that published supervised aligners use.
GOLD_PAIRS = {"ro-en": 150, "de-en": 200, "ja-en": 200, "zh-en": 200, "en-fr": 300}
FOLDS = 5
FRENCH_PAIRS = 100_000


def aer(links: Links, gold: Links) -> float:
    gold = gold.without_null()
    in_sure, in_probable = matches(links.keys(), gold)
    return float(100 - 100 * (in_sure.sum() + in_probable.sum()) / (len(links.source) + gold.is_sure.sum()))


def print_row(name: str, values: Any, decimals: int = 2) -> None:
    print("|", " | ".join([name, *(f"{value:.{decimals}f}" for value in values)]), "|", flush=True)


def find_folders(data: Path, home: Path, with_french: bool) -> dict[str, Path]:
    sharedtask.import_data("wordalign", [data / "xl-wa"], dataset="xl-wa")
    if with_french:
        sharedtask.import_data("wordalign", sorted(data.glob("wpt-archives/English-French.*")), dataset="wpt03")
    folders = [*sorted(data.glob("wordalign*/*-*")), *sorted(home.glob("data/wordalign/*/*-*"))]
    return {folder.name: folder for folder in folders if folder.is_dir()}


def read(folder: Path, split: str) -> Split:
    return sharedtask.get_task("wordalign").read_split(folder, split)


def trials(folder: Path, other_gold: list[Split], gold_pairs: int | None) -> Iterator[tuple[Training, Any, Links]]:
    """The training data, the inputs to align and their gold."""
    scored = read(folder, "test" if folder.name == "en-fr" else "dev")
    text = read(folder, "train").inputs[:FRENCH_PAIRS] if any(folder.glob("train.*")) else scored.inputs[:0]

    def training(labelled: ParallelText, gold: Links) -> Training:
        return Training(ParallelText.concat([text, labelled]), labelled, gold)

    if other_gold:
        labelled = ParallelText.concat([split.inputs for split in other_gold])
        yield training(labelled, Links.concat([split.gold for split in other_gold])), scored.inputs, scored.gold
        return
    rows = np.arange(len(scored.inputs))
    for held_out in [rows[GOLD_PAIRS[folder.name] :]] if folder.name in GOLD_PAIRS else np.array_split(rows, FOLDS):
        rest = np.setdiff1d(rows, held_out)[:gold_pairs]
        train = training(scored.inputs.take(rest), scored.gold.take(rest))
        yield train, scored.inputs.take(held_out), scored.gold.take(held_out)


def measure(name: str, cases: list[tuple[Training, Any, Links]], arguments: argparse.Namespace) -> list[float]:
    """AER with gold, AER of the same fit without its last stage, and the CPU seconds of a fit."""
    [system_class] = [system for system in SYSTEMS if system.name == name]
    found, without, seconds = [], [], []
    for train, inputs, _ in cases:
        system: Any = system_class(**({} if name == "hmm" else dict(arguments.param)))
        system.context = Context("benchmark", (), inputs, Path(), arguments.seed, arguments.threads)
        start = time.process_time()
        system.fit(train)
        seconds.append(time.process_time() - start)
        found.append(system.predict(inputs))
        setattr(system, "network" if name == "tuned" else "correction", None)
        without.append(system.predict(inputs))
    gold = Links.concat([gold for _, _, gold in cases])
    return [aer(Links.concat(found), gold), aer(Links.concat(without), gold), float(np.mean(seconds))]


def main() -> None:
    def listed(text: str) -> list[str]:
        return text.split(",")

    def parameter(text: str) -> tuple[str, Any]:
        name, value = text.split("=")
        return name, int(value) if value.isdigit() else value

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data")
    parser.add_argument("--system", type=listed, default=["hmm"])
    parser.add_argument("--subset", type=listed, default=[])
    parser.add_argument("--gold-from", type=listed, default=[])
    parser.add_argument("--gold-pairs", type=int, help="learn from only so many")
    parser.add_argument("--param", type=parameter, action="append", default=[])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    print(
        "| Pair | System | AER | Without the classifier; for tuned, hybrid | CPU seconds to fit |\n" + "|---" * 5 + "|"
    )
    with tempfile.TemporaryDirectory() as home:
        os.environ["SHAREDTASK_HOME"] = home
        folders = find_folders(arguments.data, Path(home), "en-fr" in arguments.subset)
        other_gold = [read(folders[name], "dev") for name in arguments.gold_from]
        for subset in arguments.subset or folders:
            cases = list(trials(folders[subset], other_gold, arguments.gold_pairs))
            for system in arguments.system:
                print_row(f"{subset} | {system}", measure(system, cases, arguments))


if __name__ == "__main__":
    main()
