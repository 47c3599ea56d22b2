"""Accuracy, time and memory of `hmm` beside eflomal and fast_align: whole processes, every sentence aligned.

    python benchmarks/aligners.py --peers VENV/bin/python [--corpus small,100000,all] [--system hmm,eflomal,fast_align]

VENV holds eflomal and systran-align, which wraps fast_align. A corpus is `small` (the dev sets), or a number of
English-French training pairs, or `all` of them. Every program gets the same lower-cased file.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from measuring import SHAREDTASK, measure

import sharedtask
from sharedtask import Split
from sharedtask_wordalign.examples import Links, ParallelText
from sharedtask_wordalign.metrics import matches
from sharedtask_wordalign.symmetrize import symmetrize

FAST_ALIGN = """
import itertools, sys, systran_align
text, out = sys.argv[1:]
tables = out + ".forward-table", out + ".reverse-table"
systran_align.generate_alignment_probabilities(
    text, *tables, favor_diagonal=True, optimize_tension=True, variational_bayes=True
)
aligner = systran_align.Aligner(*tables)
with open(text, encoding="utf-8") as lines, open(out, "w") as links:
    while batch := [line.rstrip("\\n").split(" ||| ") for line in itertools.islice(lines, 10_000)]:
        for result in aligner.align_batch(*([pair[side].split(" ") for pair in batch] for side in (0, 1))):
            print(*(f"{i}-{j}" for i, j in result["alignments"]), file=links)
"""
PEERS = ("eflomal", "fast_align")


class Corpus(NamedTuple):
    name: str
    train: ParallelText
    scored: Split


class Result(NamedTuple):
    aer: float
    seconds: float
    gigabytes: float


def corpora(wanted: list[str], data: Path, home: Path) -> Iterator[Corpus]:
    read = sharedtask.get_task("wordalign").read_split
    if "small" in wanted:
        sharedtask.import_data("wordalign", [data / "xl-wa"], dataset="xl-wa")
        for title, parent in (("", data / "wordalign"), ("XL-WA ", home / "data/wordalign/xl-wa")):
            for folder in sorted(parent.glob("*-*")):
                yield Corpus(f"{title}{folder.name} dev", read(folder, "train").inputs, read(folder, "dev"))
    if sizes := [size for size in wanted if size != "small"]:
        sharedtask.import_data("wordalign", sorted(data.glob("wpt-archives/English-French.*")), dataset="wpt03")
        folder = home / "data/wordalign/wpt03/en-fr"
        text = read(folder, "train").inputs
        for train in (text if size == "all" else text[: int(size)] for size in sizes):
            yield Corpus(f"en-fr test, {len(train):,} pairs", train, read(folder, "test"))


def write_corpus(corpus: Corpus, path: Path) -> None:
    """The scored pairs come first. The peers refuse a training pair with an empty side."""
    pairs = chain(corpus.scored.inputs, filter(all, corpus.train))
    with path.open("w", encoding="utf-8") as file:
        file.writelines(" ||| ".join(map(" ".join, pair)).lower() + "\n" for pair in pairs)


def command_for(system: str, peers: Path, text: Path, out: Path) -> list[Any]:
    if system == "eflomal":
        return [peers.with_name("eflomal-align"), "--overwrite", "-i", text, "-f", out, "-r", f"{out}.reverse"]
    if system == "fast_align":
        return [peers, "-c", FAST_ALIGN, text, out]
    predict = [*SHAREDTASK, "predict", "--task", "wordalign", "--system", system]
    return [*predict, "--input", text, "--out", out]


def error_rate(system: str, out: Path, gold: Links) -> float:
    """eflomal gets the better of two heuristics. systran-align offers only its own merged links."""

    def read(path: Path) -> Links:
        with path.open() as file:
            lines = islice(file, len(gold))
            return Links.of([tuple(map(int, link.split("-"))) for link in line.split()] for line in lines)

    choices = [read(out)]
    if system == "eflomal":
        reverse = read(Path(f"{out}.reverse"))
        choices = [symmetrize(choices[0], reverse, heuristic) for heuristic in ("intersect", "grow-diag-final-and")]
    credits = [np.sum(matches(links.keys(), gold)) / (len(links.source) + gold.is_sure.sum()) for links in choices]
    return float(100 - 100 * max(credits))


def show(corpus: str, results: dict[str, Result]) -> None:
    first = next(iter(results.values()))
    for system, (aer, seconds, gigabytes) in results.items():
        print(f"| {corpus} | {system} | {aer:.2f} | {seconds:.1f} | {seconds / first.seconds:.1f} | {gigabytes:.2f} |")
    sys.stdout.flush()


def benchmark(arguments: argparse.Namespace, home: Path) -> None:
    text, out = home / "text", home / "links"
    systems = [system for system in arguments.system if arguments.peers or system not in PEERS]
    text.write_text("a ||| b\n")
    measure(command_for("hmm", arguments.peers, text, out))  # compiles, if this installation has not yet
    print("| Corpus | System | AER | Seconds | Times the first's | Peak GB |\n|---|---|---|---|---|---|")
    xl_wa = []
    for corpus in corpora(arguments.corpus, arguments.data, home):
        write_corpus(corpus, text)
        results = {}
        for system in systems:
            cost = measure(command_for(system, arguments.peers, text, out))
            aer = error_rate(system, out, corpus.scored.gold.without_null())
            results[system] = Result(aer, cost.seconds, cost.gigabytes)
        show(corpus.name, results)
        xl_wa += [results] * corpus.name.startswith("XL-WA")
    if xl_wa:
        show("XL-WA dev, mean", {system: Result(*np.mean([row[system] for row in xl_wa], 0)) for system in systems})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data")
    parser.add_argument("--peers", type=Path, help="a Python that has eflomal and systran-align")
    parser.add_argument("--corpus", type=lambda text: text.split(","), default=["small", "100000"])
    parser.add_argument("--system", type=lambda text: text.split(","), default=["hmm", *PEERS])
    with tempfile.TemporaryDirectory() as home:
        os.environ["SHAREDTASK_HOME"] = home
        benchmark(parser.parse_args(), Path(home))


if __name__ == "__main__":
    main()
