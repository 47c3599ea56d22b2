"""A live event: the ledger, the phases' rules, withdrawing, and what teams and teachers get."""

import csv
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sharedtask
from sharedtask.organizing.receipt_lists import read_receipts
from sharedtask.tracking.reading import logged_runs

PAST = "start = 2026-03-01\nend = 2026-03-08"


def output(right, word="t"):
    """It has an ERR of 2.5 for each word that is right."""
    return "".join(f"{word}{n}\t{'you' if n < right else f'{word}{n}'}\nok\tok\n\n" for n in range(40))


class Event:
    def __init__(self, cli, write):
        self.cli, self.write = cli, write
        self.rules()

    def rules(self, *lines):
        head = 'name = "event"\nextends = "multilexnorm"\ndatasets.tweets.path = "data"\n[phases.final]'
        self.write("task.toml", "\n".join([head, *lines]))

    def hand_in(self, place, right, languages=("de", "en")):
        for language in languages:
            self.write(f"in/{place}/{language}/test.norm.pred", output(right))

    def score(self, options="", status=0, inbox="in"):
        given = f"score-all --task task.toml {inbox} --format json --feedback pages --grades grades.csv {options}"
        return self.cli(given, status=status).json

    def listed(self, *rows, heading="team,received"):
        self.write("times.csv", "\n".join([heading, *rows]))
        return "--receipts times.csv --timezone UTC"

    def grades(self, column="err"):
        with Path("grades.csv").open() as file:
            return {row["team"]: row[column] for row in csv.DictReader(file)}

    def logged(self):
        runs = [each.run for each in logged_runs("event")]
        return sorted((run.system.name, run.overall["err"]) for run in runs if not run.withdrawn)

    def page(self, team):
        return Path("pages", f"{team}.html").read_text()


@pytest.fixture
def event(cli, write, data, store):
    return Event(cli, write)


def test_only_what_is_new_is_scored_and_the_last_one_counts(event, write):
    event.hand_in("a", 30)
    assert event.score()["new"] == ["a"]
    write("in/a/README.md", "Hello")
    write("in/a/old/en/dev.norm.pred", output(3, "u"))
    write("in/a/dev-output.txt", output(3, "u"))
    assert event.score()["new"] == []
    shutil.copytree("in", "moved")
    assert event.score(inbox="moved")["new"] == []
    event.hand_in("a", 10)
    os.utime("in/a/en/test.norm.pred", (0, 0))
    (run,) = event.score()["runs"]
    assert event.logged() == [("a", 25), ("a", 75)] and event.grades() == {"a": "25.00"}
    assert abs(datetime.fromisoformat(run["receipt"]["received"]) - datetime.now(UTC)).total_seconds() < 600
    event.rules('select = "best"')
    assert event.score()["new"] == [] and event.grades() == {"a": "75.00"}
    event.rules()
    event.hand_in("a", 30)
    assert event.score()["new"] == ["a"] and event.grades() == {"a": "75.00"}


def test_a_stray_file_neither_displaces_a_submission_nor_is_graded(event, cli, write):
    for language in ("de", "en"):
        write(f"in/own/{language}.txt", output(10))
    for team in ("own", "mistaken"):
        for language in ("de", "en"):
            write(f"in/{team}/{language}/dev.norm.pred", output(40, "u"))
    write("in/own.README.txt", "Hello")
    event.score()
    assert event.grades() == {"mistaken": "", "own": "25.00"}
    assert "does not count: dev predictions" in event.page("mistaken")
    assert cli("submit --task task.toml --pred in/own --system own --format json").json["split"] == "test"


def test_a_dev_phase_tells_no_test_scores(event):
    event.rules('split = "dev"')
    event.hand_in("a", 11)
    event.score()
    assert "27.5" not in event.page("a") and event.grades() == {"a": ""}


def test_a_list_that_comes_afterwards_dates_a_replaced_file_too(event):
    event.rules(PAST)
    for right in (10, 20):
        event.hand_in("a", right)
        event.score(status=1)
    event.score(event.listed("a,2026-03-08 23:58", f"a,{datetime.now(UTC).isoformat()}"))
    assert event.grades() == {"a": "25.00"}


