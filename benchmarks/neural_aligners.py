"""The accuracy of `embed` and `hybrid` without gold, and the speed of `embed` beside simalign and awesome-align.

    python benchmarks/neural_aligners.py accuracy [--subset ro-en,en-fr]
    python benchmarks/neural_aligners.py speed --peers VENV/bin/python

VENV holds simalign and awesome-align, and the same torch as this environment.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from measuring import SHAREDTASK, measure
from supervised_aligners import FRENCH_PAIRS, aer, print_row, read

import sharedtask
from sharedtask import Context, Training
from sharedtask_wordalign.examples import Links, ParallelText
from sharedtask_wordalign.systems.embed import Embed, Hybrid

SIMALIGN = """
import sys, simalign
model, layer, text, out = sys.argv[1:]
aligner = simalign.SentenceAligner(model, matching_methods="a", layer=int(layer))
with open(out, "w") as links:
    for line in open(text, encoding="utf-8"):
        print(*(f"{i}-{j}" for i, j in aligner.get_word_aligns(*line.split(" ||| "))["inter"]), file=links)
"""


def imported(dataset: str, paths: list[Path], home: Path) -> list[Path]:
    sharedtask.import_data("wordalign", paths, dataset=dataset)
    return sorted(path for path in (home / "data/wordalign" / dataset).glob("*-*") if path.is_dir())


def run(system: Any, train: Training, inputs: ParallelText, arguments: argparse.Namespace) -> Links:
    system.context = Context("benchmark", (), inputs, arguments.home, threads=arguments.threads)
    system.fit(train)
    links: Links = system.predict(inputs)
    return links


def scores(folder: Path, arguments: argparse.Namespace) -> list[float]:
    """AER of hmm, embed and hybrid: on en-fr's test set, and on the others' dev sets."""
    text = read(folder, "train").inputs[: arguments.french_pairs]
    scored = read(folder, "test" if folder.name == "en-fr" else "dev")
    unlabelled, hybrid = Training(text, text[:0], Links.of([])), Hybrid(arguments.model)
    embedded, mixed = (run(system, unlabelled, scored.inputs, arguments) for system in (Embed(arguments.model), hybrid))
    return [aer(links, scored.gold) for links in (hybrid.hmm.predict(scored.inputs), embedded, mixed)]


def accuracy(arguments: argparse.Namespace) -> None:
    data, home = arguments.data, arguments.home
    xl_wa = imported("xl-wa", [data / "xl-wa"], home)
    folders = [*sorted((data / "wordalign").glob("*-*")), *xl_wa]
    if not arguments.subset or "en-fr" in arguments.subset:
        folders += imported("wpt03", sorted((data / "wpt-archives").glob("English-French.*")), home)
    print("| AER | hmm | embed | hybrid |\n|---|---|---|---|")
    rows = {}
    for folder in folders:
        if not arguments.subset or folder.name in arguments.subset:
            rows[folder] = scores(folder, arguments)
            print_row(folder.name, rows[folder])
    if all(folder in rows for folder in xl_wa):
        print_row("XL-WA, mean", np.mean([rows[folder] for folder in xl_wa], 0))


def commands(arguments: argparse.Namespace, model: Path, text: Path, out: Path) -> Iterator[tuple[str, list[Any]]]:
    layer = str(Embed.layers[0])
    ours = [*SHAREDTASK, "predict", "--task", "wordalign", "--system", "embed"]
    ours += ["--param", f"model={model}", "--param", "device=cpu", "--input", text, "--out", out]
    yield "embed", [*ours, "--threads", str(arguments.threads)]
    yield "embed, float32", [*ours, "--threads", str(arguments.threads), "--param", "precision=float32"]
    yield "simalign", [arguments.peers, "-c", SIMALIGN, model, layer, text, out]
    awesome = [arguments.peers, "-m", "awesome_align.run_align", "--model_name_or_path", model, "--no_cuda"]
    yield "awesome-align", [*awesome, "--align_layer", layer, "--data_file", text, "--output_file", out]


def model_folder(name: str, folder: Path) -> Path:
    """One folder that all three read; awesome-align knows only the older files."""
    loaded = sharedtask.load_pretrained(name, device="cpu", precision="float32")
    loaded.model.save_pretrained(folder)
    loaded.tokenizer.save_pretrained(folder)
    torch.save(loaded.model.state_dict(), folder / "pytorch_model.bin")
    vocabulary = loaded.tokenizer.get_vocab()
    (folder / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)) + "\n", encoding="utf-8")
    return folder


def speed(arguments: argparse.Namespace) -> None:
    """Whole processes, on the XL-WA dev sets together; a run on one pair shows how much of that is start-up."""
    home = arguments.home
    splits = [read(folder, "dev") for folder in imported("xl-wa", [arguments.data / "xl-wa"], home)]
    lines = [" ||| ".join(map(" ".join, pair)) + "\n" for split in splits for pair in split.inputs]
    gold = Links.concat([split.gold for split in splits])
    model, text, out = model_folder(arguments.model, home / "model"), home / "text", home / "links"
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(arguments.threads)))
    print(f"| {len(lines):,} pairs | seconds | of which start-up | times embed's | without start-up | GB | AER |")
    print("|---" * 7 + "|")
    ours = None
    for name, command in commands(arguments, model, text, out):
        runs = []
        for count in (1, len(lines)):
            text.write_text("".join(lines[:count]), encoding="utf-8")
            out.unlink(missing_ok=True)
            runs.append(measure(command))
        start_up, whole = (measured.seconds for measured in runs)
        ours = ours or (whole, whole - start_up)
        found = [[tuple(map(int, link.split("-"))) for link in line.split()] for line in out.read_text().splitlines()]
        ratios = whole / ours[0], (whole - start_up) / ours[1]
        print_row(name, [whole, start_up, *ratios, runs[1].gigabytes, aer(Links.of(found), gold)], 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["accuracy", "speed"])
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data")
    parser.add_argument("--model", default=Embed.model)
    parser.add_argument("--subset", type=lambda text: text.split(","), default=[])
    parser.add_argument("--french-pairs", type=int, default=FRENCH_PAIRS)
    parser.add_argument("--peers", default=sys.executable, help="a Python that has simalign and awesome-align")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["SHAREDTASK_HOME"], arguments.home = home, Path(home)
        {"accuracy": accuracy, "speed": speed}[arguments.measure](arguments)


if __name__ == "__main__":
    main()
