"""The organizer's guide runs an event from release to overview table."""

import csv
import re

import pytest


@pytest.fixture
def cli(cli):
    """The second round has refusals, and so exit status 1."""
    return lambda *parts: cli(*parts, status=int("--feedback" in parts))


@pytest.mark.slow
def test_the_organizers_guide(follow, tmp_path):
    output_of = follow("organizer.md")
    assert re.search(r"team-a +limited.*team-b +unlimited", output_of("score-all"), re.DOTALL)
    assert "Scored 3 of 6 submissions" in output_of("--feedback")
    pages = {path.stem: path.read_text() for path in (tmp_path / "feedback").iterdir()}
    assert "team-c.ro-en.wa:1:" in pages["team-c"] and "over the limit" in pages["team-d"]
    assert "is late" in pages["team-e"] and "You have used 2 of 2 submissions" in pages["team-a"]
    with (tmp_path / "grades.csv").open() as file:
        grades = {(row["team"], row["submission"], row["received"][:10]) for row in csv.DictReader(file)}
    assert grades == {
        ("team-a", "team-a", "2026-03-08"),
        ("team-b", "team-b", "2026-03-03"),
        ("team-c", "", ""),
        ("team-d", "team-d/run3", "2026-03-08"),
        ("team-e", "", ""),
    }
    board = output_of("leaderboard")
    assert "team-d" in board and "run1" not in board and "team-e" not in board
    assert "2026-03-02" in output_of("leaderboard --task course --all")
    assert "Usefulness" in output_of("attach") and "team-b" in (tmp_path / "results.html").read_text()
    assert re.search(r"\\toprule.*team-a", output_of("sharedtask table"), re.DOTALL)
    assert "oracle" in output_of("sharedtask errors").lower()
    assert "F(α=0.3)" in output_of("--rank-by")
    assert "2026-03-08 23:59:59" in output_of("export codabench")
