import csv
import shutil

import pytest

import sharedtask
from sharedtask.tracking import reading
from sharedtask.tracking.client import tracking_uri

BOARD = "leaderboard --task multilexnorm --format json"
OPEN = {"licence": "MIT", "source": "https://example.org/code"}
EDITION = """
    name = "edition"
    extends = "multilexnorm"
    subsets = ["de", "en"]
    groups = { old = ["de"], new = ["en"] }
    ranking.weights = { old = 3, new = 1 }
"""


def ranks(board):
    return [(row["rank"], row["system"]) for row in board["rows"]]


def test_an_empty_home_has_no_boards_and_gets_no_store(cli, home):
    result = cli(BOARD)
    assert result.json["boards"] == []
    assert "sharedtask run" in result.err
    assert not (home / "mlflow.db").exists()


def test_best_runs_are_ranked_with_intervals_and_ties(cli, log):
    log("weak", 5, 5)
    best = log("good", 30, 30, resources=["Aspell"])
    log("good", 10, 10)
    log("close", 29, 30)
    log("same", 29, 30)
    log("partial", en=40)
    [board] = cli(BOARD).json["boards"]
    assert (board["signature"], board["track"]) == (best.signature, "open")
    assert ranks(board) == [(1, "good"), (2, "close"), (2, "same"), (4, "weak"), (None, "partial")]
    first = board["rows"][0]
    assert (first["overall"]["err"], first["run_id"], first["resources"]) == (75, best.run_id, ["Aspell"])
    assert first["interval"] == pytest.approx([65.5, 84.5], abs=1.5)  # 75 ± 1.96 standard errors of 80 trials
    assert [row["tied_with_next"] for row in board["rows"]] == [True, True, False, None, None]
    assert board["rows"][2]["p_value_next"] == sharedtask.compare("multilexnorm", "weak", "same").overall.p_value
    assert len(cli(BOARD, "--all").json["boards"][0]["rows"]) == 6
    shown = cli("leaderboard --task multilexnorm").out
    assert all(text in shown for text in ("75.00†", "Aspell", "lacks de"))
    rows = list(csv.DictReader(cli("leaderboard --task multilexnorm --format csv").out.splitlines()))
    assert [row["de"] for row in rows] == ["75.00", "72.50", "72.50", "12.50", ""]
    assert "first 2 runs" in cli(BOARD, "--tested", 2).out


def test_the_winner_is_open_source_and_groups_are_weighed(cli, log, write):
    task = write("task.toml", EDITION)
    log("closed", 40, 40, task=task, licence="MIT")
    log("german", 32, 8, task=task, **OPEN)
    log("english", 16, 36, task=task, **OPEN)
    log("partial", en=38, task=task)
    command = "leaderboard --format json --task", task
    rows = cli(*command).json["boards"][0]["rows"]
    assert [(row["system"], row["overall"]["err"], row["winner"]) for row in rows[:3]] == [
        ("closed", 100, False),
        ("german", 65, True),
        ("english", 52.5, False),
    ]
    assert sharedtask.compare(task, "english", "german").overall.difference == pytest.approx(12.5)
    [board] = cli(*command, "--rank-by", "new").json["boards"]
    assert ranks(board) == [(1, "closed"), (2, "partial"), (3, "english"), (4, "german")]
    assert [row["system"] for row in board["rows"] if row["winner"]] == ["english"]
    [board] = cli(*command, "--rank-by", "accuracy,de,en").json["boards"]
    assert [(row["system"], row["overall"]["accuracy"]) for row in board["rows"][1:3]] == [
        ("english", 82.5),
        ("german", 75),
    ]
    assert board["rows"][1]["interval"][0] < 82.5 < board["rows"][1]["interval"][1]
    assert not any(row["winner"] for row in board["rows"])
    assert 'Did you mean "accuracy"' in cli(*command, "--rank-by", "acuracy", status=2).err


def test_only_comparable_runs_share_a_board(cli, log, write, store):
    log("plain", 10, 10)
    log("test", 10, 10, split="test")
    log("caseless", 10, 10, options={"ignore_case": True})
    log("caseless part", en=10, options={"ignore_case": True})
    store.delete_run(log("deleted", 40, 40).run_id)
    store.set_terminated(log("killed", 40, 40).run_id, "KILLED")
    write(
        "broken.py",
        "class Broken:\n  def predict(self, inputs):\n    return inputs if self.context.subset == 'en' else 1 / 0",
    )
    cli("run --task multilexnorm --system broken.py --data data --jobs 1", status=1)
    cli("run --task multilexnorm --system lai --jobs 1")
    result = cli(BOARD)
    boards = result.json["boards"]
    assert [ranks(board) for board in boards] == [
        [(1, "test")],
        [(1, "plain")],
        [(1, "caseless"), (None, "caseless part")],
        [(1, "lai")],
    ]
    assert [board["sample"] for board in boards] == [False, False, False, True]
    assert "1 run that failed" in result.err
    assert "SAMPLE DATA" in cli("leaderboard --task multilexnorm --dataset sample").out
    assert len(cli(BOARD, "--split", "test").json["boards"]) == 1


