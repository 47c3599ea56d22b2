"""Make, with the released commit's code, one of everything that it stores, and record what it says about each.

`python tests/released/make.py` rewrites stored.tar.xz and expected.json. Do that only to add to them, never to make a
test pass. All the text comes from the bundled samples, which are model-written.
"""

import io
import json
import os
import random
import shutil
import subprocess
import sys
import tarfile
import zipfile
from contextlib import redirect_stdout
from pathlib import Path

COMMIT = "68c700e"
HERE = Path(__file__).resolve().parent
# What is stored names the folder that it was made in. That folder is gone afterwards, as after a move.
NEUTRAL = Path("/tmp/frozen-home")

NORM, ALIGN = "--task multilexnorm", "--task wordalign"
MY_NORM, MY_ALIGN = f"{NORM} --dataset mine", f"{ALIGN} --dataset mine"
ON_CPU = "--param device=cpu --param precision=float32"
ENCODER = f"--param model=sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 --param layers=4 {ON_CPU}"
MASKED_LM = f"--param model=distilbert/distilbert-base-uncased {ON_CPU}"

# The task and the system of each saved model. Only the small ones are committed; the tests make the others.
MODELS = {
    "small": {
        "lai": (NORM, "lai"),
        "mfr": (NORM, "mfr"),
        "ranker-alone": (NORM, "ranker --param word_lists=false"),
        "own": (NORM, "own.py:Own"),
        "diagonal": (ALIGN, "diagonal"),
        "dice": (ALIGN, "dice --param diagonal=2"),
        "ibm1": (ALIGN, "ibm1"),
        "ibm2": (ALIGN, "ibm2"),
        "hmm": (ALIGN, "hmm"),
    },
    "large": {"ranker": (NORM, "ranker")},
    "neural": {
        "ranker-lm": (NORM, f"ranker-lm {MASKED_LM}"),
        "embed": (ALIGN, f"embed {ENCODER}"),
        "hybrid": (ALIGN, f"hybrid {ENCODER}"),
    },
}

OWN_SYSTEMS = """\
class Own:
    replacement = "u"

    def predict(self, inputs):
        return [[self.replacement if word == "u" else word for word in sentence] for sentence in inputs]

    def save(self, folder):
        (folder / "replacement.txt").write_text("you")

    def load(self, folder):
        self.replacement = (folder / "replacement.txt").read_text()


class NoSpanish:
    def predict(self, inputs):
        if self.context.subset == "es":
            raise ValueError("no Spanish")
        return [["you" if word == "u" else word for word in sentence] for sentence in inputs]
"""


# Both the release and today's code are asked through `answer`. `run` takes a command line and gives its output.


def answer(run, line):
    """The scores, digests or predictions that a command gives, without its wording and layout."""
    command = line.split()[0]
    if command == "predict":
        run(f"{line} --out predicted.txt")
        return Path("predicted.txt").read_text(encoding="utf-8").splitlines()
    result = json.loads(run(f"{line} --format json"))
    if command == "run":
        return figures_of(result) | {"predictions": predictions_in(Path(result["run_dir"]))}
    if command == "rescore":
        return {record["run_id"]: figures_of(record) for record in result["runs"]}
    if command == "leaderboard":
        return board_rows(result)
    if command == "compare":
        tests = {"overall": result["overall"], **result["subsets"]}
        keys = ("a", "b", "interval", "p_value")
        counts = {key: result[key]["count"] for key in ("fixed", "broke")}
        return counts | {name: {key: test[key] for key in keys} for name, test in tests.items()}
    if command == "errors":
        return {view["name"]: view["rows"] for view in result["views"]}
    if command == "submit":
        with zipfile.ZipFile(result["archive"]) as archive:
            return {name: archive.read(name).decode().splitlines() for name in archive.namelist()}
    if line.startswith("data list"):
        return next(dataset["installed"] for dataset in result if dataset["name"] == "mine")
    return result


def figures_of(record):
    digests = {
        subset: [result[key] for key in ("inputs_digest", "gold_digest", "train_digest")]
        for subset, result in record["results"].items()
    }
    return {key: record[key] for key in ("signature", "subsets", "overall")} | {"digests": digests}


def predictions_in(folder):
    """The first lines of each file. The scores speak for the rest."""
    files = sorted(folder.glob("*/*.pred"))
    return {file.parent.name: file.read_text(encoding="utf-8").splitlines()[:30] for file in files}


def board_rows(leaderboard):
    """Each run's scores, and its intervals where there are sentences enough for them."""
    runs = {}
    for board in leaderboard["boards"]:
        for row in board["rows"]:
            run = runs.setdefault(row["run_id"], {"signature": board["signature"], "subsets": {}, "intervals": {}})
            run["subsets"] |= row["subsets"]
            if (board["dataset"], board["split"]) == ("mine", "dev"):
                run["intervals"][board["subset"] or "overall"] = row["interval"]
    return runs


