"""What is made of files that someone hands in: their split, which of them are predictions, and their track."""

import json
import shutil
from pathlib import Path

import pytest

import sharedtask
from sharedtask import InputError, Sentences, Split, Task, TextFile
from sharedtask.data.splits import split_in_name

ALIGN = "--task wordalign --dataset sample --format json"


@pytest.mark.parametrize(
    ("path", "split"),
    [
        ("training.norm", "train"),
        ("Test2021.gold", "test"),
        ("validation-00000-of-00001.parquet", "dev"),
        ("multilexnorm2026-dev-pub-train.json", "train"),
        ("test/gold.norm", "test"),
        ("test/dev.norm", "dev"),
        ("latest.norm", None),
        ("train+dev.norm", None),
        ("test-from-dev-team.norm", None),
    ],
)
def test_the_split_that_a_name_tells(path, split):
    assert split_in_name(Path(path)) == split


@pytest.fixture
def copy(cli, made, tmp_path):
    """The released alignment sample, as `work`, and a test run's folder."""
    cli("export data --task wordalign --dataset sample --out work")
    return made("wordalign", "diagonal")


def aer_of(run):
    return json.loads((run / "run.json").read_text())["results"]["ro-en"]["scores"]["aer"]


@pytest.mark.parametrize("name", ["test.wa.pred", "test.wa"])
def test_output_in_a_copy_of_the_data_is_scored_and_its_gold_is_not(cli, copy, name):
    shutil.copy(copy / "ro-en/test.wa.pred", f"work/ro-en/{name}")
    result = cli(f"score {ALIGN} --pred work")
    assert (result.json["split"], list(result.json["subsets"])) == ("test", ["ro-en"])
    assert result.json["overall"]["aer"] == aer_of(copy) > 0
    assert "work/ro-en/dev.wa" in result.err
    assert cli(f"validate {ALIGN} --pred work").json["split"] == "test"
    assert cli(f"submit {ALIGN} --no-phase --system ours --pred work").json["subsets"] == {"ro-en": 4}
    assert "work/ro-en/dev.wa" in cli(f"score {ALIGN} --pred work --split dev", status=1).err


def test_teams_that_hand_in_gold_are_scored_on_their_output_alone(cli, copy, root, write):
    output = (copy / "ro-en/test.wa.pred").read_bytes()
    shutil.copytree("work", "in/whole")
    write("in/whole/ro-en/output.txt", output)
    write("in/textless/ro-en/dev.wa", Path("work/ro-en/dev.wa").read_bytes().replace(b"\n", b"\r\n"))
    write("in/textless/ro-en/output.txt", output)
    shutil.copytree("work", "in/nothing")
    shutil.copy(root / "tasks/wordalign/sample/ro-en/dev.wa", "in/renamed.txt")
    result = cli(f"score-all {ALIGN} --no-log in", status=1)
    scored = {run["system"]: (run["split"], run["overall"]["aer"]) for run in result.json["runs"]}
    assert scored == dict.fromkeys(["textless", "whole"], ("test", aer_of(copy)))
    assert "nothing/ro-en/dev.wa" in result.json["refused"]["nothing"]
    assert "Left out as gold or input text: renamed.txt" in result.json["refused"]["renamed"]


def test_the_normalization_data_is_no_submission(cli, made):
    cli("export data --task multilexnorm --dataset sample --out in/team")
    shutil.copy(made("multilexnorm", "mfr") / "en/test.norm.pred", "in/team/en/output.txt")
    (run,) = cli("score-all --task multilexnorm --dataset sample --no-log --format json in").json["runs"]
    assert (run["split"], list(run["subsets"])) == ("test", ["en"])


def test_the_gold_that_is_scored_against_is_not_found_as_predictions(cli, root, write):
    shutil.copytree(root / "tasks/wordalign/sample", "data")
    for split in ("dev", "test"):
        assert "Left out as gold" in cli("score --task wordalign --data data --pred data --split", split, status=1).err
    gold = write("out/dev.links", "1 1 1\n1 2 2\n")
    assert "dev.links" in cli("score --task wordalign --pred out --gold", gold, status=1).err
    write("out/dev.wa.pred", "1 1 1\n")
    assert cli("score --task wordalign --pred out --format json --gold", gold).json["overall"]["recall_s"] == 50
    assert "given both as" in cli("score --task wordalign --gold", gold, "--pred", gold).err


def test_files_that_are_passed_over_are_named(cli, made, write):
    for split in ("dev", "test"):
        content = (made("multilexnorm", "mfr", split=split) / f"en/{split}.norm.pred").read_bytes()
        write(f"in/team/en/{split}.norm.pred", content)
        write(f"our-{split}-output.txt", content)
    write("in/team/en/better.txt", content)
    write("in/team/README.md", "Hello")
    on = "--task multilexnorm --dataset sample --format json"
    for result in (cli(f"score {on} --pred in/team"), cli(f"score-all {on} --no-log in")):
        assert '"split": "test"' in result.out
        assert "en/dev.norm.pred" in result.err and "en/better.txt" in result.err and "README" not in result.err
    for split in ("dev", "test"):
        assert cli(f"score {on} --pred our-{split}-output.txt").json["split"] == split


