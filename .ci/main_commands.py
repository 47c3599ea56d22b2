"""Run the main commands once with the installed package, in an empty folder. It needs no shell, so it runs anywhere."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

NORMALIZE, ALIGN = "--task multilexnorm", "--task wordalign"
# Each command, and something that it must print.
COMMANDS = [
    (f"run {NORMALIZE} --system mfr --out mfr", "ERR"),
    (f"run {NORMALIZE} --system mine", "ERR"),
    (f"run {NORMALIZE} --system ranker --subset en --no-log --save-model model", "ERR"),
    (f"predict {NORMALIZE} --model model --input text.txt", "you"),
    (f"run {ALIGN} --system hmm --subset en-fr --no-log", "AER"),
    (f"score {NORMALIZE} --dataset sample --pred mfr", "ERR"),
    (f"leaderboard {NORMALIZE} --format csv", "mine"),
    (f"compare {NORMALIZE} mfr mine", "ERR"),
    (f"errors {NORMALIZE} mfr", "Missed"),
    (f"report {NORMALIZE} --out report.html", "report.html"),
    (f"export data {NORMALIZE} --dataset sample --out release", "test"),
]

with tempfile.TemporaryDirectory(prefix="a folder with spaces ", ignore_cleanup_errors=True) as folder:
    Path(folder, "text.txt").write_text("see u later\n", encoding="utf-8")
    environment = os.environ | {"SHAREDTASK_HOME": str(Path(folder, "home")), "COLUMNS": "160"}
    for command, expected in COMMANDS:
        print("sharedtask", command, flush=True)
        arguments = [sys.executable, "-m", "sharedtask", *command.split()]
        done = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
        if done.returncode or expected not in done.stdout or "not logged" in done.stderr:
            sys.exit(f"{done.stdout}{done.stderr}\nExpected exit status 0, and {expected!r} in the output.")