def run_released(line, *more, status=0):
    from sharedtask.cli import main

    with redirect_stdout(io.StringIO()) as out:
        try:
            main([*line.split(), *more])
        except SystemExit as ended:
            assert (ended.code or 0) == status, line
    return out.getvalue()


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def with_typos(source, count, choose):
    """`count` sentences drawn from a .norm file, with new typos of which most are corrected."""
    sentences = source.read_text(encoding="utf-8").strip("\n").split("\n\n")
    lines = []
    for sentence in choose.choices(sentences, k=count):
        for line in sentence.split("\n"):
            raw, _, norm = line.partition("\t")
            if len(raw) > 2 and choose.random() < 0.2:
                place = choose.randrange(len(raw))
                raw = raw[:place] + choose.choice(["", raw[place] * 2]) + raw[place + 1 :]
                norm = norm if choose.random() < 0.7 else raw
            lines.append(f"{raw}\t{norm}\n")
        lines.append("\n")
    return "".join(lines)


def import_datasets(samples):
    """The samples, enlarged so that there is enough to resample and for every part of a model to be learned."""
    choose, source = random.Random(0), samples / "multilexnorm/sample"
    for name, count in {"en/train": 200, "en/dev": 120, "en/test": 8, "es/train": 120, "es/test": 8}.items():
        write(f"norm/{name}.norm", with_typos(source / f"{name}.norm", count, choose))
    blocks = (with_typos(source / f"en/{split}.norm", 4, choose) for split in ("train", "dev"))
    sentences = "".join(blocks).strip("\n").split("\n\n")
    write("tweets.txt", "".join(" ".join(row.split("\t")[0] for row in s.split("\n")) + "\n" for s in sentences))

    shutil.copytree(samples / "wordalign/sample/en-fr", pair := Path("align/en-fr"))
    english, french, links = (
        (pair / f"dev.{suffix}").read_text(encoding="utf-8").splitlines() for suffix in ("en", "fr", "wa")
    )
    rounds, links = 20, [link.split(maxsplit=1) for link in links]
    write(pair / "dev.en", "\n".join(english * rounds) + "\n")
    write(pair / "dev.fr", "\n".join(french * rounds) + "\n")
    write(pair / "dev.wa", "".join(f"{int(n) + r * len(english)} {rest}\n" for r in range(rounds) for n, rest in links))
    english, french = ((pair / f"test.{side}").read_text(encoding="utf-8").splitlines() for side in ("en", "fr"))
    write("pairs.txt", "".join(f"{left} ||| {right}\n" for left, right in zip(english, french, strict=True)))

    for dataset, folder in ((MY_NORM, "norm"), (MY_ALIGN, "align")):
        run_released(f"data import {dataset} {folder}")
        shutil.rmtree(folder)


def save_models(models):
    """Gives the questions to ask of each."""
    questions = []
    for name, (task, system) in models.items():
        model = f"--model models/{name}"
        if name == "own":
            model += " --system own.py:Own"
        test = f"run {task} --dataset mine --split test --no-log"
        if task == NORM:
            run_released(f"train {MY_NORM} --subset en --system {system} --out models/{name}")
            predict = f"predict {task} {model} --input tweets.txt --option output=norm"
            if name.startswith("ranker"):
                predict += " --option confidence=true"
            questions += [predict, f"{test} --subset en {model}"]
        else:
            run_released(f"{test} --train-on train+dev --system {system} --save-model models/{name} --out fitting")
            shutil.rmtree("fitting")
            questions += [f"predict {task} {model} --input pairs.txt --option output=links", f"{test} {model}"]
    return questions


