"""`data import` and `train` take a user's corpus as it is."""

import json

import pytest

import sharedtask

IMPORT = "data import --task multilexnorm --dataset own --split train"
NORM = "u\tyou\n,\t,\nr\tare\ngonna\tgoing to\nwin\twin\n!\t!\n\n"
RAW, NORMALIZED = "u, r gonna win!", "you, are going to win!"
LISTS = {"input": ["u", ",", "r", "gonna", "win", "!"], "output": ["you", ",", "are", "going to", "win", "!"]}
CHOSEN = ["--option", "raw_column=b", "--option", "norm_column=a"]
NUMBERED = ["--option", "raw_column=1", "--option", "norm_column=2"]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("words.txt", NORM, []),
        ("a.json", json.dumps([{"tid": "1", **LISTS}]), []),
        ("a.jsonl", json.dumps({"raw": RAW, "norm": NORMALIZED}), []),
        ("a.csv", f'\ufeffid,text,normalized_text\r\n1,"{RAW}","{NORMALIZED}"\r\n\r\n', []),
        ("a.csv", f"a;b\n{NORMALIZED};{RAW}\n", CHOSEN),
        ("a.tsv", f"source\ttarget\n{RAW}\t{NORMALIZED}\n{RAW}\t{NORMALIZED}\n", []),
        ("a.tsv", f"{RAW}\t{NORMALIZED}\n", NUMBERED),
    ],
)
def test_a_corpus_is_imported_and_trained_on(cli, write, home, name, content, options):
    cli(IMPORT, write(name, content), *options)
    assert (home / "data/multilexnorm/own/all/train.norm").read_text() in (NORM, NORM * 2)
    predict = "predict --task multilexnorm --system mfr --train", name, "--input", write("new", "r u?\n")
    assert cli(*predict, *options).out == "are you?\n"


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("README", "Some words.\n", "does not have two columns"),
        ("tags.txt", "a\tO\nb\tB-X\n", "does not look like a normalization"),
        ("counts.txt", "the\t100\ncat\t7\n", "does not look like a normalization"),
        ("a.csv", "text,target\nso good,1\n", "does not look like a normalization"),
        ("a.csv", "source,target\nthe house is very small,das haus ist sehr klein\n", "does not look like"),
        ("a.csv", "u r,you are\nluv,love\n", "raw_column=NAME"),
        ("a.csv", "raw,norm\nu r,you are\nu, r,you, are\n", "line 3: this row has 4"),
        ("a.csv", "raw,norm\nu r ok,you are ok\nu r ok,you r ok\nu,\n", "text on one side only"),
        ("a.json", '[{"x": ["u"], "y": ["you"]}]', 'which of "x", "y"'),
        ("a.txt.pred", NORM, "a system's output"),
    ],
)
def test_a_skipped_file_is_named_with_the_reason(cli, write, home, name, content, reason):
    message = " ".join(cli(IMPORT, write(name, content), status=1).err.split())
    assert f"{name}: skipped" in message
    assert reason in message
    assert not (home / "data/multilexnorm/own").exists()


def test_nothing_is_guessed_beside_a_known_layout(cli, write, home):
    write("data/en/train.norm", NORM)
    write("data/en/output.txt", "u\tu\n")
    assert "output.txt: skipped" in cli(IMPORT, "data").err
    assert [path.name for path in (home / "data/multilexnorm/own").glob("*/*")] == ["train.norm"]


def test_sentences_are_tokenized_as_their_subset_is(cli, write, home):
    cli(IMPORT, write("a.csv", "raw,norm\nl'amico xke,l'amico perché\n"), "--subset", "it")
    assert (home / "data/multilexnorm/own/it/train.norm").read_text() == "l'\tl'\namico\tamico\nxke\tperché\n\n"


def test_a_historical_corpus_is_imported_as_it_is(cli, shared):
    result = cli("data import --task multilexnorm --dataset anselm --format json", shared / "data/histnorm").json
    assert [part["split"] for part in result["parts"]] == ["dev", "train"]


def test_examples_in_memory_can_be_pairs_of_sentences():
    examples = sharedtask.get_task("multilexnorm").examples_of([(RAW, NORMALIZED), ("", " "), (["ur"], ["your"])])
    assert (list(examples.inputs), list(examples.gold)) == ([LISTS["input"], ["ur"]], [LISTS["output"], ["your"]])
