"""`predict` on more than fits in memory: samples, resuming, and a cluster."""

import gzip
import io
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sharedtask
from sharedtask import Sentences
from sharedtask.running.sampling import draw
from sharedtask.text import text_file

LINES = [f"w{number}" for number in range(60)]
TEXT = "".join(f"{line}\n" for line in LINES)
FRAGILE = """
    import os, pathlib, time

    class Fragile:
        def __init__(self, signals: str = "."):
            self.signals = pathlib.Path(signals)

        def predict(self, inputs):
            words = [word for sentence in inputs for word in sentence]
            if "w40" in words and (self.signals / "fail").exists():
                raise MemoryError
            if "w40" in words and "DASK_HOST" in os.environ and not (self.signals / "victim").exists():
                (self.signals / "victim").write_text(str(os.getpid()))
                time.sleep(600)
            with (self.signals / "seen").open("a") as seen:
                print(*words, file=seen)
            return [[word.upper() for word in sentence] for sentence in inputs]
"""
PREDICT = "predict --task multilexnorm --subset en --system fragile.py --input"


@pytest.fixture(autouse=True)
def small_batches(monkeypatch, write):
    monkeypatch.setattr(text_file, "BLOCK_BYTES", 40)
    write("fragile.py", FRAGILE)


def sample_of(count, batch, budget):
    corpus = Sentences.of([str(number)] for number in range(count))
    batches = (corpus[start : start + batch] for start in range(0, count, batch))
    return [int(word) for [word] in draw(batches, lambda inputs: np.ones(len(inputs)), budget).inputs]


@given(st.integers(1, 400), st.integers(1, 50), st.integers(1, 100))
def test_a_sample_fills_its_budget_evenly_whatever_the_batches(count, batch, budget):
    drawn = sample_of(count, batch, budget)
    assert drawn == sample_of(count, count, budget) == sorted(drawn)
    assert len(drawn) == min(count, budget)
    assert np.diff([*drawn, count]).max() <= 3 * count / len(drawn)


def test_a_learner_gets_a_sample_of_a_pipe_and_predicts_all_of_it(cli, write, monkeypatch, tmp_path):
    write(
        "learner.py",
        """
        class Learner:
            def fit(self, train): self.known = {word for [word] in self.context.inputs}
            def load(self, folder): pass
            def predict(self, inputs): return [[str(word in self.known)] for [word] in inputs]
        """,
    )
    predict = "predict --task multilexnorm --system learner.py --dataset sample --subset en"
    assert cli(predict, "--input", write("in.txt", TEXT)).out == "True\n" * 60
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    result = cli(predict, "--memory", "0.0000105")
    assert "10 of the 60 sentences" in result.err
    assert len(answers := result.out.split()) == 60
    assert answers[:30].count("True") == answers[30:].count("True") == 5


@pytest.mark.parametrize("name", ["out.txt", "out.txt.gz", "out.parquet"])
def test_resuming_redoes_only_what_is_missing(cli, write, tmp_path, name):
    if name == "out.parquet":
        pq.write_table(pa.table({"text": LINES}), tmp_path / "in.parquet", row_group_size=7)
        command = PREDICT, "in.parquet", "--column", "text", "--out", name
    else:
        command = PREDICT, write("in.txt", TEXT), "--out", name
    out, fail = write(name, "earlier"), write("fail", "")
    assert "--resume" in cli(*command, status=1).err
    assert out.read_text() == "earlier"
    with (tmp_path / f"{name}.partial/output").open("ab") as draft:
        draft.write(b"half a batch, as a kill leaves it")
    fail.unlink()
    assert "change in the seed" in " ".join(cli(*command, "--resume", "--seed", "1", status=2).err.split())
    cli(*command, "--resume")
    assert (tmp_path / "seen").read_text().split() == LINES
    read = {".txt": out.read_text, ".gz": lambda: gzip.decompress(out.read_bytes()).decode()}
    written = read[out.suffix]().split() if out.suffix in read else pq.read_table(out)["normalized"].to_pylist()
    assert written == TEXT.upper().split()
    assert not (tmp_path / f"{name}.partial").exists()


def test_resuming_takes_an_input_mended_further_on_and_refuses_another(cli, write, tmp_path):
    command = PREDICT, write("in.txt", TEXT.encode() + b"\xff\n"), "--out", "out"
    cli(*command, status=1)
    write("in.txt", TEXT.replace("w3\n", "x3\n"))
    assert "not the one that it began with" in " ".join(cli(*command, "--resume", status=2).err.split())
    write("in.txt", TEXT + "z\n")
    cli(*command, "--resume")
    assert (tmp_path / "out").read_text() == TEXT.upper() + "Z\n"


def test_a_folder_of_the_users_is_not_taken_for_a_draft(cli, write):
    notes = write("out.partial/notes", "mine")
    assert "in the way" in cli(PREDICT, write("in.txt", TEXT), "--out", "out", status=2).err
    assert notes.read_text() == "mine"


@pytest.mark.slow
def test_a_cluster_keeps_the_order_though_it_loses_a_worker(cli, cluster, write, wait_until, tmp_path):
    keywords = {"subset": "en", "system": "fragile.py", "params": {"signals": str(tmp_path)}, "cluster": cluster}
    out, victim = io.BytesIO(), tmp_path / "victim"
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(sharedtask.predict, "multilexnorm", write("in.txt", TEXT), out, **keywords)
        wait_until(lambda: running.done() or (victim.exists() and victim.read_text()))
        os.kill(int(victim.read_text()), signal.SIGKILL)
        assert running.result() == 60
    assert out.getvalue().decode() == TEXT.upper()

    pairs = write("pairs.txt", "a b ||| y x\na ||| x\nb c ||| z y\n" * 9)
    aligning = "predict --task wordalign --system dice --input", pairs
    assert cli(*aligning, "--cluster", cluster).out == cli(*aligning).out
    write("fail", "")
    failing = PREDICT, "in.txt", "--param", f"signals={tmp_path}", "--cluster", cluster
    assert "MemoryError" in cli(*failing, status=1).err
