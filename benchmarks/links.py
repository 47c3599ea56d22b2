"""Aligners on one's own text: a long stream, scores for filtering, `dice` as the text grows, and very long pairs.

    python benchmarks/links.py [--part stream,scores,dice,long] [--pairs 10000000] [--released VENV/bin/python]

The text is the Hansards' training set, which the stream repeats. `--released` adds another release of sharedtask.
"""

import argparse
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from itertools import chain, cycle, islice
from pathlib import Path

import numpy as np
from measuring import SHAREDTASK, measure
from scipy.stats import mannwhitneyu

import sharedtask
from sharedtask.toolkit import open_output
from sharedtask_wordalign.examples import Links, ParallelText, SentencePair, link_keys

PREDICT = ["predict", "--task", "wordalign"]
FAULTS = ("mismatched", "copied", "repeated", "cut short")
FAULT_SHARES = (1 / 3, 1 / 3, 1 / 6, 1 / 6)
LONG_TOKENS, LONG_PAIRS = 1500, 20


def hansards(data: Path, home: Path) -> ParallelText:
    sharedtask.import_data("wordalign", sorted(data.glob("wpt-archives/English-French.*")), dataset="wpt03")
    text: ParallelText = (
        sharedtask.get_task("wordalign").read_split(home / "data/wordalign/wpt03/en-fr", "train").inputs
    )
    return text.take(np.flatnonzero((text.source.lengths > 0) & (text.target.lengths > 0)))


def write(path: Path, pairs: Iterator[SentencePair] | ParallelText | list[SentencePair], count: int = 0) -> Path:
    """With a `count`, the pairs are repeated until there are as many."""
    lines = (f"{' ||| '.join(map(' '.join, pair))}\n".encode() for pair in pairs)
    repeated = islice(cycle(lines), count) if count else lines
    with open_output(path) as stream:
        while block := b"".join(islice(repeated, 20_000)):
            stream.write(block)
    return path


def stream(text: ParallelText, arguments: argparse.Namespace, home: Path) -> None:
    whole = write(home / "whole", text)
    packed = write(home / "stream.zst", text, arguments.pairs)
    measure([*SHAREDTASK, "train", "--task", "wordalign", "--system", "hmm", "--input", whole, "--out", home / "model"])
    learn, apply = [*PREDICT, "--system", "hmm"], [*PREDICT, "--model", home / "model"]
    cases = {
        "plain file, --system hmm": ([*SHAREDTASK, *learn, "--input", whole], len(text)),
        "zstd, --system hmm": ([*SHAREDTASK, *learn, "--input", packed], arguments.pairs),
        "zstd, --model": ([*SHAREDTASK, *apply, "--input", packed], arguments.pairs),
    }
    if arguments.released:
        released = [arguments.released, *SHAREDTASK[1:]]
        measure([*released, *learn, "--input", write(home / "tiny", text[:1])])
        cases["plain file, --system hmm, released"] = [*released, *learn, "--input", whole], len(text)
        cases["plain file, --model, released"] = [*released, *apply, "--input", whole], len(text)
    print("| Input | Pairs | Seconds | Pairs a second | Peak GB |\n|---|---|---|---|---|")
    for name, (command, pairs) in cases.items():
        cost = measure([*command, "--out", home / "out"])
        with (home / "out").open("rb") as lines:
            assert sum(1 for _ in lines) == pairs
        print(f"| {name} | {pairs:,} | {cost.seconds:.1f} | {pairs / cost.seconds:,.0f} | {cost.gigabytes:.2f} |")


