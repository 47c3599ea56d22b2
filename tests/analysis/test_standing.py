"""Which runs stand on a board: seeds by their mean, and contaminated runs without a rank."""

import json
import shutil

import pytest

from sharedtask.tracking.dashboard import landing_page

BOARD = "leaderboard --task multilexnorm --format json"


def test_seeds_rank_by_their_mean(cli, trained):
    for seed, right in [(1, 40), (2, 8), (3, 8), (3, 12)]:
        latest = trained("lucky", right, seed)
    for seed, right in [(1, 21), (2, 23)]:
        trained("steady", right, seed)
    trained("steady", 4, 1, depth=2)
    steady, lucky = cli(BOARD).json["boards"][0]["rows"]
    assert (steady["label"], steady["overall"]["err"], steady["seeds"]) == ("steady", 55, [1, 2])
    assert (lucky["rank"], lucky["overall"]["err"], lucky["seeds"]) == (2, pytest.approx(50), [1, 2, 3])
    assert lucky["sd"] == pytest.approx(43.589, abs=0.001)
    # Per language, 8 sentences count 1, 4 count 2/3 and 28 count 1/3: a standard error of 3.0 over both.
    assert lucky["interval"] == pytest.approx([44.1, 55.9], abs=0.8)
    # The gaps are 1/3 in 4 sentences, 2/3 in 9, 1/6 in 2 and -1/3 in 17, so z is 4 / sqrt(12.8).
    assert steady["p_value_next"] == pytest.approx(0.29, abs=0.04)
    assert "mean of 3 seeds" in cli("leaderboard --task multilexnorm --format markdown").out
    everything = cli(BOARD, "--all").json["boards"][0]["rows"]
    assert [row["rank"] for row in everything] == [1, 2, 3, *[None] * 6]
    said = cli("compare --task multilexnorm steady lucky").err
    assert "lucky is the mean of 3 seeds" in said
    assert latest.run_id[:8] in said
    assert "where lucky" not in said
    assert "where steady is the mean of 2 seeds" in said


def test_a_mean_without_counts_has_the_logged_intervals(cli, trained, home, data):
    trained("a", 10, 1, split="test")
    trained("a", 30, 2, split="test")
    shutil.rmtree(home / "runs")
    shutil.rmtree(data)
    [board] = cli(BOARD).json["boards"]
    assert board["rows"][0]["interval"] == pytest.approx([40.5, 59.5], abs=1.5)
    assert any("seeds' logged" in note for note in board["notes"])


def test_a_contaminated_run_is_marked_and_displaces_nothing(cli, trained, store, tmp_path):
    honest, other, tainted = trained("a", 20), trained("b", 10), trained("a", 39, overlap=40)
    rows = cli(BOARD).json["boards"][0]["rows"]
    assert [(row["rank"], row["label"]) for row in rows] == [(1, "a"), (2, "b"), (None, "a (contaminated)")]
    assert cli(BOARD, "--rank-by", "de").json["boards"][0]["rows"][0]["run_id"] == tainted.run_id
    compared = cli("compare --task multilexnorm b a")
    assert "is better" not in compared.out
    assert "is contaminated" in compared.err
    assert f"where a is the run {honest.run_id[:8]}" in compared.err
    assert "where b" not in compared.err
    cli("report --task multilexnorm --out report.html")
    assert "a (contaminated)" in (tmp_path / "report.html").read_text()
    assert store.get_run(tainted.run_id).info.run_name.endswith("a (contaminated)")
    landing_page("multilexnorm")
    experiment = store.get_experiment_by_name("multilexnorm")
    view = json.loads(json.loads(experiment.tags["mlflow.sharedViewState.sharedtask-ranking"])["state"])
    ranked = store.search_runs([experiment.experiment_id], view["searchFilter"])
    assert {run.info.run_id for run in ranked} == {honest.run_id, other.run_id}


def test_too_few_sentences_are_said_to_be_so(cli, store):
    cli("run --task multilexnorm --system lai --system mfr --subset en")
    shown = cli("compare --task multilexnorm lai mfr --format markdown").out
    assert "too few sentences" in shown
    assert "significantly" not in shown
    [board] = cli(BOARD, "--rank-by", "en").json["boards"]
    assert [(row["interval"], row["tied_with_next"]) for row in board["rows"]] == [(None, None)] * 2
    assert any("too few sentences" in note for note in board["notes"])
