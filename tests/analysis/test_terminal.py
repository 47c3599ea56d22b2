"""What `run`, `score` and `rerun` print: the main scores, the rank and the progress. And pooled groups' rows."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress

import pytest

ALIGN = "run --task wordalign --system dice --dataset sample --split test --no-log --jobs 1"
SLOW = """
    import time
    import sharedtask

    class Slow(sharedtask.System):
        name = "slow"
        task = "multilexnorm"

        def fit(self, train):
            self.context.progress(1, 4, "counting [words]")
            time.sleep(1.2)

        def predict(self, inputs):
            return list(inputs)
"""
RUN_SLOW = "run --task multilexnorm --system slow.py:Slow --no-log --jobs 1 --data"


def norm_text(right, sentences=40):
    return "".join(f"u{n}\t{'you' if n < right else f'u{n}'}\nok\tok\n\n" for n in range(sentences))


def headings(result):
    return [re.split(r"\s{2,}", line.strip()) for line in result.out.splitlines() if line.startswith("Subset")]


@pytest.fixture
def score(cli, write, data):
    def score_run(*options, de=10, en=20, task="multilexnorm"):
        for language, right in {"de": de, "en": en}.items():
            write(f"out/{language}/dev.norm.pred", norm_text(right))
        return cli(f"score --task {task} --pred out --data", data, *options)

    return score_run


@pytest.fixture
def edition(write):
    return lambda rules: write("own/task.toml", f'name = "own"\nextends = "multilexnorm"\n{rules}').parent


def test_one_table_has_the_main_scores_and_the_rest_come_on_request(cli):
    short = cli(ALIGN, "--out", "first")
    assert headings(short) == [["Subset", "AER", "P(S)", "R(S)", "F(S)", "P(P)", "R(P)", "F(P)"]]
    assert max(map(len, short.out.splitlines())) <= 80
    assert headings(cli("rerun first --no-log --all-scores"))[0][:2] == ["Subset", "AER"]


def test_the_task_chooses_the_main_scores(score, edition):
    task = edition('main_scores = ["recall", "lai", "recal"]')
    short = score(task=task)
    assert headings(short) == [["Subset", "ERR", "Recall", "LAI"]]
    assert "2 more scores: --all-scores" in short.out
    assert "lists recal, which" in short.out
    everything = ["Subset", "ERR", "Accuracy", "LAI", "Precision", "Recall"]
    assert headings(score("--all-scores", task=task)) == [everything]
    assert score("--format=csv", task=task).out.splitlines()[0].split(",") == everything


def test_a_stock_kind_gets_a_short_table_with_its_decimals_and_own_scores(cli, write):
    rules = """
        name = "moods"
        kind = "labels"
        ranking.score = "macro_f1"
        groups.both = ["b", "c"]
        pooled = ["both"]
        per_subset.a.score = "mcc"
        subsets = ["a", "b", "c"]
        datasets.own = { path = ".", files = [{ split = "dev", input = "text.txt", gold = "{subset}.gold" }] }
    """
    write("moods/task.toml", rules.replace("text.txt", "{subset}.txt"))
    for subset in "abc":
        write(f"moods/{subset}.txt", "".join(f"{subset} {n}\n" for n in range(4)))
        write(f"moods/{subset}.gold", "x\nx\ny\ny\n")
        write(f"out/{subset}.txt", "x\ny\ny\ny\n")
    shown = cli("score --task moods --pred out --split dev")
    [columns] = headings(shown)
    assert columns[:3] == ["Subset", "Ranked by", "Score"]
    assert max(map(len, shown.out.splitlines())) <= 80
    assert re.search(r"^a +MCC +0\.5774 ", shown.out, re.MULTILINE)
    assert re.search(r"^both \(pooled\) +Macro F1 +73\.33 ", shown.out, re.MULTILINE)


def test_a_logged_run_ends_with_its_rank_and_gap(score, store, cli):
    def ending(system, *options, **right):
        return score("--system", system, *options, **right).err.partition("Logged to MLflow")[2].splitlines()[1:]

    assert ending("a", de=20) == ["Rank 1 of 1: ERR 50.00, and no other system to compare with."]
    assert ending("b") == ["Rank 2 of 2: ERR 37.50, 12.50 behind a (50.00)."]
    assert ending("c", de=20) == ["Rank 1 of 3: ERR 50.00, level with a."]
    assert ending("d", de=40) == ["Rank 1 of 4: ERR 75.00, 25.00 ahead of a (50.00)."]
    assert ending("b", de=0) == [
        "Rank 4 of 4 stays with another run of b.",
        "This one has ERR 25.00, 50.00 behind d (75.00).",
    ]
    [board] = cli("leaderboard --task multilexnorm --format json").json["boards"]
    assert [(row["system"], row["rank"]) for row in board["rows"]] == [("d", 1), ("a", 2), ("c", 2), ("b", 4)]
    assert ending("e", "--option", "ignore_case=true")[0].startswith("Rank 1 of 1:")
    assert ending("partial", "--subset", "de") == []


def test_each_subset_has_its_rank_and_a_trial_has_none(cli, store):
    logged = ALIGN.replace(" --no-log", "")
    assert "Rank" not in cli(logged, "--limit", 2).err
    ranks = re.findall(r"^Rank 1 of 1 \(([\w-]+), sample data, limited track\): AER", cli(logged).err, re.MULTILINE)
    assert ranks == [board["subset"] for board in cli("leaderboard --task wordalign --format json").json["boards"]]


def test_runs_that_cannot_be_listed_do_not_fail_the_command(score, store, monkeypatch):
    monkeypatch.setattr("sharedtask.analysis.position.logged_runs", lambda task: 1 / 0)
    assert score("--system", "a").err.splitlines()[-1].startswith("Logged to MLflow")


def test_without_a_terminal_a_line_says_what_a_job_does_once(cli, write, data, monkeypatch):
    monkeypatch.setattr("sharedtask.cli.output.LOG_LINE_SECONDS", 0.05)
    write("slow.py", SLOW)
    lines = cli(RUN_SLOW, data).err.splitlines()
    assert any(re.fullmatch(r"slow: 0 of 2 jobs done; now \w\w counting \[words\] 25%", line) for line in lines)
    assert len(set(lines)) == len(lines)


def test_a_terminal_has_a_bar_for_each_job(write, data, tmp_path):
    ours, theirs = pytest.importorskip("pty").openpty()
    write("slow.py", SLOW)
    command = [sys.executable, "-P", "-m", "sharedtask", *RUN_SLOW.split(), data]
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1"}
    shown = b""
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=theirs, env=environment):
        os.close(theirs)
        with suppress(OSError), open(ours, "rb", buffering=0) as screen:  # noqa: PTH123
            while more := screen.read(4096):
                shown += more
    assert re.search(r"\w\w counting \[words\].* 25%", shown.decode())
    assert "slow: 1 of 2 jobs done" in shown.decode()


def test_compare_and_the_oracle_have_a_row_for_a_pooled_group(cli, log, edition, data, write):
    # 50 words need normalizing in all, so the pooled ERR is not the mean of the two.
    write(data / "en/dev.norm", norm_text(10))
    task = edition('groups.both = ["de", "en"]\npooled = ["both"]')
    log("a", de=10, en=10, task=task)
    log("b", de=30, en=5, task=task)
    compared = cli(f"compare --task {task.name} a b --format json").json
    assert list(compared["subsets"]) == ["de", "en"]
    both = compared["pooled"]["both"]
    assert (both["a"], both["b"]) == pytest.approx((40, 70))
    assert both["p_value"] == compared["overall"]["p_value"] < 0.05
    assert re.search(r"^both \(pooled\) +40\.00 +70\.00", cli(f"compare --task {task.name} a b").out, re.MULTILINE)
    shown = cli(f"errors --task {task.name} a b --view oracle").out
    assert re.search(r"^both \(pooled\) +b +70\.00 +80\.00 +80\.00", shown, re.MULTILINE)
    assert re.search(r"^average +70\.00 +80\.00 +80\.00", shown, re.MULTILINE)


@pytest.mark.slow
def test_a_server_gives_the_rank_unless_it_is_slow(score, mlflow_server, monkeypatch):
    with mlflow_server() as uri:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        monkeypatch.setattr("sharedtask.cli.outcome.SERVER_PATIENCE_SECONDS", 60)
        assert score("--system", "a").err.splitlines()[-1].startswith("Rank 1 of 1")
        monkeypatch.setattr("sharedtask.cli.outcome.SERVER_PATIENCE_SECONDS", 0.1)
        monkeypatch.setattr("sharedtask.analysis.position.positions", lambda task, run: time.sleep(5) or ["late"])
        assert score("--system", "b").err.splitlines()[-1].startswith("Logged to MLflow")
