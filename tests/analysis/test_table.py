"""The paper's table. Of 40 words in each language, a run that gets n right has an ERR of 2.5 n."""

import csv
import io

import pytest

import sharedtask

TABLE = "table --task multilexnorm"


def test_means_over_seeds_with_the_best_and_significance(cli, trained):
    trained("base", (10, 32))
    for seed, right in [(1, (36, 30)), (2, (4, 4)), (2, (32, 30))]:
        trained("mine", right, seed)
    trained("mine", 40, record={"in_process": True})
    mine, base = cli(TABLE, "--format", "json").json["rows"]
    assert (mine["system"], mine["seeds"], base["seeds"], base["overall"]["sd"]) == ("mine", [1, 2], [0], None)
    assert (mine["overall"]["mean"], mine["overall"]["sd"]) == pytest.approx((80, 3.5355), abs=1e-4)
    assert (mine["subsets"]["de"]["mean"], mine["subsets"]["en"]["sd"]) == pytest.approx((85, 0))

    shown = cli(TABLE, "mine", "--baseline", "base", "--format", "markdown").out
    assert "| base | 25.00 | **80.00** | 52.50 |" in shown
    assert r"| mine | **85.00 ± 7.07**\* | 75.00 ± 0.00 | **80.00 ± 3.54**\* |" in shown
    assert "over 2 seeds (base: 1)" in shown
    assert "ncomplete" not in shown
    assert r"\textbf{85.00 $\pm$ 7.07}" in cli(TABLE, "--format", "latex").out
    rows = list(csv.DictReader(io.StringIO(cli(TABLE, "--baseline", "base", "--format", "csv").out)))
    assert (rows[1]["System"], rows[1]["de"], rows[1]["de sd"]) == ("mine", "85.00", "7.07")

    compared = cli("compare --task multilexnorm base mine --format json").json
    assert (compared["b"]["seeds"], compared["overall"]["b"]) == ([1, 2], pytest.approx(80))
    tested = sharedtask.table("multilexnorm", baseline="base").rows[1]
    assert tested.subsets["en"].test.p_adjusted == compared["subsets"]["en"]["p_adjusted"]
    assert sharedtask.compare("multilexnorm", "base", "mine seed=1").overall.b == pytest.approx(82.5)


def test_runs_on_single_subsets_join_and_only_gaps_are_incomplete(cli, trained):
    trained("pieces", (30, None))
    trained("pieces", (None, 20))
    trained("half", (None, 8))
    trained("whole", 4)
    trained("whole", 4, split="test")
    result = cli(TABLE, "--baseline", "whole", "--format", "json")
    rows = {row["system"]: row for row in result.json["rows"]}
    assert [rows[name]["overall"]["mean"] for name in ("pieces", "half")] == [pytest.approx(62.5), None]
    assert rows["pieces"]["overall"]["significant"]
    assert "Incomplete: half was not scored on de, so it has no average." in result.json["captions"]
    assert "not comparable: whole on dataset" in result.err
    assert "ncomplete" not in cli(TABLE, "--subset", "en").out
    assert 'Did you mean "whole"' in cli(TABLE, "whoel", status=2).err


def test_given_runs_need_no_mlflow_and_a_baseline_must_be_one_row(cli, trained):
    runs = [trained("a", n, seed, record={"train_size": n}, logged=False) for n in (10, 20) for seed in (1, 2)]
    failed = trained("b", 9, record={"failed": {"de": "no"}}, logged=False)
    result = sharedtask.table("multilexnorm", [*runs, failed], baseline=runs[0])
    assert [(row.label, row.seeds) for row in result.rows] == [("a train_size=10", [1, 2]), ("a train_size=20", [1, 2])]
    assert result.rows[1].overall.test.is_significant
    assert "Incomplete: b failed, and is left out." in result.captions
    sharedtask.sync([run.run_dir for run in runs])
    assert '"a train_size=10"' in cli(TABLE, "--baseline", "a", status=2).err
    assert cli(TABLE, "--baseline", "a train_size=20", "--format", "json").json["baseline"] == "a train_size=20"
