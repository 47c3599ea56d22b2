import csv

import pytest

import sharedtask
from sharedtask_lexnorm.metrics import ErrorReductionRate

COMPARE = "compare --task multilexnorm --format json"


def test_the_difference_is_tested_and_explained(cli, log):
    log("a", 10, 12)
    log("b", 20, 10)
    result = cli(COMPARE, "a", "b").json
    assert (result["overall"]["a"], result["overall"]["b"], result["overall"]["difference"]) == (27.5, 37.5, 10)
    de, en = result["subsets"]["de"], result["subsets"]["en"]
    assert (de["difference"], en["difference"]) == (25, -5)
    # Ten and two sentences differ, all one way: 2 of 2**10 and of 2**2 exchanges are as extreme.
    assert (de["p_value"], en["p_value"]) == (pytest.approx(2 / 1024, abs=0.0015), pytest.approx(0.5, abs=0.02))
    assert (de["p_adjusted"], en["p_adjusted"]) == (2 * de["p_value"], en["p_value"])
    assert (result["fixed"]["by_subset"], result["broke"]["by_subset"]) == ({"de": 10, "en": 0}, {"de": 0, "en": 2})
    assert result["broke"]["examples"][0] == {
        "subset": "en",
        "input": "u10",
        "gold": "you",
        "mistake": "u10",
        "times": 1,
        "context": "[u10] ok",
    }
    assert cli(COMPARE, "a", "b").json == result
    assert "b is better than a by 10.00 ERR" in cli("compare --task multilexnorm a b").out
    assert "a is worse than b" in cli("compare --task multilexnorm b a").out
    rows = list(csv.DictReader(cli("compare --task multilexnorm a b --format csv").out.splitlines()))
    assert [row["Difference"] for row in rows] == ["25.00", "-5.00", "10.00"]
    assert cli(COMPARE, "a", "b", "--score", "accuracy").json["overall"]["difference"] == 5
    assert cli(COMPARE, "a", "a").json["overall"]["p_value"] == 1


def test_several_systems_are_corrected_together(cli, log):
    for name, right in {"a": 10, "b": 15, "c": 11}.items():
        log(name, right, right)
    result = cli(COMPARE, "a", "b", "c").json
    assert result["overall"]["p_adjusted"] == 2 * result["overall"]["p_value"]
    assert [other["b"]["system"] for other in result["others"]] == ["c"]


def test_a_run_is_a_name_an_id_a_folder_or_an_object(cli, log, tmp_path):
    old, _, local = log("a", 30, 30), log("a", 10, 10), log("b", 20, 20, log=False, out=tmp_path / "mine")
    for first, difference in [("a", 25), (old.run_id, -25), (old.run_id[:8], -25), (old.run_dir, -25)]:
        assert cli(COMPARE, first, "mine").json["overall"]["difference"] == difference
    assert sharedtask.compare("multilexnorm", old, local).overall.difference == -25
    assert "its folder if it was not logged" in cli(COMPARE, "a", "b", status=2).err
    assert "unknown" in cli(COMPARE, "a", "x' OR '1'='1" * 100, status=2).err
    assert "Use --task multilexnorm" in cli("compare --task wordalign ./mine ./mine", status=2).err
    assert "--resamples" in cli(COMPARE, "a", "a", "--resamples", 10**9, status=2).err


def test_only_shared_subsets_are_compared(cli, log):
    log("full", 40, 10)
    log("part", en=20)
    result = cli(COMPARE, "full", "part")
    assert (list(result.json["subsets"]), result.json["overall"]["difference"]) == (["en"], 25)
    assert "not on de" in result.err


def test_incomparable_runs_are_refused_with_the_reason(cli, log, data):
    log("a", 10, 10)
    log("test", 10, 10, split="test")
    log("caseless", 10, 10, options={"ignore_case": True})
    log("de", de=10)
    log("en", en=10)
    gold = data / "en/dev.norm"
    gold.write_text(gold.read_text().replace("you", "thou", 1))
    log("relabelled", 10, 10)
    for a, b, reason in [
        ("a", "test", "different splits, dev and test"),
        ("a", "caseless", "option ignore_case"),
        ("de", "en", "no subset in common"),
        ("a", "relabelled", "different gold on en.\nCompare the rest with --subset de."),
    ]:
        assert reason in cli(COMPARE, a, b, status=1).err
    assert cli(COMPARE, "a", "relabelled", "--subset", "de").json["overall"]["p_value"] == 1
    assert "differs from it" in cli("errors --task multilexnorm a", status=1).err


def test_test_gold_is_shown_only_on_request(cli, log):
    log("a", 10, 10, split="test")
    log("b", 20, 20, split="test")
    for output_format in ("table", "json"):
        assert "you" not in cli("compare --task multilexnorm a b --format", output_format).out
    assert "you" in cli(COMPARE, "a", "b", "--examples").out


def test_a_metric_that_has_changed_is_not_tested_silently(cli, log, monkeypatch):
    log("a", 10, 10)
    monkeypatch.setattr(ErrorReductionRate, "scores", lambda self, totals: {"err": totals["tp"]})
    assert "has changed" in cli(COMPARE, "a", "a", status=1).err
