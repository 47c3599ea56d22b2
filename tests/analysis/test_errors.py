import numpy as np
import pytest

import sharedtask
from sharedtask_lexnorm.error_views import KINDS, kinds_of


def views(result):
    return {view["name"]: view["rows"] for view in result.json["views"]}


@pytest.mark.parametrize(
    ("raw", "normalized", "position", "kind"),
    [
        ("ich", ["Ich"], 0, "case"),
        ("sto", ["Što"], 0, "diacritics"),
        ("yazi", ["yazı"], 0, "diacritics"),
        ("sooo", ["so"], 0, "lengthening"),
        ("leter", ["letter"], 0, "other"),
        ("ima", ["i'm going to"], 0, "split"),
        ("head", ["headache", ""], 0, "merge"),
        ("ache", ["headache", ""], 1, "merge"),
        ("äh", ["", "ja"], 0, "other"),
        ("कम", ["काम"], 0, "other"),
    ],
)
def test_kinds_of_change(raw, normalized, position, kind):
    columns = sharedtask.Sentences.of([[raw] * len(normalized)]), sharedtask.Sentences.of([normalized])
    assert kinds_of(*columns, np.array([position])).tolist() == [KINDS.index(kind)]


def test_normalization_errors(cli, write):
    write("data/en/train.norm", "u\tyou\nr\tare\n")
    write("data/en/dev.norm", "u\tyou\nr\tr\n[bold]\t=1+1\nsooo\tso\n\nI\ti\n[bold]\t=1+1\n")
    write("en.pred", "u\tyou\nr\tare\n[bold]\t[bold]\nsooo\tsoo\n\nI\tI\n[bold]\t[bold]\n")
    run = sharedtask.score("multilexnorm", "en.pred", data="data", out="run")
    found = views(cli("errors --task multilexnorm ./run --format json"))
    assert found["outcomes"] == [["en", 5, 1, 3, 1, 1, run.overall["err"]]]
    assert [row[:6] for row in found["kinds"] if row[1]] == [
        ["case", 1, 0, 1, 0, 0],
        ["lengthening", 1, 0, 0, 1, 0],
        ["other", 3, 1, 2, 0, 1],
    ]
    assert [row[:6] for row in found["seen"]] == [["seen", 1, 1, 0, 0, 1], ["unseen", 4, 0, 3, 1, 0]]
    assert found["confusions"][0] == ["en", "[bold]", "=1+1", "[bold]", 2, "missed", "u r [[bold]] sooo"]
    assert "[[bold]]" in cli("errors --task multilexnorm ./run").out
    assert cli("errors --task multilexnorm ./run --view confusions --limit 1 --format csv").out.count(",'=1+1,") == 1
    assert "confusions" in cli("errors --task multilexnorm ./run --view none", status=2).err
    sharedtask.score("multilexnorm", "en.pred", data="data", out="caseless", options={"ignore_case": True})
    assert views(cli("errors --task multilexnorm ./caseless --format json"))["outcomes"][0][1:4] == [4, 1, 2]


@pytest.mark.parametrize(("no_dev", "seen", "unseen"), [("cv", 10, 10), ("holdout", 1, 1)])
def test_a_held_out_word_counts_as_unseen(cli, write, no_dev, seen, unseen):
    write("data/da/train.norm", "".join(f"u\tyou\nonce{n}\tx\n\n" for n in range(10)))
    cli("run --task multilexnorm --system mfr --data data --out run --no-log --jobs 1 --no-dev", no_dev)
    found = views(cli("errors --task multilexnorm ./run --format json"))
    assert [row[:4] for row in found["seen"]] == [["seen", seen, seen, 0], ["unseen", unseen, 0, unseen]]


def test_gold_is_found_by_its_digest(cli, write, tmp_path):
    gold = write("gold.norm", "u\tyou\n")
    sharedtask.score("multilexnorm", write("pred", "u\tu\n"), gold=gold, subsets="en", out="run")
    errors = "errors --task multilexnorm ./run --format json"
    expected = views(cli(errors))
    assert expected["seen"] == []
    gold.unlink()
    assert "found no copy of the gold" in cli(errors, status=1).err
    assert "differs" in cli(errors, "--gold", write("other.norm", "u\tthou\n"), status=1).err
    assert views(cli(errors, "--gold", write("copy/en/dev.norm", b"\xef\xbb\xbfu\tyou\r\n"))) == expected
    cli("data import --task multilexnorm --dataset mine copy")
    assert views(cli(errors)) == expected


