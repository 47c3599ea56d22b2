import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sharedtask

GOLD = "u\tyou\nhead\theadache\nache\t\nok\tok\n\nima\ti'm going to\nBe\tbe\nfine\tfine\n\n"
SCORE = "score --task multilexnorm --format json --gold"


def test_mfr_matches_the_organizers_on_every_language(cli, shared):
    result = cli(
        "run --task multilexnorm --system mfr --no-log --format json --data", shared / "data/multilexnorm"
    ).json
    with (shared / "reference/multilexnorm-mfr.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))[:12]
    assert [row["language"] for row in rows] == list(result["subsets"])
    for row in rows:
        scores = result["subsets"][row["language"]]
        assert [f"{scores[name]:.2f}" for name in ("lai", "accuracy", "err")] == [
            row["lai"],
            row["accuracy"],
            row["err"],
        ]
        assert result["results"][row["language"]]["protocol"] == row["protocol"]
    assert result["overall"]["err"] == pytest.approx(35.31, abs=0.01)
    assert result["complete"]


def test_statistics_match_the_task_page_where_its_release_is_the_final_one(cli, shared):
    rows = cli("data stats --task multilexnorm --format json --data", shared / "data/multilexnorm").json
    assert [rows[name]["Words"] for name in ("en", "iden", "it", "sl", "sr")] == [73806, 23124, 14641, 75276, 91738]
    assert f"{rows['es']['% normalized']:.2f}" == "7.69"
    assert {name for name, row in rows.items() if not row["Capitals"]} == {"en", "es", "hr", "iden", "sl", "sr"}
    assert rows["es"]["Splits"] == rows["es"]["Merges"] == 0 < rows["en"]["Merges"]


def test_a_wrong_candidate_is_only_a_false_negative(cli, write):
    pred = write("pred", "u\tyour\nhead\theadache\nache\t\nok\tokay\n\nima\ti'm going to\nBe\tBe\nfine\tfine\n\n")
    scores = cli(SCORE, write("gold", GOLD), "--pred", pred).json["overall"]
    # TP 3, FP 1, FN 2, TN 1
    assert scores == pytest.approx({"err": 40, "accuracy": 400 / 7, "lai": 200 / 7, "precision": 75, "recall": 60})


def test_ignore_case_lowers_all_three_strings_and_changes_the_signature(cli, write):
    files = write("gold", "Be\tbe\nu\tyou\nİ\tİ\n"), "--pred", write("pred", "Be\tBe\nu\tYOU\nİ\ti\n")
    exact, lowered = cli(SCORE, *files).json, cli(SCORE, *files, "--option", "ignore_case=true").json
    assert exact["overall"]["err"] == -50
    assert lowered["overall"]["err"] == 0  # "İ".lower() is not "i", in the organizers' script either
    assert lowered["overall"]["recall"] == 100
    assert exact["signature"] != lowered["signature"]


def test_no_unicode_normalization_is_applied(cli, write):
    result = cli(SCORE, write("gold", "e\te\u0301\n"), "--pred", write("pred", "e\t\u00e9\n")).json
    assert result["overall"]["recall"] == 0


def test_err_is_undefined_with_nothing_to_normalize(cli, write):
    files = write("gold", "a\ta\n"), "--pred", write("pred", "a\tb\n")
    assert cli(SCORE, *files).json["overall"]["err"] is None
    shown = cli("score --task multilexnorm --gold", *files)
    assert "undefined" in shown.out
    assert "ERR is undefined" in shown.err


def test_mfr_breaks_ties_by_first_seen_and_is_case_sensitive(cli, write, tmp_path):
    write("data/xx/train.norm", "b\tb\n\nu\tyou\nu\tu\nu\tu\nu\tyou\n\nr\tr\nr\tare\n")
    write("data/xx/test.norm.masked", "u\nU\nr\n")
    cli("run --task multilexnorm --system mfr --data data --split test --no-log --out out")
    assert (tmp_path / "out/xx/test.norm.pred").read_text() == "u\tyou\nU\tU\nr\tr\n\n"


def test_a_split_without_gold_is_predicted_but_not_scored(cli, shared, tmp_path):
    data = shared / "data/multilexnorm"
    result = cli("run --task multilexnorm --system lai --split test --no-log --out out --format json --data", data)
    assert "cannot be scored" in result.err
    assert (result.json["subsets"], result.json["overall"], result.json["complete"]) == ({}, {}, False)
    assert cli("validate --task multilexnorm --pred out --format json --data", data).json["complete"]
    assert "unlabelled" in cli("score --task multilexnorm --pred out --data", data, status=1).err


words = st.sampled_from(["a", "b", "A", "é", "a b", "'"])
tokens = st.tuples(words, words | st.just(""), words | st.just(""))


@given(st.lists(st.lists(tokens, min_size=1, max_size=5), max_size=6))
def test_scores_equal_a_token_by_token_count(tmp_path, sentences):
    sentences = [*sentences, [("x", "y", "z")]]
    for name, column in (("gold", 1), ("pred", 2)):
        text = "\n".join("".join(f"{token[0]}\t{token[column]}\n" for token in sentence) for sentence in sentences)
        (tmp_path / name).write_text(text, encoding="utf-8")
    flat = [token for sentence in sentences for token in sentence]
    tp, fp = sum(r != g == p for r, g, p in flat), sum(r == g != p for r, g, p in flat)
    scores = sharedtask.score("multilexnorm", tmp_path / "pred", gold=tmp_path / "gold").overall
    assert scores["err"] == pytest.approx(100 * (tp - fp) / sum(r != g for r, g, _ in flat))
    assert scores["accuracy"] == pytest.approx(100 * sum(g == p for _, g, p in flat) / len(flat))