def test_a_download_from_moodle_has_one_team_for_each_student(event, write, zipped):
    whole = {f"Jo Doe_12_assignsubmission_file/{language}.txt": output(10) for language in ("de", "en")}
    write("one.zip", zipped(whole))
    write("in/Al_13_assignsubmission_file_x.zip", zipped({f"{s}/test.norm.pred": output(20) for s in ("de", "en")}))
    write("in/Al_13_assignsubmission_file_x.system.toml", 'licence = "MIT"')
    event.score(inbox="one.zip")
    event.score()
    assert event.grades() == {"Al": "50.00", "Jo Doe": "25.00"}


def test_of_sets_that_come_together_the_primary_one_counts_or_else_the_first(event, write):
    event.hand_in("b/run1", 10)
    event.hand_in("b/run2", 30)
    event.hand_in("c/run1", 30)
    event.hand_in("c/run2", 20)
    write("in/c/run2/system.toml", "primary = true")
    event.score()
    assert event.grades("submission") == {"b": "b/run1", "c": "c/run2"}
    event.hand_in("c/run3", 4)
    assert event.score()["new"] == ["c/run3"] and event.grades()["c"] == "10.00"
    write("in/b/run2/system.toml", 'licence = "MIT"')
    write("in/c/run1/system.toml", 'licence = "MIT"')
    event.score()
    assert event.grades("submission") == {"b": "b/run1", "c": "c/run3"}
    event.rules('select = "primary"')
    event.score()
    assert event.grades("submission") == {"b": "b/run1", "c": "c/run2"}


def test_neither_a_refused_file_nor_a_new_description_costs_a_submission(event, write):
    event.rules("max_submissions = 1")
    write("in/a/v1.zip", "damaged")
    assert "cannot unpack" in event.score(status=1)["refused"]["a"]
    assert event.score()["new"] == []
    event.hand_in("a/v2", 40, ["en"])
    assert "no predictions for de" in event.score(status=1)["refused"]["a"]
    event.hand_in("a/v2", 20)
    event.score()
    write("in/a/v2/system.toml", 'licence = "MIT"')
    assert event.score()["runs"][0]["licence"] == "MIT" and event.grades("submissions") == {"a": "1"}
    event.hand_in("a/v2", 39)
    assert "over the limit" in event.score(status=1)["refused"]["a"]
    assert event.logged() == [("a", 50), ("a", 50)] and "97.50" not in event.page("a")
    event.rules("max_submissions = 2")
    event.score()
    assert event.grades() == {"a": "97.50"}


def test_dates_are_enforced_and_follow_the_organizers_corrections(event):
    event.rules(PAST)
    for team in ("early", "just", "late"):
        event.hand_in(team, 10)
    times = event.listed("early,2026-02-28 23:59", "just,2026-03-08 23:59:59.5", "late,2026-03-08 19:00-05:00")
    refused = event.score(times, status=1)["refused"]
    assert "before the final phase starts" in refused["early"] and "is late" in refused["late"]
    assert event.logged() == [("just", 25)]
    event.hand_in("just", 40)
    assert "is late" in event.score(times, status=1)["refused"]["just"]
    event.rules(PAST, 'late = "mark"')
    event.score()
    assert event.grades("late") == {"early": "", "just": "no", "late": "yes"} and event.grades()["just"] == "25.00"
    event.rules("start = 2026-02-01\nend = 2026-03-01")
    event.score(status=1)
    assert event.logged() == [("early", 25)]


def test_a_trial_notes_nothing_and_a_rehearsal_knows_no_dates(event, home):
    event.rules("start = 2999-01-01")
    event.hand_in("a", 10)
    event.score("--no-log", status=1)
    assert len(event.score("--no-log --no-phase")["runs"]) == 1 and not (home / "events").exists()
    event.score("--no-phase")
    assert event.logged() == [("a", 25)]
    event.score(status=1)
    assert event.logged() == []