@pytest.fixture
def aligned(write):
    write("data/en-hi/dev.en", "the big house stands\nthe end\n")
    write("data/en-hi/dev.hi", "बड़ा घर खड़ा है\nअंत\n")
    write("data/en-hi/dev.wa", "1 2 1 S\n1 3 2 S\n1 4 3 S\n1 4 4 P\n1 1 2 P\n1 1 0 S\n2 2 1 S\n")
    return write("links.wa", "1 2 1 0.9\n1 3 2 0.8\n1 4 4 0.7\n1 1 4 0.2\n2 2 1 0.9\n")


def test_alignment_errors(cli, aligned):
    run = sharedtask.score("wordalign", aligned, data="data", out="run")
    found = views(cli("errors --task wordalign ./run --format json"))
    assert found["outcomes"] == [["en-hi", 5, 1, 4, 1, 80, 75, pytest.approx(run.overall["aer"])]]
    assert found["grids"] == [
        ["the", "", "◦", "", "×"],
        ["big", "●", "", "", ""],
        ["house", "", "●", "", ""],
        ["stands", "", "", "□", "◐"],
    ]
    assert [row[:5] for row in found["frequency"]] == [["1", 5, 1, 4, 1]]
    assert [row[:5] for row in found["distance"]] == [
        ["under 5%", 1, 0, 0, 0],
        ["20-40%", 3, 0, 4, 1],
        ["40% or more", 1, 1, 0, 0],
    ]
    curve = dict(found["threshold"])
    assert (curve[0.2], curve[0.25], curve[0.95]) == (pytest.approx(run.overall["aer"]), 12.5, 100)
    assert "· · □ ◐  stands\n1:बड़ा 2:घर 3:खड़ा 4:है" in cli("errors --task wordalign ./run").out


def test_alignment_changes_and_gold_without_text(cli, aligned, write, tmp_path):
    gold = write("alone.wa", (tmp_path / "data/en-hi/dev.wa").read_text())
    sharedtask.score("wordalign", aligned, gold=gold, out="a")
    sharedtask.score("wordalign", write("b.wa", "1 2 1\n1 4 3\n2 2 1\n"), gold=gold, out="b")
    assert views(cli("errors --task wordalign ./a --format json"))["grids"][0] == ["#1", "", "◦", "", "×"]
    result = cli("compare --task wordalign ./a ./b --examples --format json").json
    assert [(change["input"], change["mistake"]) for change in result["fixed"]["examples"]] == [
        ("#1 – #4", "link"),
        ("#4 – #3", "no link"),
    ]
    assert result["broke"]["count"] == 1


def test_a_task_without_views_gets_generic_ones(cli, write, monkeypatch):
    normalization = type(sharedtask.get_task("multilexnorm"))
    for method in ("error_views", "mistakes"):
        monkeypatch.delattr(normalization, method)
    gold = write("gold.norm", "a\tA\nb\tB\n\na\tA\nb\tB\nc\tC\n\nd\tD\n")
    sharedtask.score("multilexnorm", gold, gold=gold, out="perfect")
    sharedtask.score("multilexnorm", write("p", "a\tA\nb\tB\n\na\tX\nb\tX\nc\tC\n\nd\tD\n"), gold=gold, out="run")
    found = views(cli("errors --task multilexnorm ./run --format json"))
    assert found["confusions"] == [["A", "X", 1, "[a] b c"], ["B", "X", 1, "a [b] c"]]
    assert found["worst"] == [["all", 2, pytest.approx(100 / 3), "a b c", "A B C", "X X C"]]
    assert [row[1:] for row in found["length"]] == [["1", 1, 100], ["2", 1, 100], ["3", 1, pytest.approx(100 / 3)]]
    assert cli("compare --task multilexnorm ./run ./perfect --format json").json["fixed"]["count"] == 2


def test_views_of_real_output_add_up_to_its_score(cli, shared):
    cli("data import --task wordalign --dataset wpt03", shared / "data/wpt-archives/English-French.test.tar.gz")
    pred = shared / "reference/wpt-outputs/labels-and-confidence.wa"
    run = sharedtask.score("wordalign", pred, dataset="wpt03", split="test", out="run")
    found = views(cli("errors --task wordalign ./run --format json"))
    [whole] = found["outcomes"]
    assert whole[5:] == pytest.approx([run.overall[name] for name in ("precision_p", "recall_s", "aer")])
    for view in ("frequency", "distance"):
        assert [sum(row[column] for row in found[view]) for column in range(1, 5)] == whole[1:5]
