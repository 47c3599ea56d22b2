"""`score` on 10 million tokens and 10 million links, beside plain line-by-line Python scorers.

    python benchmarks/scoring.py [--size 10000000]

The files are generated from a seed: Zipf-distributed words, and links near the diagonal. The plain scorers check
nothing, and confirm the scores.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import SHAREDTASK, measure

from sharedtask import Sentences, Split, Table, get_task
from sharedtask.toolkit import offsets_of
from sharedtask_wordalign.examples import Links
from sharedtask_wordalign.link_files import write_links

PLAIN_ERR = """
import sys
right = needed = 0
for gold, pred in zip(*(open(path, encoding="utf-8") for path in sys.argv[1:])):
    if gold != "\\n":
        raw, norm = gold.rstrip("\\n").split("\\t")
        needed += raw != norm
        right += (gold == pred) - (raw == norm)
print(100 * right / needed)
"""
PLAIN_AER = """
import sys
gold, links = ({tuple(map(int, f[:3])): f[3:4] != ["P"] for f in map(str.split, open(path))} for path in sys.argv[1:])
hits = sum(1 + gold[link] for link in links if link in gold)
print(100 - 100 * hits / (len(links) + sum(gold.values())))
"""


def write_tokens(folder: Path, size: int, random: np.random.Generator) -> None:
    words = [f"wörd{number:x}" for number in range(500_000)]
    raw = random.zipf(1.2, size) % len(words)
    gold = np.where(random.random(size) < 0.1, raw // 2, raw)
    pred = np.where(random.random(size) < 0.7, gold, raw)
    offsets = np.append(np.arange(0, size, 14), size)
    inputs, *outputs = (Sentences.compact(ids, offsets, words) for ids in (raw, gold, pred))
    for name, output in zip(("gold", "pred"), outputs, strict=True):
        get_task("multilexnorm").write(folder / name, Split(inputs, output))


def write_alignments(folder: Path, size: int, random: np.random.Generator) -> None:
    offsets = offsets_of(np.full(size // 20, 20))
    source = np.tile(np.arange(20), size // 20)
    target = source + random.integers(0, 4, len(source))
    guess = np.where(random.random(len(source)) < 0.8, target, source)
    gold = Links(offsets, source, target, random.random(len(source)) < 0.6)
    for name, links in (("gold", gold), ("pred", Links(offsets, source, guess))):
        with (folder / name).open("wb") as stream:
            write_links(stream, links, np.arange(1, len(offsets)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000_000)
    size = parser.parse_args().size
    table = Table(f"Scoring {size:,}", ["Input", "Seconds", "GB", "Plain seconds", "Plain GB", "Times as fast"])
    cases = [
        ("tokens", "multilexnorm", "err", write_tokens, PLAIN_ERR),
        ("links", "wordalign", "aer", write_alignments, PLAIN_AER),
    ]
    for name, task, score, write, plain_scorer in cases:
        with tempfile.TemporaryDirectory() as scratch:
            write(Path(scratch), size, np.random.default_rng(0))
            command = f"score --task {task} --gold gold --pred pred --format json".split()
            ours = measure([*SHAREDTASK, *command], repeats=3, cwd=scratch)
            plain = measure([sys.executable, "-c", plain_scorer, "gold", "pred"], cwd=scratch)
        if abs(json.loads(ours.output)["overall"][score] - float(plain.output)) > 1e-9:
            sys.exit(f"the two scorers disagree on {name}")
        table.rows.append(
            [name, ours.seconds, ours.gigabytes, plain.seconds, plain.gigabytes, plain.seconds / ours.seconds]
        )
    print(table.markdown())


if __name__ == "__main__":
    main()