def test_a_withdrawn_run_gives_way_until_it_is_put_back(event, cli):
    for right in (10, 20):
        event.hand_in("a", right)
        (run,) = event.score()["runs"]
    cli("withdraw --task task.toml", run["run_id"][:8])
    assert "already withdrawn" in cli("withdraw --task task.toml", run["run_id"], status=2).err
    assert event.score()["new"] == [] and event.grades() == {"a": "25.00"} and "withdrawn" in event.page("a")
    cli("withdraw --task task.toml team:a --undo")
    assert event.logged() == [("a", 25), ("a", 50)]


def test_corrected_gold_scores_the_whole_history_again(event, write):
    event.rules("max_submissions = 2")
    for right in (10, 20):
        event.hand_in("a", right)
        event.score()
    for language in ("de", "en"):
        write(f"data/{language}/test.norm", output(20))
    event.score()
    assert event.logged() == [("a", 50), ("a", 100)] and event.grades("submissions") == {"a": "2"}
    assert event.score("--again")["new"] == ["a"] and len(logged_runs("event")) == 4


def test_a_page_hides_scores_until_the_end_and_keeps_text_as_text(event, write):
    event.rules("hide_scores = true\nend = 2999-01-01")
    event.hand_in("first", 11)
    write("in/second/en/test.norm.pred", "<script>\tx\n")
    event.score(status=1)
    assert "27.5" not in event.page("first") and "hidden" in event.page("first") and event.grades()["first"] == "27.50"
    assert "&lt;script&gt;" in event.page("second") and "<script>" not in event.page("second")
    event.rules("hide_scores = true", PAST)
    event.score(event.listed("first,2026-03-02 10:00"))
    assert "27.50" in event.page("first") and "second" not in event.page("first")
    assert "27.50" not in event.page("second")


def test_a_refusal_that_took_the_gold_is_not_explained_to_the_team(cli, write):
    for side in ("en", "fr"):
        write(f"data/en-fr/test.{side}", "a b c d e f g h\n" * 200)
    write("data/en-fr/test.wa", "".join(f"{n} {i} {i}\n" for n in range(1, 201) for i in range(2, 9, 2)))
    write("in/a.txt", "".join(f"{n} {i - 1} {i - 1}\n" for n in range(1, 201) for i in range(2, 9, 2)))
    write("in/b.txt", "".join(f"{n} {i} {i}\n" for n in range(1, 201) for i in range(2, 9, 2)))
    result = cli("score-all --task wordalign --data data in --no-log --feedback pages --format json", status=1)
    page = Path("pages/a.html").read_text()
    assert "gold" in result.json["refused"]["a"] and "gold" not in page and "look shifted or swapped" in page


def test_a_list_can_name_each_upload_and_its_team(event, write, zipped):
    for name, right in (("17.zip", 30), ("9.zip", 10)):
        write(f"in/{name}", zipped({f"{language}/test.norm.pred": output(right) for language in ("de", "en")}))
    rows = "2026/03/05 9:00:00 AM GMT+1,=Ours,17.zip", "2026/03/05 1:00:00 PM GMT+1,=Ours,9.zip"
    runs = event.score(event.listed(*rows, heading="Timestamp,Team name,File"))["runs"]
    assert [run["receipt"]["received"][:16] for run in runs] == ["2026-03-05T08:00", "2026-03-05T12:00"]
    assert event.grades() == {"Ours": "25.00"}


def test_a_download_from_codabench_is_an_inbox(event, write, zipped):
    event.rules(PAST)
    names = {"99_a_b_PhaseId7_2026-03-08:59-00_x.zip": 30, "100_a_b_PhaseId7_2026-03-08_01-00_x.zip": 10}
    whole = {name: zipped({f"{s}/test.norm.pred": output(n) for s in ("de", "en")}) for name, n in names.items()}
    write("bulk.zip", zipped(whole))
    assert len(event.score(inbox="bulk.zip")["new"]) == 2 and event.grades() == {"a_b": "25.00"}
    heading = "Submission ID,File Name,Owner,Created When,Status,Phase"
    times = event.listed("100,x.zip,a_b,2026-03-08T20:01:00.5Z,Finished,final", heading=heading)
    assert event.score(times, inbox="bulk.zip")["new"] == []
    assert event.grades("received") == {"a_b": "2026-03-08T20:01:00+00:00"}
    write("more.zip", zipped(whole | {"mailed.zip": b""}))
    assert "mailed.zip lies among" in event.cli("score-all --task task.toml more.zip", status=1).err


