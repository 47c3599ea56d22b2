"""The table of built-in systems: each one's mean dev score, and the time of its whole `run`.

python benchmarks/systems.py [--data ../shared/data] [--neural]
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

from measuring import SHAREDTASK, measure

import sharedtask as st


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--task", default="multilexnorm,wordalign")
    parser.add_argument("--neural", action="store_true", help="also those on pretrained models: over half an hour")
    arguments = parser.parse_args()
    cases = {
        "multilexnorm": (["--data", arguments.data / "multilexnorm"], "err", ["lai", "mfr", "ranker"], ["ranker-lm"]),
        "wordalign": (["--dataset", "xl-wa"], "aer", ["diagonal", "dice", "ibm1", "ibm2", "hmm"], ["embed", "hybrid"]),
    }
    table = st.Table("Built-in systems", ["Task", "System", "Score", "Seconds"])
    with tempfile.TemporaryDirectory() as home:
        os.environ["SHAREDTASK_HOME"] = home
        st.import_data("wordalign", [arguments.data / "xl-wa"], dataset="xl-wa")
        for task in arguments.task.split(","):
            data, score, light, neural = cases[task]
            for system in light + neural * arguments.neural:
                run = [*SHAREDTASK, "run", "--task", task, "--system", system, "--no-log", "--format", "json"]
                measure(run)  # on the sample, to compile and download
                measured = measure([*run, *data])
                table.rows.append([task, system, json.loads(measured.output)["overall"][score], measured.seconds])
    print(table.markdown())


if __name__ == "__main__":
    main()