def make_runs():
    """Gives each run's id and folder by a name, and the questions to ask of them."""
    runs = {}

    def keep(name, line, *more):
        result = json.loads(run_released(f"{line} --format json", *more))
        folder = Path(result["run_dir"]).resolve().relative_to(Path.cwd())
        runs[name] = {"id": result["run_id"], "folder": str(folder), "subsets": result["subsets"]}
        return folder

    keep("sample-mfr", f"run {NORM} --system mfr --dataset sample")
    keep("sample-dice", f"run {ALIGN} --system dice --dataset sample")
    mfr = keep("mfr", f"run {MY_NORM} --system mfr")
    hmm = keep("hmm", f"run {MY_ALIGN} --system hmm")
    keep("mfr-test", f"run {MY_NORM} --system mfr --split test")
    keep("hmm-test", f"run {MY_ALIGN} --system hmm --split test")
    keep("unlogged-lai", f"run {MY_NORM} --system lai --no-log --out unlogged-lai")
    keep("unlogged-ibm2", f"run {MY_ALIGN} --system ibm2 --no-log --out unlogged-ibm2")
    keep("copy", f"run {MY_NORM} --system command --param label=copy --param writes=column --param command=cat")
    first_words = "--param=command=sed s/.*/0-0/"
    keep("first-words", f"run {MY_ALIGN} --system command --param label=first-words", first_words)
    run_released(f"run {MY_ALIGN} --system dice --param diagonal=0 --param diagonal=2 --seed 1,2")
    run_released(f"run {MY_NORM} --system own.py:NoSpanish --out failed", status=1)

    # Others' output differs a little from ours, so that p is neither 1 nor the least possible.
    for subset in ("en", "es"):
        text = (mfr / subset / "dev.norm.pred").read_text(encoding="utf-8")
        write(f"their-norm/{subset}/dev.norm.pred", text.replace("u\tyou\n", "u\tu\n", 3))
    links = (hmm / "en-fr/dev.wa.pred").read_text(encoding="utf-8").splitlines(keepends=True)
    write("their-links/en-fr/dev.wa.pred", "".join(link for n, link in enumerate(links) if n % 200 != 100))
    open_source = "--licence MIT --source https://example.org/theirs"
    keep("their-norm", f"score {MY_NORM} --pred their-norm --system theirs {open_source}")
    keep("their-links", f"score {MY_ALIGN} --pred their-links --system theirs --resource dictionary")

    questions = [f"errors {NORM} failed --view outcomes"]
    for task, system, theirs, unlogged, sample in (
        (NORM, "mfr", "their-norm", "unlogged-lai", "sample-mfr"),
        (ALIGN, "hmm", "their-links", "unlogged-ibm2", "sample-dice"),
    ):
        ours, test = runs[system], runs[f"{system}-test"]
        questions += [
            f"leaderboard {task} --all",
            f"compare {task} {ours['id']} {runs[theirs]['id']}",
            f"compare {task} {ours['folder']} {unlogged}",
            f"errors {task} {ours['id']} --view outcomes",
            f"errors {task} {test['id']} --view outcomes",
            f"errors {task} {runs[sample]['id']} --view outcomes",
            f"submit {task} --run {test['id']} --no-phase --out by-id.zip",
            f"submit {task} --dataset mine --pred {test['folder']} --no-phase --out by-folder.zip",
            f"rescore {task} --dataset mine",
            f"data list {task}",
            f"data stats {task} --dataset mine",
        ]
    return runs, [*questions, f"run {MY_NORM} --system mfr --no-log", f"run {MY_ALIGN} --system diagonal --no-log"]


def store(group):
    """Under the released code: fill the working folder, and write the answers to ../expected.json."""
    import sharedtask

    site = Path.cwd().parent / "site"
    assert Path(sharedtask.__file__).is_relative_to(site)
    write("own.py", OWN_SYSTEMS)
    import_datasets(site / "sharedtask_tasks")
    runs, questions = make_runs() if group == "small" else ({}, [])
    questions += save_models(MODELS[group])
    # Copied first, since some commands write.
    shutil.copytree(".", "../stored", ignore=shutil.ignore_patterns("__pycache__"))
    answers = {line: answer(run_released, line) for line in questions}
    write("../expected.json", as_lines({"runs": runs, "answers": answers}) + "\n")


def as_lines(value, depth=0):
    """JSON with a line for each part of an answer."""
    if depth == 3 or not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    indent = " " * depth
    items = (f"{indent} {json.dumps(key)}: {as_lines(item, depth + 1)}" for key, item in value.items())
    return "{\n" + ",\n".join(items) + f"\n{indent}}}"


def make(group, folder):
    """Install the release from git history, and leave its files in folder/stored and folder/expected.json."""
    site, work, source = folder / "site", folder / "work", folder / "source.tar"
    work.mkdir(parents=True)
    subprocess.run(["git", "archive", "--prefix=source/", "-o", source, COMMIT], cwd=HERE.parent.parent, check=True)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", site, source], check=True)
    environment = os.environ | {"PYTHONPATH": str(site), "SHAREDTASK_HOME": str(work / "home")}
    environment |= {"USER": "user", "LOGNAME": "user"}
    environment.pop("MLFLOW_TRACKING_URI", None)
    subprocess.run([sys.executable, "-P", __file__, group], cwd=work, env=environment, check=True)
    for gone in (site, work):
        shutil.rmtree(gone)


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def freeze():
    make("small", NEUTRAL)
    shutil.copy(NEUTRAL / "expected.json", HERE)
    with tarfile.open(HERE / "stored.tar.xz", "w:xz") as archive:
        archive.add(NEUTRAL / "stored", ".", filter=without_owner)
    shutil.rmtree(NEUTRAL)


if __name__ == "__main__":
    if sys.argv[1:]:
        store(sys.argv[1])
    else:
        freeze()