def test_the_organizers_own_files_are_not_overwritten(event, cli, write):
    event.hand_in("a", 1)
    write("marks.csv", "mine")
    write("site/a.html", "mine")
    for option in ("--grades marks.csv", "--feedback site", "--feedback in/pages", "--feedback marks.csv"):
        cli(f"score-all --task task.toml in --no-log {option}", status=2)
    assert Path("marks.csv").read_text() == Path("site/a.html").read_text() == "mine"
    event.score("--no-log")
    marked = write("grades.csv", Path("grades.csv").read_text().replace("\n", ",mark\n")).read_text()
    assert "would be lost" in cli("score-all --task task.toml in --no-log --grades grades.csv", status=2).err
    assert Path("grades.csv").read_text() == marked


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("team,received\na,3/8/2026 10:00", "times.csv:2: .* two ways"),
        ("team,received\na,2026-03-08", "is not a time"),
        ("who,when\na,2026-03-08 10:00", "its columns are"),
        ("team,received\nDoe, J,2026-03-08 10:00", "3 cells"),
        ('team,received\n"a,2026-03-08 10:00', "not CSV"),
    ],
)
def test_a_faulty_list_names_its_line(write, content, cause):
    with pytest.raises(sharedtask.InputError, match=cause):
        read_receipts(sharedtask.TextFile(write("times.csv", content)), None)


@given(
    st.datetimes(datetime(2000, 1, 1), datetime(2099, 1, 1)),
    st.sampled_from(["%Y-%m-%dT%H:%M", "%Y/%m/%d %I:%M:00 %p GMT+9", "%A, %d %B %Y, %I:%M %p", "%F %H:%M:00 +0900"]),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_time_is_read_however_it_was_exported(write, time, pattern, separator, encoding):
    text = f'Spring term\r\nTeam {separator}Received\r\n\r\n a{separator}"{time:{pattern}}"\r\nb{separator}-\r\n'
    (row,) = read_receipts(sharedtask.TextFile(write("times.csv", text.encode(encoding))), "Asia/Tokyo")
    meant = datetime.fromisoformat(f"{time:%Y-%m-%d %H:%M}+09:00")
    assert (row.team, row.time) == ("a", meant)


def test_submit_takes_what_score_all_takes_and_knows_the_date(event, cli, write):
    event.rules(PAST)
    write("mine/de.txt", output(3))
    write("mine/en/ours.txt", output(3))
    write("mine/README.md", "Hello")
    result = cli("submit --task task.toml --pred mine --system a --primary --out in/a.zip")
    assert "closed at 2026-03-08 23:59:59 UTC" in result.err
    assert cli("submit --task task.toml --no-phase --pred mine --system a --format json").json["split"] == "test"
    assert event.score("--no-phase")["runs"][0]["receipt"]["primary"]


@pytest.mark.slow
def test_a_kill_and_overlapping_commands_lose_nothing_and_log_nothing_twice(event, wait_until):
    for team in range(6):
        for run in (1, 2):
            event.hand_in(f"team{team}/run{run}", 2 * team + run)
    with_helper = "from sharedtask.organizing import working; working.BYTES_PER_HELPER = 1"
    program = f"{with_helper}; from sharedtask.cli import main; main()"
    command = [sys.executable, "-c", program, "score-all", "--task", "task.toml", "in"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as killed:
        wait_until(lambda: logged_runs("event"))
        killed.kill()
    both = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait(300) for process in both] == [0, 0]
    assert sorted(score for _, score in event.logged()) == [2.5 * right for right in range(1, 13)]
