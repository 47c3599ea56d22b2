"""Timing a whole process, or a call."""

import json
import os
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

SHAREDTASK = [sys.executable, "-P", "-m", "sharedtask"]
# A small process in between, since a child's peak memory starts from its parent's.
_LAUNCHER = """
import json, resource, subprocess, sys, time
began = time.perf_counter()
with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, text=True) as child:
    output = child.stdout.readline()
    first = time.perf_counter() - began
    output += child.stdout.read()
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([time.perf_counter() - began, first, peak / 1e9, output]))
sys.exit(child.returncode)
"""


class Measured(NamedTuple):
    seconds: float
    first_output: float
    """The seconds until it printed its first line."""
    gigabytes: float
    """The peak memory of its largest process."""
    output: str


def measure(command: Sequence[str | Path], repeats: int = 1, **options: Any) -> Measured:
    """The median run by time, with bytecode cached as it is for users."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    runs = []
    for _ in range(repeats):
        launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
        done = subprocess.run(launch, env=environment, capture_output=True, text=True, **options)
        if done.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        runs.append(Measured(*json.loads(done.stdout)))
    return sorted(runs)[len(runs) // 2]


def seconds(call: Callable[[], object], repeats: int = 3) -> float:
    """The median."""
    return statistics.median(timeit.repeat(call, "import gc; gc.enable()", number=1, repeat=repeats))