def test_partial_runs_alone_have_a_board_and_no_rank(cli, log):
    log("a", en=10)
    log("b", en=20)
    assert [ranks(board) for board in cli(BOARD).json["boards"]] == [[(None, "b"), (None, "a")]]
    assert [ranks(board) for board in cli(BOARD, "--rank-by", "en").json["boards"]] == [[(1, "b"), (2, "a")]]


def test_alignment_is_ranked_by_pair_track_and_training_data(cli, store, root, tmp_path, write):
    for name in ("official", "other"):
        shutil.copytree(root / "tasks/wordalign/sample", tmp_path / name)
    for side in ("en", "fr"):
        write(f"other/en-fr/train.{side}", "more text\n")
    gold, poor = tmp_path / "official/en-fr/dev.wa", write("poor.wa", "")
    poor.write_text("".join(gold.read_text().splitlines(keepends=True)[::2]))
    for system, pred, data, more in [
        ("poor", poor, "official", {"track": "limited"}),
        ("perfect", gold, "official", {"track": "limited"}),
        ("retrained", gold, "other", {"track": "limited"}),
        ("pretrained", gold, "official", {"resources": ["LaBSE"]}),
    ]:
        sharedtask.score("wordalign", pred, system=system, data=data, subsets="en-fr", **more)
    sharedtask.score("wordalign", tmp_path / "official/en-hi/dev.wa", system="poor", data="official", track="limited")
    boards = cli("leaderboard --task wordalign --format json").json["boards"]
    assert [(board["subset"], board["track"], ranks(board)) for board in boards] == [
        ("en-fr", "limited", [(1, "perfect"), (2, "poor")]),
        ("en-fr", "unlimited", [(1, "pretrained")]),
        ("en-hi", "limited", [(1, "poor")]),
        ("en-fr", "limited", [(1, "retrained")]),
    ]


def test_the_home_store_and_the_client_give_the_same_board(cli, log, monkeypatch):
    for right in range(5):
        log(f"system {right}", right, right)
    direct = cli(BOARD).json
    assert reading._list_local("multilexnorm")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    monkeypatch.setattr(reading, "_PAGE", 2)
    assert cli(BOARD).json == direct


@pytest.mark.slow
def test_a_teammate_needs_only_the_server(cli, log, data, mlflow_server, monkeypatch, home, tmp_path):
    with mlflow_server() as uri:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        log("a", 10, 10)
        log("b", 30, 30)
        shutil.rmtree(home / "runs")
        moved = data.rename(tmp_path / "moved")
        monkeypatch.setenv("SHAREDTASK_HOME", str(tmp_path / "teammate"))
        [board] = cli(BOARD).json["boards"]
        assert ranks(board) == [(1, "b"), (2, "a")]
        assert board["rows"][0]["tied_with_next"] is False
        compared = cli("compare --task multilexnorm a b --format json")
        assert (compared.json["overall"]["difference"], compared.json["fixed"]) == (50, None)
        assert "--data DIR" in compared.err
        assert cli("compare --task multilexnorm a b --format json --data", moved).json["fixed"]["count"] == 40
    assert "does not answer" in cli(BOARD, status=1).err


def test_what_cannot_be_read_or_is_not_logged_yet_is_named(cli, log, store, home, monkeypatch):
    log("good", 9, 9)
    newer, bare = log("newer", 5, 5), log("bare", 1, 1)
    store.set_tag(newer.run_id, f"{reading.SUMMARY_TAG}0", '{"format": 99}')
    next(home.glob(f"artifacts/*/{bare.run_id}/artifacts/counts.npz")).write_bytes(b"damaged")
    shutil.rmtree(bare.run_dir)
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", "nowhere://")
        log("waiting", 3, 3)
    result = cli(BOARD)
    [board] = result.json["boards"]
    assert ranks(board) == [(1, "good"), (2, "bare")]
    assert any("Not tested for a tie" in note for note in board["notes"])
    assert all(text in result.err for text in (newer.run_id, "waiting", "sharedtask sync"))


def test_boards_of_one_setting_have_different_titles(log, data, write):
    log("a", 5, 5)
    log("a", 5, 5, options={"ignore_case": True})
    write("data/en/dev.norm", (data / "en/dev.norm").read_text().replace("ok\tok", "ok\tokay"))
    log("a", 5, 5)
    titles = [board.title.partition("open track, ")[2] for board in sharedtask.leaderboard("multilexnorm").boards]
    assert sorted(title[:24] for title in titles) == ["ignore_case:false, data:"] * 2 + ["ignore_case:true"]
    assert len(set(titles)) == 3
