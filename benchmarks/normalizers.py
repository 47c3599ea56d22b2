"""The normalizers' ERR on the dev protocol, where `ranker` loses it, its changes to edited text, and time and size.

python benchmarks/normalizers.py accuracy [--system mfr,ranker,ranker-lm]
python benchmarks/normalizers.py losses
python benchmarks/normalizers.py edited [--system mfr,ranker]
python benchmarks/normalizers.py speed [--system ranker,ranker-lm]
"""

import argparse
import os
import shutil
import tempfile
from contextlib import chdir
from functools import partial
from itertools import chain, pairwise
from operator import ne
from pathlib import Path

import numpy as np
from measuring import SHAREDTASK, measure, seconds

import sharedtask as st
from sharedtask_lexnorm.systems.ranker import model, training
from sharedtask_lexnorm.systems.ranker.tokens import Tokens

TASK = "multilexnorm"
EDITED = ("en", "es", "nl")
STREAMED = ("en", "nl", "sl", "tr")


def accuracy(arguments: argparse.Namespace) -> None:
    for task in (TASK, "multilexnorm-2026"):
        runs = [st.run(task, system, data=arguments.data / task, log=False) for system in arguments.system]
        table = st.Table(f"ERR on {task}", ["Language", *arguments.system])
        table.rows = [[subset, *(run.subsets[subset]["err"] for run in runs)] for subset in runs[0].subsets]
        table.footer = [["mean", *(run.overall["err"] for run in runs)]]
        for comparison in (st.compare(task, a, b, limit=0) for a, b in pairwise(runs)):
            table.captions.append(comparison.verdict(comparison.contrasts[0]))
        print(table.markdown(), flush=True)


class Witness(model.AuxiliaryModel):
    def word_features(self, tokens, lexicon, shortlist):
        self.options = shortlist.options
        return super().word_features(tokens, lexicon, shortlist)


def losses(arguments: argparse.Namespace) -> None:
    """Without a dev set, the last quarter of train stands in."""
    task = st.get_task(TASK)
    table = st.Table("ERR points lost", ["Language", "No candidate", "Wrong choice", "Needless change", "Capitals"])
    for folder in sorted((arguments.data / TASK).iterdir()):
        splits = [task.read_split(folder, name) for name in ("train", "dev") if task.split_files(folder, name)]
        raw, gold = ([row for split in splits for row in getattr(split, side)] for side in ("inputs", "gold"))
        cut, witness = len(splits[0].inputs) if len(splits) > 1 else len(raw) * 3 // 4, Witness()
        context = st.Context(folder.name, task.languages(folder.name), None, Path())
        fitted = training.train(raw[:cut], gold[:cut], True, witness, context)
        output = fitted.normalize(raw[cut:], witness, 0.1)[0]
        tokens, norms = (Tokens.of(text[cut:], fitted.lexicon) for text in (raw, gold))
        needs_words = np.not_equal(tokens.lowered, norms.lowered)
        wrong_words = np.not_equal(fitted.lexicon.lower(output), norms.lowered)
        right = training.right_options(witness.options, norms.lowered)
        offered = np.isin(np.arange(len(output)), witness.options.places[right])
        causes = [wrong_words & needs_words & ~offered, wrong_words & needs_words & offered, wrong_words & ~needs_words]
        causes.append(~wrong_words & np.not_equal(output, norms.raw))
        needed = np.not_equal(tokens.raw, norms.raw).sum()
        table.rows.append([folder.name, *(float(100 * cause.sum() / needed) for cause in causes)])
    table.footer = [["mean", *np.mean([row[1:] for row in table.rows], 0).tolist()]]
    print(table.markdown())


def edited(arguments: argparse.Namespace) -> None:
    """XL-WA's sentences need no normalizing. English is the first side of every pair."""
    table = st.Table("Tokens changed in XL-WA", ["Language", "Split", "Tokens", *arguments.system])
    for language in EDITED:
        data = arguments.data / TASK
        models = [st.train(TASK, system, data=data, subsets=language) for system in arguments.system]
        pairs, side = ("*", 0) if language == "en" else (language, 1)
        for split in ("dev", "train"):
            files = sorted((arguments.data / "xl-wa").glob(f"{pairs}/{split}.tsv"))
            lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
            text = [line.split("\t")[side].split() for line in lines]
            raw = list(chain(*text))
            changed = [sum(map(ne, raw, chain(*fitted.predict(text)))) for fitted in models]
            table.rows.append([language, split, len(raw), *changed])
    print(table.markdown())


def speed(arguments: argparse.Namespace) -> None:
    task, data = st.get_task(TASK), arguments.data / TASK
    whole = st.Table("All 12 languages, --split test", ["System", "Seconds", "GB in the largest process", "MB saved"])
    saved = st.Table("A saved model on the test text", ["System", "Language", "Tokens", "Seconds to load", "Tokens/s"])
    for system in arguments.system:
        st.run(TASK, system, subsets="de", log=False)  # compiles and downloads, if this installation has not yet
        on = ["--task", TASK, "--system", system, "--data", data]
        run = measure([*SHAREDTASK, "run", *on, "--split", "test", "--no-log", "--save-model", "model"])
        sizes = [sum(file.stat().st_size for file in folder.iterdir()) / 1e6 for folder in Path("model").glob("*/")]
        whole.rows.append([system, run.seconds, run.gigabytes, f"{min(sizes):.1f} to {max(sizes):.1f}"])
        repeats = 7 if run.seconds < 120 else 1
        for language in STREAMED:
            sentences = task.read_split(data / language, "test").inputs
            Path("word").write_text("ok\n")
            Path("text").write_text("".join(" ".join(sentence) + "\n" for sentence in sentences), encoding="utf-8")
            command = [*SHAREDTASK, "predict", "--task", TASK, "--model", "model", "--subset", language]
            calls = [
                partial(st.predict, TASK, name, "out", model="model", subset=language) for name in ("word", "text")
            ]
            calls[0]()
            one_word, whole_text = (seconds(call, repeats) for call in calls)
            loading, size = measure([*command, "--input", "word"], repeats).seconds, len(sentences.ids)
            saved.rows.append([system, language, size, loading, round(size / (whole_text - one_word))])
        shutil.rmtree("model")
    print(whole.markdown(), saved.markdown(), sep="\n")


def main() -> None:
    measures = {"accuracy": accuracy, "losses": losses, "edited": edited, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--data", type=lambda path: Path(path).resolve(), default="../shared/data")
    parser.add_argument("--system", type=lambda text: text.split(","), default=["mfr", "ranker"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, chdir(home):
        os.environ["SHAREDTASK_HOME"] = home
        measures[arguments.measure](arguments)


if __name__ == "__main__":
    main()
