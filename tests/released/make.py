"""Make, with the released commit's code, one of everything that it stores, and record what it says about them.

`python tests/released/make.py` rewrites stored.tar.xz and expected.json. All the text is from the bundled samples,
which are model-written.
"""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

COMMIT = "68c700e"
HERE = Path(__file__).resolve().parent
# What is stored names the folder that it was made in. That folder is gone afterwards, as after a move.
NEUTRAL = Path("/tmp/frozen-home")

NORM = "--task multilexnorm"
ALIGN = "--task wordalign"
RUNS = {
    "mfr": f"run {NORM} --system mfr",
    "lai": f"run {NORM} --system lai",
    "mfr-test": f"run {NORM} --system mfr --split test",
    "dice": f"run {ALIGN} --system dice",
    "hmm": f"run {ALIGN} --system hmm",
    "dice-test": f"run {ALIGN} --system dice --split test",
}


class Release:
    """The released commit, installed from git history in `folder`."""

    def __init__(self, folder):
        self.site = folder / "site"
        source = folder / "source.tar"
        folder.mkdir(exist_ok=True)
        subprocess.run(["git", "archive", "--prefix=source/", "-o", source, COMMIT], cwd=HERE.parent.parent, check=True)
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-index"]
        subprocess.run([*pip, "--target", self.site, source], check=True)

    def working_in(self, folder):
        """A function that runs its command line in `folder`, and gives the output."""
        environment = os.environ | {"PYTHONPATH": str(self.site), "SHAREDTASK_HOME": str(folder / "home")}
        environment |= {"USER": "user", "LOGNAME": "user"}
        environment.pop("MLFLOW_TRACKING_URI", None)

        def run(line, *more, status=0):
            command = [sys.executable, "-P", "-m", "sharedtask", *line.split(), *map(str, more)]
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
            assert done.returncode == status, done.stdout + done.stderr
            return done.stdout

        return run


def main():
    NEUTRAL.mkdir()
    work = NEUTRAL / "work"
    work.mkdir()
    run = Release(NEUTRAL).working_in(work)
    runs = {}
    for name in ("mfr", "lai", "dice"):
        record = json.loads(run(f"{RUNS[name]} --format json"))
        runs[name] = {key: record[key] for key in ("task", "run_id", "subsets", "overall")}
    (HERE / "expected.json").write_text(json.dumps({"runs": runs}, indent=1) + "\n")
    with tarfile.open(HERE / "stored.tar.xz", "w:xz") as archive:
        archive.add(work, ".", filter=lambda member: member.replace(uid=0, gid=0, uname="", gname=""))


if __name__ == "__main__":
    main()