def spoiled(text: ParallelText) -> tuple[list[SentencePair], np.ndarray]:
    """The pairs with a tenth of their targets spoiled, and each one's fault."""
    random, clean = np.random.default_rng(1), list(text)
    faults = random.choice(["", *FAULTS], len(clean), p=[0.9, *(share / 10 for share in FAULT_SHARES)])
    pairs = []
    for (source, target), fault in zip(clean, faults, strict=True):
        targets = {
            "": target,
            "mismatched": clean[random.integers(len(clean))].target,
            "copied": source,
            "repeated": [target[random.integers(len(target))]] * max(len(target), 3),
            "cut short": target[: max(len(target) // 4, 1)],
        }
        pairs.append(SentencePair(*([token.lower() for token in side] for side in (source, targets[fault]))))
    return pairs, faults


def scores(text: ParallelText, arguments: argparse.Namespace, home: Path) -> None:
    pairs, faults = spoiled(text[: arguments.sample])
    corpus, out = write(home / "spoiled", pairs), home / "scores"
    seconds = measure([*SHAREDTASK, "links", "score", "--input", corpus, "--out", out]).seconds
    found = {"`links score`": (np.loadtxt(out), seconds)}
    if eflomal := shutil.which("eflomal-align"):
        directions = home / "forward", home / "reverse"
        seconds = measure([eflomal, "--overwrite", "-i", corpus, "-F", directions[0], "-R", directions[1]]).seconds
        costs = np.nan_to_num([np.loadtxt(path) for path in directions], nan=1e9, posinf=1e9)
        found["eflomal, the mean of both directions"] = -costs.mean(axis=0), seconds
        found["eflomal, the worse direction"] = -costs.max(axis=0), seconds
    print(f"| AUC on {len(pairs):,} pairs | All | {' | '.join(FAULTS)} | Seconds |\n{'|---' * 7}|")
    for name, (values, seconds) in found.items():
        good, kinds = values[faults == ""], [faults != "", *(faults == fault for fault in FAULTS)]
        areas = [mannwhitneyu(good, values[bad]).statistic / len(good) / bad.sum() for bad in kinds]
        print(f"| {name} | {' | '.join(f'{area:.3f}' for area in areas)} | {seconds:.1f} |")


def dice(text: ParallelText, arguments: argparse.Namespace, home: Path) -> None:
    print("| `dice`, trained on what it aligns | CPU seconds to predict | Microseconds a pair |\n|---|---|---|")
    for size in (arguments.sample // 3, 10 * (arguments.sample // 3)):
        part = text[:size]
        model = sharedtask.train("wordalign", "dice", examples=list(part))
        pairs, began = list(part), time.process_time()
        model.predict(pairs)
        seconds = time.process_time() - began
        print(f"| {len(part):,} pairs | {seconds:.2f} | {seconds / len(part) * 1e6:.0f} |")


def long(text: ParallelText, arguments: argparse.Namespace, home: Path) -> None:
    """The model has seen the first pairs. Each long pair joins consecutive ones from all over the text."""
    model = sharedtask.train("wordalign", "hmm", examples=list(text[: arguments.sample]))
    print(f"| {LONG_PAIRS} pairs of {LONG_TOKENS:,} tokens | Links lost | In the worst pair |\n|---|---|---|")
    for name, left_out in (("As they are", ()), ("Without . ? and !", (".", "?", "!"))):
        lost = []
        for start in np.linspace(0, len(text) - 500, LONG_PAIRS, dtype=int).tolist():
            pairs = [[[t for t in side if t not in left_out] for side in pair] for pair in text[start : start + 500]]
            pairs = pairs[: np.searchsorted(np.cumsum([len(source) for source, _ in pairs]), LONG_TOKENS)]
            parts, links = ParallelText.of(pairs), Links.of(model.predict(pairs))
            rows = links.rows
            starts = parts.source.offsets[rows], parts.target.offsets[rows]
            one_by_one = link_keys(np.zeros_like(rows), links.source + starts[0], links.target + starts[1])
            joined = [list(chain(*side)) for side in zip(*pairs, strict=True)]
            lost.append(1 - np.isin(one_by_one, Links.of(model.predict([joined])).keys()).mean())
        print(f"| {name} | {np.mean(lost):.1%} | {max(lost):.1%} |")


def main() -> None:
    parts = {part.__name__: part for part in (stream, scores, dice, long)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data")
    parser.add_argument("--part", type=lambda text: text.split(","), default=list(parts))
    parser.add_argument("--pairs", type=int, default=10_000_000, help="in the stream")
    parser.add_argument("--sample", type=int, default=30_000, help="pairs to score; dice gets a third, and 10 thirds")
    parser.add_argument("--corpus", type=Path, help="`source ||| target` lines, in place of the Hansards")
    parser.add_argument("--released", type=Path, help="a Python that has another release")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SHAREDTASK_HOME"], home = folder, Path(folder)
        if arguments.corpus:
            text = sharedtask.get_task("wordalign").read_files(None, [sharedtask.TextFile(arguments.corpus)]).inputs
        else:
            text = hansards(arguments.data, home)
        measure([*SHAREDTASK, *PREDICT, "--system", "hmm", "--input", write(home / "tiny", text[:1])])  # compiles
        for name in arguments.part:
            parts[name](text, arguments, home)
            print(flush=True)


if __name__ == "__main__":
    main()
