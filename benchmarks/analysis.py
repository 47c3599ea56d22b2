"""A paired test over all 12 languages beside SciPy's, and a leaderboard over many logged runs.

    python benchmarks/analysis.py [--data ../shared/data] [--runs 2000]

The runs are one `mfr` run logged again under new names and code digests, each with all its metrics, tags and artifacts.
"""

import argparse
import copy
import os
import tempfile
import uuid
from pathlib import Path
from unittest.mock import patch

from measuring import SHAREDTASK, measure, seconds
from scipy import stats

import sharedtask as st
from sharedtask.results.measures import Measure
from sharedtask.results.run_folder import RunFolder
from sharedtask.results.significance import paired_test, run_intervals
from sharedtask.tracking import publishing
from sharedtask.tracking.client import connection

TASK, RESAMPLES = "multilexnorm", 10_000


def scipy_tests(pairs: dict) -> None:
    """The same interval and test, language by language."""
    for a, b in pairs.values():
        gains, needed = [(c["tp"] - c["fp"]).astype(float) for c in (a, b)], (a["tp"] + a["fn"]).astype(float)
        options = {"n_resamples": RESAMPLES, "vectorized": True, "batch": 500}
        stats.permutation_test(gains, lambda x, y, axis: (y - x).sum(axis), permutation_type="samples", **options)
        data = gains[1] - gains[0], needed
        stats.bootstrap(data, lambda x, n, axis: x.sum(axis) / n.sum(axis), paired=True, method="percentile", **options)


def resampling(a: st.Run, b: st.Run) -> st.Table:
    err = Measure.of(st.get_task(TASK), a, "err", "en")
    counts = [RunFolder(Path(run.run_dir)).counts() for run in (a, b)]
    pairs = {subset: (counts[0][subset]["err"], counts[1][subset]["err"]) for subset in a.subsets}
    rows = [
        ["The test and the interval", seconds(lambda: paired_test(err, pairs, dict.fromkeys(pairs, 1 / len(pairs))))],
        ["The same with scipy.stats", seconds(lambda: scipy_tests(pairs), 1)],
        ["compare(), with what was fixed and broken", seconds(lambda: st.compare(TASK, "lai", "mfr"))],
        ["The compare command", measure([*SHAREDTASK, "compare", "--task", TASK, "lai", "mfr"], 3).seconds],
    ]
    return st.Table(f"{RESAMPLES:,} resamples over {len(pairs)} languages", ["What", "Seconds"], rows)


def boards(run: st.Run, total: int) -> st.Table:
    intervals = run_intervals(st.get_task(TASK), run, RunFolder(Path(run.run_dir)).counts())
    with connection() as client, patch.object(publishing, "run_intervals", return_value=intervals):
        for number in range(total - 2):
            again = copy.deepcopy(run)
            again.id, again.system.code_digest, again.system.name = (
                uuid.uuid4().hex,
                str(number),
                f"system{number % 50}",
            )
            publishing.publish(client, again)

    def board() -> None:
        if len(st.leaderboard(TASK, all_runs=True).boards[0].rows) != total:
            raise SystemExit("the board is not complete")

    command = [*SHAREDTASK, "leaderboard", "--task", TASK, "--all"]
    rows = [["leaderboard(), the home's store", seconds(board)], ["The command", measure(command, 3).seconds]]
    with st.ui(TASK, port=5917) as server, patch.dict(os.environ, MLFLOW_TRACKING_URI=server.url.partition("/#")[0]):
        rows.append(["leaderboard(), through a server", seconds(board, 1)])
    return st.Table(f"A board of all {total:,} runs", ["What", "Seconds"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--runs", type=int, default=2000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["SHAREDTASK_HOME"] = home
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        a, b = (st.run(TASK, system, data=arguments.data / TASK) for system in ("lai", "mfr"))
        print(resampling(a, b).markdown(), flush=True)
        print(boards(b, arguments.runs).markdown())


if __name__ == "__main__":
    main()
