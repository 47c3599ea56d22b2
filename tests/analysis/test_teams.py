"""Teams, phases, trials and other training data on boards. A run that gets n words right has an ERR of 2.5 n."""

from pathlib import Path

import pytest

import sharedtask
from sharedtask.analysis.learning_curves import learning_curves
from sharedtask.analysis.ranking import BoardRequest, rank_runs
from sharedtask.results.receipt import Receipt
from sharedtask.results.run_folder import RunFolder
from sharedtask.tracking.gold import GoldFinder


@pytest.fixture
def event(write):
    return write(
        "event/task.toml",
        """
        name = "event"
        extends = "multilexnorm"
        ranking.winner = "best"
        tracks = { limited = { outside_resources = false } }
        outside.fluency = { label = "Fluency", decimals = 1 }
        phases.practice = { split = "dev", select = "best" }
        phases.final = { split = "dev", end = 2999-01-01, hide_scores = true }
        """,
    )


def standings(board):
    return [(row.rank, row.label, round(row.overall["err"]), "; ".join(row.remarks)) for row in board.rows]


def test_a_row_for_each_team_in_each_phase(cli, trained, event):
    def hand_in(team, right, day, phase="final", withdrawn=False, **more):
        receipt = Receipt(team=team, phase=phase, received=f"2030-01-0{day}T10:00:00+00:00", digest=str(right), **more)
        record = {"receipt": receipt, "seed": None, "train_on": None, "withdrawn": withdrawn}
        return trained(team, right, task=event, record=record)

    hand_in("dice", 32, 1, "practice"), hand_in("dice", 4, 2, "practice")
    last = hand_in("dice", 16, 4)
    hand_in("dice", 36, 3), hand_in("dice", 40, 5, withdrawn=True), hand_in("slow", 38, 6, late=True)
    own = trained("dice", 20, task=event, record={"seed": None, "train_on": None})
    final, practice = sharedtask.leaderboard(event).boards
    assert standings(final) == [
        (1, "dice", 50, "organizer's"),
        (2, "team:dice", 40, "winner"),
        (None, "slow", 95, "late"),
    ]
    assert standings(practice) == [(1, "team:dice", 80, "winner"), (2, "dice", 50, "organizer's")]
    [history] = sharedtask.leaderboard(event, all_runs=True, phase="final").boards
    assert [(row.received, row.unranked) for row in history.rows[3:]] == [
        ("2030-01-03 10:00", "not selected"),
        ("2030-01-05 10:00", "withdrawn"),
    ]
    compared = sharedtask.compare(event, "dice", "team:dice")
    assert (compared.baseline.id, compared.contrasts[0].run.id) == (own.id, last.id)
    assert [(row.label, row.overall.mean) for row in sharedtask.table(event).rows] == [("dice", 50), ("team:dice", 40)]
    assert sharedtask.table(event, "team:dice", phase="practice").rows[0].overall.mean == 80
    public = rank_runs(sharedtask.get_task(event), BoardRequest(event), GoldFinder(), public=True)
    assert [board.phase for board in public.boards] == ["practice"]
    assert "phase final" in cli("leaderboard --format markdown --task", event).out


def test_trials_have_no_rank_and_less_training_data_has_its_own_board(trained, event):
    real = trained("a", 20, task=event)
    trained("a", 40, task=event, record={"in_process": True})
    [board] = sharedtask.leaderboard(event, all_runs=True).boards
    assert standings(board) == [(1, "a", 50, "winner"), (None, "a (trial)", 100, "trial")]
    assert sharedtask.error_analysis(event, "a").run.id == real.id
    for size, seed, right in [(100, 1, 10), (10, 1, 2), (100, 2, 14)]:
        trained("a", right, seed, task=event, record={"train_size": size})
    ranked = sharedtask.leaderboard(event)
    assert [board.training for board in ranked.boards] == [{}, {"train_size": 100}, {"train_size": 10}]
    assert standings(ranked.boards[1]) == [(1, "a train_size=100", 30, "mean of 2 seeds, sd 7.07")]
    assert "1 run that only tried" in ranked.notes[0]
    [curves] = learning_curves(sharedtask.get_task(event))
    points = [(point.train_size, point.mean, point.runs) for point in curves.by_system["a"]]
    assert points == [(10, 5, 1), (100, 30, 2), (None, 50, 1)]


def test_replaced_predictions_and_a_score_from_outside(cli, trained, event):
    runs = [trained(name, 20, task=event, logged=False) for name in "ab"]
    for run, fluency in zip(runs, (3.21, 4.56), strict=True):
        run.results["en"].replaced = 2
        for scores in (run.overall, *run.subsets.values()):
            scores["fluency"] = fluency
        RunFolder(Path(run.run_dir)).save(run)
    sharedtask.sync([run.run_dir for run in runs])
    shown = cli("leaderboard --rank-by fluency --format markdown --task", event).out
    assert "| 1 | b | **4.6** |" in shown
    assert "2 bad predictions replaced" in shown
    assert shown.count("attached from outside") == 1
    assert sharedtask.compare(event, "a", "b", score="fluency").overall.difference == pytest.approx(1.35)
    assert cli("table --score fluency --baseline a --task", event).out.count("from outside") == 1
