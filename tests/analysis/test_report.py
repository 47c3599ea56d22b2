import base64
import gzip
import random
import re
from dataclasses import replace

import numpy as np
import pytest

import sharedtask
from sharedtask.display.pages import render


def everything_in(path):
    """A page, and the data that is packed in it."""
    page = path.read_text()
    packed = re.findall(r'data-packed="([^"]*)"', page)
    return page + "".join(gzip.decompress(base64.b64decode(text)).decode() for text in packed)


def test_sections_are_titled_in_words(cli, log, tmp_path):
    log("a", 5, 5)
    log("b", 5, 5, options={"ignore_case": True})
    assert cli("report --task multilexnorm --out report.html").out.strip() == str(tmp_path / "report.html")
    titles = re.findall("<h2>(.*)</h2>", (tmp_path / "report.html").read_text())
    assert sorted(titles) == [
        "Dev split of dataset data, open track",
        "Dev split of dataset data, open track, “ignore case” on",
    ]


@pytest.mark.parametrize("seed", range(5))
def test_mistakes_in_bulk_are_those_described_one_by_one(seed):
    rng = random.Random(seed)
    lengths = [rng.randint(1, 4) for _ in range(30)]
    raw, gold, predicted = (
        sharedtask.Sentences.of([rng.choices(words, k=length) for length in lengths])
        for words in (["a", "b"], ["a", "b", "", "c d"], ["a", "", "x" * 300])
    )
    mistakes = sharedtask.get_task("multilexnorm").mistakes(sharedtask.Output("en", raw, gold, predicted, list))
    indices = np.arange(len(mistakes))[::-1]
    assert len(indices) > 0
    assert mistakes.columns(indices) == replace(mistakes, describe_many=None).columns(indices)


def test_a_note_of_two_lines_reads_as_one():
    task = sharedtask.get_task("multilexnorm")
    page = render("report.html", task=task, made="", sections=[], curves=[], notes=["The cause.\nThe remedy."])
    assert ">The cause. The remedy.<" in page


def test_test_gold_is_left_out_unless_asked_for(cli, store, write, tmp_path):
    write("data/en/test.norm", "u\tsecretgold\nr\tare\n")
    sharedtask.score("multilexnorm", write("p", "u\tu\nr\tare\n"), data="data", split="test", system="a")
    sharedtask.score("multilexnorm", write("p", "u\tu\nr\tr\n"), data="data", split="test", system="b")
    report = "report --task multilexnorm --out r.html"
    cli(report)
    assert "secretgold" not in everything_in(tmp_path / "r.html")
    assert "Errors by kind" in (tmp_path / "r.html").read_text()
    cli(report, "--examples")
    assert (
        everything_in(tmp_path / "r.html").count("secretgold")
        > (tmp_path / "r.html").read_text().count("secretgold")
        > 0
    )


def test_without_gold_the_rest_is_still_reported(cli, log, data, tmp_path):
    log("a", 5, 5)
    data.rename(tmp_path / "moved")
    assert "--data DIR" in cli("report --task multilexnorm --out r.html").err
    page = (tmp_path / "r.html").read_text()
    assert "whose gold is not at hand" in page
    assert str(tmp_path) not in page


def test_no_other_file_is_overwritten(cli, log, data):
    assert "nothing to report" in cli("report --task multilexnorm --out r.html", status=1).err
    log("a", 5, 5)
    before = (data / "en/dev.norm").read_bytes()
    for path in (data / "en/dev.norm", data):
        assert "not an earlier report" in cli("report --task multilexnorm --out", path, status=2).err
    assert (data / "en/dev.norm").read_bytes() == before


@pytest.mark.parametrize(
    ("gold", "split", "shown"),
    [
        ("en_test.txt", "test", False),
        ("test/gold.norm", "test", False),
        ("gold.norm", "dev", False),
        ("en.dev", "dev", True),
    ],
)
def test_a_loose_gold_file_is_secret_unless_it_is_called_dev(store, write, tmp_path, gold, split, shown):
    run = sharedtask.score("multilexnorm", write("p", "u\tu\n"), gold=write(gold, "u\tsecretgold\n"), system="a")
    page = everything_in(sharedtask.report("multilexnorm", tmp_path / "r.html").path)
    assert (run.split, "secretgold" in page) == (split, shown)