def test_only_a_declaration_puts_output_on_the_limited_track(cli, made, write):
    run, score = made("wordalign", "diagonal"), f"score {ALIGN} --pred"
    write("out/ro-en/test.wa.pred", (run / "ro-en/test.wa.pred").read_bytes())
    undeclared = cli(score, "out", "--out", "scored")
    assert undeclared.json["track"] == "unlimited" and "--track limited" in undeclared.err
    assert cli(score, "scored").json["track"] == "unlimited"
    assert cli(f"submit {ALIGN} --no-phase --system ours --pred out").json["track"] == "unlimited"
    assert cli(score, "out", "--pred", made("wordalign", "diagonal", subsets="en-fr")).json["track"] == "unlimited"
    assert cli(score, run).json["track"] == cli(score, "out", "--track", "limited").json["track"] == "limited"
    write("out/system.toml", "resources = []")
    assert cli(score, "out").json["track"] == "limited"


def test_scoring_a_run_anew_keeps_what_speaks_against_it(made, root, tmp_path, write):
    shutil.copytree(made("multilexnorm", "mfr", train_on="train+dev"), tmp_path / "run")
    record = json.loads((tmp_path / "run/run.json").read_text())
    record["results"]["en"]["overlap"] = 3
    write("run/run.json", json.dumps(record))
    shutil.copytree(root / "tasks/multilexnorm/sample", tmp_path / "data")
    run = sharedtask.score("multilexnorm", tmp_path / "run", data=tmp_path / "data")
    assert (run.contaminated, run.sample, run.train_on) == (["en"], True, "train+dev")
    gold = write("gold.norm", "u\tyou\n")
    sharedtask.score("multilexnorm", write("output", "u\tu\n"), gold=gold, out=tmp_path / "loose")
    assert sharedtask.score("multilexnorm", tmp_path / "loose", gold=gold).gold_is_secret


def test_a_runs_odd_output_is_scored_unless_the_file_has_changed(cli, write, tmp_path):
    for side in ("ro", "en"):
        write(f"data/ro-en/dev.{side}", "a b c\n" * 200)
    links = [f"{number} {place} {place}\n" for number in range(1, 201) for place in (1, 2, 3)]
    write("data/ro-en/dev.wa", "".join(links))
    source = """
        import sharedtask

        class Tired(sharedtask.System):
            name, task = "tired", "wordalign"

            def predict(self, inputs):
                return [[(0, 0), (1, 1)] if row < 40 else [] for row in range(len(inputs))]
    """
    write("tired.py", source)
    on = "--task wordalign --data data --format json"
    run = cli(f"run {on} --system tired.py:Tired --no-log --out run").json
    assert cli(f"score {on} --pred run").json["overall"] == run["overall"]
    write("run/ro-en/dev.wa.pred", "".join(links[:30]))
    assert "has changed since its run" in cli(f"score {on} --pred run", status=1).err


class Careless(Task):
    """A label on each line, and a reader that checks nothing."""

    def read(self, file):
        rows = [line.split() for line in file.lines()]
        return Split(Sentences.of(row[:1] for row in rows), Sentences.of(row[1:] for row in rows if row[1:]))

    def read_predictions(self, file, expected):
        return Sentences.of([line] for line in file.lines())

    def predictions_in(self, file, *, named):
        return {"all": lambda expected: self.read_predictions(file, expected)} if file.path.suffix == ".all" else {}


@pytest.fixture
def careless():
    return Careless(sharedtask.get_task("multilexnorm").declaration)


@pytest.mark.parametrize("name", ["output", "output.all"])
@pytest.mark.parametrize("lines", [1, 3])
def test_the_core_counts_predictions_whatever_the_reader_does(careless, write, name, lines):
    with pytest.raises(InputError, match=f"{name}: it holds {lines} predictions for 2 inputs"):
        sharedtask.validate(careless, write(name, "x\n" * lines), gold=write("gold", "a x\nb y\n"))


def test_labels_and_inputs_of_unequal_length_are_refused(careless, write):
    with pytest.raises(InputError, match="gold: there are 2 inputs, but labels for 1"):
        careless.read_files(TextFile(write("gold", "a x\nb\n")), [])


def test_a_bare_string_is_not_split_into_characters(careless):
    with pytest.raises(InputError, match='sentence 2 is the bare string "positive"'):
        careless.collect([["negative"], "positive"], None)


@pytest.mark.parametrize(
    ("name", "split", "is_secret"),
    [("test.norm.pred", "test", True), ("output", "dev", True), ("dev.norm.pred", "dev", False)],
)
def test_a_folder_called_dev_does_not_make_gold_public(write, name, split, is_secret):
    run = sharedtask.score("multilexnorm", write(name, "u\tu\n"), gold=write("dev/gold.norm", "u\tyou\n"))
    assert (run.split, run.gold_is_secret) == (split, is_secret)
