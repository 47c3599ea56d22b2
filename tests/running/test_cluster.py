import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sharedtask.base.processes import ProcessGroup

pytest.importorskip("distributed")

RUN = "run --task multilexnorm --no-log --format json --system"
SLOW = """
    import os, pathlib, psutil, time
    import helper

    class Slow:
        def __init__(self, signals: str):
            self.signals = pathlib.Path(signals)

        def fit(self, train):
            self.table = helper.learn(train)
            self.context.log_metric("size", len(self.table))

        def predict(self, inputs):
            if "DASK_HOST" in os.environ:
                assert "test_a_cluster" not in __file__ + str(self.context.work_dir)
                if self.context.subset == "en" and not (self.signals / "victim").exists():
                    (self.signals / "victim").write_text(str(psutil.Process().parent().ppid()))
                    time.sleep(600)
            first = next(iter(set(self.table)))  # which depends on the hash seed
            self.context.log_metric("first", sum(first.encode()))
            return [[self.table.get(word, word) for word in sentence] for sentence in inputs]
"""


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_local_scores(
    cli, spawn, cluster, write, wait_until, tmp_path, tmp_path_factory
):
    write("slow.py", SLOW)
    write("helper.py", "def learn(train): return {r: g for raw, gold in train for r, g in zip(raw, gold)}")
    signals = tmp_path_factory.mktemp("signals")
    arguments = RUN, "slow.py", "--param", f"signals={signals}"
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(spawn, *arguments, "--cluster", cluster)
        victim = signals / "victim"
        wait_until(lambda: running.done() or (victim.exists() and victim.read_text()))
        os.kill(int(victim.read_text()), signal.SIGKILL)
        remote = running.result().json
    local = cli(*arguments).json
    assert all(remote[key] == local[key] for key in ("subsets", "overall", "signature", "curves"))

    saved = cli(RUN, "mfr", "--subset", "en", "--cluster", cluster, "--save-model", "model").json
    assert cli(RUN, "mfr", "--model", "model", "--cluster", cluster).json["subsets"] == saved["subsets"]
    write("broken.py", "class Broken:\n    def predict(self, inputs): 1 / 0")
    error = cli(RUN, "broken.py", "--subset", "en", "--cluster", cluster, "--out", "out", status=1).err
    assert "ZeroDivisionError" in error
    assert "Traceback" in (tmp_path / "out/_jobs/en/log.txt").read_text()


YIELDING = """
    import os, pathlib, time

    class Yielding:
        builds_on = ["mfr", "other/copying.py"]

        def predict(self, inputs):
            self.context.note(f"asked about {len(inputs)}")
            copied = self.context.system("other/copying.py").predict(inputs)
            for row, prediction in enumerate(self.context.system("mfr").predict(copied)):
                while row == 25:
                    time.sleep(0.1)
                yield prediction
"""


@pytest.mark.slow
def test_what_was_yielded_on_a_cluster_outlives_the_command(cli, cluster, data, write, wait_until, tmp_path):
    write("yielding.py", YIELDING)
    write("other/copying.py", "class Copying:\n    def predict(self, inputs): return inputs")
    command = f"{RUN} yielding.py --data data --subset de --out out --cluster {cluster}"
    journal = tmp_path / "out/_jobs/de/yielded.jsonl"
    running = ProcessGroup([sys.executable, "-P", "-m", "sharedtask", *command.split()], cwd=tmp_path)
    try:
        wait_until(lambda: running.process.poll() or (journal.exists() and journal.read_text().count("\n") == 25))
    finally:
        running.close()
    # One worker still waits at row 25, so this goes to the other.
    record = cli(f"{command} --resume").json
    assert "asked about 15" in record["notes"] and record["overall"]["err"] == 2.5
    assert "numpy" in record["provenance"]["libraries"]


def test_no_scheduler(cli, free_port, monkeypatch):
    monkeypatch.setattr("sharedtask.running.workers.cluster.CONNECT_SECONDS", 0.2)
    assert (
        "cannot reach a Dask scheduler" in cli(RUN, "mfr", "--cluster", f"tcp://127.0.0.1:{free_port()}", status=1).err
    )
