import csv
import shutil

import pytest

import sharedtask

TASK = """
    name = "mine"
    extends = "multilexnorm"
    dataset = "official"
    tracks = {{ limited.outside_resources = false, open.outside_resources = true }}
    [datasets.official]
    digests = {{ "de/test" = "{test}", "en/test" = "{test}", "de/train" = "{de}", "en/train" = "{en}" }}
"""
PUBLISHED = """
    [[results]]
    source = "the overview"
    dataset = "official"
    track = "limited"
    options = { ignore_case = false }
    subsets = ["de", "en"]
    scores = { Top = [90, 70], Last = [10, 0] }
"""


def test_published_results_stand_only_beside_the_official_test_set(cli, log, data, write):
    probe = log("probe", 1, 1, split="test", log=False).results
    pins = {"test": probe["de"].inputs_digest} | {language: probe[language].train_digest for language in probe}
    task, _ = write("task.toml", TASK.format(**pins)), write("published.toml", PUBLISHED)

    def boards(*more):
        found = cli("leaderboard --published --format json --task", task, *more).json["boards"]
        return [[(row["rank"], row["system"], row["published"]) for row in board["rows"]] for board in found]

    assert boards() == [[(1, "Top", True), (2, "Last", True)]]
    log("dev", 20, 20, task=task)
    assert boards() == [[(1, "dev", False)]]
    log("ours", 20, 20, split="test", task=task, track="limited")
    assert boards("--split", "test") == [[(1, "Top", True), (2, "ours", False), (3, "Last", True)]]
    assert "Top" not in cli("leaderboard --task", task).out
    assert boards("--split", "test", "--rank-by", "accuracy") == [[(1, "ours", False)]]
    log("caseless", 20, 20, split="test", task=task, track="limited", options={"ignore_case": True})
    write("data/en/train.norm", "other\ttext\n")
    log("retrained", 20, 20, split="test", task=task, track="limited")
    assert boards("--split", "test")[1:] == [
        [(1, "caseless", False)],
        [(1, "retrained", False), (None, "Top", True), (None, "Last", True)],
    ]
    for language in ("de", "en"):
        shutil.copy(data / language / "dev.norm", data / language / "test.norm")
    sharedtask.score(task, data / "en/test.norm", data=data, split="test", system="other text")
    assert [(None, "other text", False)] in boards("--split", "test")
    write("published.toml", PUBLISHED.replace("90, ", ""))
    assert "Top needs one score for each" in cli("leaderboard --published --task", task, status=1).err


def test_the_2021_table_is_the_overview_papers(cli, shared):
    with (shared / "reference/multilexnorm-published.tsv").open(encoding="utf-8") as file:
        expected = {row.pop("team"): row for row in csv.DictReader(file, delimiter="\t")}
    [board] = cli("leaderboard --task multilexnorm --published --format json").json["boards"]
    assert [row["system"] for row in board["rows"]] == list(expected)
    for row in board["rows"]:
        scores = {"avg": row["overall"]} | row["subsets"]
        assert {name: f"{value['err']:.2f}" for name, value in scores.items()} == expected[row["system"]]


def test_the_real_english_french_test_set_is_recognized(cli, store, shared):
    cli("data import --task wordalign --dataset wpt03", shared / "data/wpt-archives/English-French.test.tar.gz")
    pred = shared / "reference/wpt-outputs/padded-ids.wa"
    cli("score --task wordalign --dataset wpt03 --split test --system course --track unlimited --pred", pred)
    [board] = cli("leaderboard --task wordalign --published --format json").json["boards"]
    assert [(row["rank"], row["published"]) for row in board["rows"]] == [(1, True), (2, False)]
    assert board["rows"][0]["overall"]["aer"] == pytest.approx(5.71)


@pytest.mark.parametrize("options", ["", "--split test", "--split test --dataset wpt03"])
def test_published_alignment_results_stand_alone_where_no_run_matches(cli, store, options):
    if options:
        cli("run --task wordalign --system diagonal --split test --jobs 1")
    boards = cli(f"leaderboard --task wordalign --published --format json {options}").json["boards"]
    found = {b["subset"]: b["rows"][0]["overall"]["aer"] for b in boards if b["dataset"] == "wpt03"}
    assert found == {"en-fr": 5.71, "ro-en": 28.86}
    assert "28.86" in cli(f"leaderboard --task wordalign --published --rank-by average {options}").out
