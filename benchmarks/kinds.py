"""The stock kinds beside their peers: span F1 beside seqeval, and WMT's paired tests beside `sacrebleu --paired-ar`.

    python benchmarks/kinds.py [--tokens 1000000] [--trials 10000] [--systems 9]

The tags are generated from a seed. The systems are those of WMT 2022 in ../shared/data/past-tasks; each is tested
against the first, by BLEU and by chrF with both references. The peers confirm the scores.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import measure, seconds
from seqeval.metrics import f1_score

import sharedtask
from sharedtask import Sentences, Split, Table, TextFile
from sharedtask.results.scores import count, scores_of
from sharedtask.toolkit import offsets_of

EXAMPLES = Path(__file__).parent.parent / "examples"
WMT = EXAMPLES.parent.parent / "shared/data/past-tasks/wmt22"
TAGS = ["O", *(f"{mark}-{name}" for name in ("person", "location", "group", "product") for mark in "BI")]
SENTENCE_LENGTH = 20
SCORE_THEM = """
import sys, sharedtask
task, folder, *files = sys.argv[1:]
print([sharedtask.score(task, file, out=f"{folder}/{n}").overall["bleu"] for n, file in enumerate(files)])
"""
TEST_THEM = """
import sys, sharedtask
task, trials, first, *others = sys.argv[1:]
for score in ("bleu", "chrf"):
    sharedtask.compare(task, first, others, score=score, resamples=int(trials))
"""


def span_f1(tokens: int, scratch: Path) -> list[list[object]]:
    random = np.random.default_rng(0)
    offsets = offsets_of([SENTENCE_LENGTH] * (tokens // SENTENCE_LENGTH))
    shares = [0.84, *[0.02] * 8]
    right, other = (random.choice(len(TAGS), offsets[-1], p=shares) for _ in range(2))
    words = Sentences.compact(random.zipf(1.3, offsets[-1]) % 50_000, offsets, [f"w{n}" for n in range(50_000)])
    noisy = np.where(random.random(offsets[-1]) < 0.1, other, right)
    task = sharedtask.get_task(EXAMPLES / "wnut17")
    paths = [scratch / "gold.conll", scratch / "predicted.conll"]
    columns = [Sentences.compact(ids, offsets, TAGS) for ids in (right, noisy)]
    for path, column in zip(paths, columns, strict=True):
        task.write(path, Split(words, column))
    lists = [list(column) for column in columns]
    metric = task.offers.metrics_by_name["spans"].on(task, "all")

    def ours(examples: Split, predictions: Sentences) -> float | None:
        return scores_of(metric, count(metric, examples, predictions, metric.options))["span_f1"]

    def ours_from_files() -> float | None:
        examples = task.read(TextFile(paths[0]))
        return ours(examples, task.read_predictions(TextFile(paths[1]), examples))

    def theirs_from_files() -> float:
        sentences = [path.read_text().strip().split("\n\n") for path in paths]
        return f1_score(*([[line.split()[-1] for line in each.split("\n")] for each in side] for side in sentences))

    assert np.isclose(ours_from_files(), 100 * theirs_from_files())
    return [
        [
            "Span F1, tags in memory",
            seconds(lambda: ours(Split(words, columns[0]), columns[1])),
            seconds(lambda: f1_score(*lists)),
        ],
        ["Span F1, with reading the files", seconds(ours_from_files), seconds(theirs_from_files)],
    ]


def paired_tests(trials: int, systems: int, scratch: Path) -> list[list[object]]:
    outputs = sorted((WMT / "system-outputs").iterdir())[:systems]
    sacrebleu = [sys.executable, "-m", "sacrebleu", *sorted((WMT / "references").iterdir()), "-i", *outputs]
    peer = measure([*sacrebleu, "-m", "bleu", "chrf", "--paired-ar", "--paired-ar-n", trials, "-q", "-f", "json"])
    scoring = measure([sys.executable, "-c", SCORE_THEM, EXAMPLES / "wmt22", scratch, *outputs])
    assert np.allclose(json.loads(scoring.output), [row["BLEU"]["score"] for row in json.loads(peer.output)])
    runs = [scratch / str(number) for number in range(len(outputs))]
    testing = measure([sys.executable, "-c", TEST_THEM, EXAMPLES / "wmt22", trials, *runs])
    return [
        ["Paired tests of scored runs", testing.seconds, peer.seconds],
        ["Paired tests, with scoring the files", scoring.seconds + testing.seconds, peer.seconds],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=1_000_000)
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--systems", type=int, default=9)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = span_f1(arguments.tokens, Path(scratch))
        rows += paired_tests(arguments.trials, arguments.systems, Path(scratch))
    rows = [[name, ours, theirs, theirs / ours] for name, ours, theirs in rows]
    print(Table("The stock kinds", ["Job", "Seconds", "The peer's", "Ratio"], rows).markdown())


if __name__ == "__main__":
    main()
