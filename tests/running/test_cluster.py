import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from subprocess import DEVNULL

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


@pytest.fixture
def cluster(free_port, tmp_path_factory, wait_until):
    """A scheduler and two workers, each with a folder and a home of its own."""
    from distributed import Client

    address, groups = f"tcp://127.0.0.1:{free_port()}", []
    scheduler = [
        "distributed.cli.dask_scheduler",
        "--host",
        address,
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    worker = ["distributed.cli.dask_worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"]
    for command in (scheduler, *[[*worker, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]] * 2):
        folder = tmp_path_factory.mktemp("node")
        environment = os.environ | {"SHAREDTASK_HOME": str(folder), "TMPDIR": str(folder), "DASK_HOST": "1"}
        environment["PYTHONHASHSEED"] = "6640"  # as Dask's nanny sets it
        groups.append(ProcessGroup([sys.executable, "-m", *command], cwd=folder, env=environment, stderr=DEVNULL))
    try:
        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address
    finally:
        for group in groups:
            group.close()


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


def test_no_scheduler(cli, free_port, monkeypatch):
    monkeypatch.setattr("sharedtask.running.workers.cluster.CONNECT_SECONDS", 0.2)
    assert (
        "cannot reach a Dask scheduler" in cli(RUN, "mfr", "--cluster", f"tcp://127.0.0.1:{free_port()}", status=1).err
    )
