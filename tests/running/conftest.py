import os
import sys
from subprocess import DEVNULL

import pytest

from sharedtask.base.processes import ProcessGroup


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
