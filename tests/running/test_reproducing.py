"""`show` and `rerun`."""

import json
import shlex
import shutil
import subprocess
import sys
import tarfile
from importlib.metadata import version

import pytest

RUN = "run --task multilexnorm --data data --format json"
MINE = """
    import sharedtask

    class Mine:
        def __init__(self, right: int = 0, api_key: str = "", command: str = "", url: str = ""):
            self.right = right

        def predict(self, inputs):
            import pygments, yaml
            return [["you", "ok"] if row < self.right else each for row, each in enumerate(inputs)]
"""


@pytest.fixture(autouse=True)
def mine(data, write):
    return write("mine.py", MINE)


def changes(result):
    return {change["what"]: change for change in result["differences"]["setting"]}


def test_show_gives_the_command_code_commit_and_imported_libraries(cli, write, program):
    git = [program("git"), "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for step in ("init -q", "add mine.py", "commit -qm first"):
        subprocess.run([*git, *step.split()], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    made = cli(f"{RUN} --system mine.py --param right=10 --subset de --seed 3 --limit 20 --no-log --out out").json
    shown = cli("show out --format json").json
    assert (shown["git"]["commit"], shown["git"]["dirty"]) == (commit, False)
    assert shown["code"][0]["file"].endswith("mine.py:Mine")
    assert shown["libraries"]["PyYAML"] == version("PyYAML") and not {"mlflow", "typer"} & shown["libraries"].keys()
    assert shown["digests"]["de"]["gold"] == made["results"]["de"]["gold_digest"]
    command = shlex.split(cli("show out").out.splitlines()[0])
    again = cli(*command[1:], "--format", "json").json
    assert again["subsets"] == made["subsets"] and (again["seed"], again["limit"]) == (3, 20)
    write("untracked.py", MINE)
    assert cli(f"{RUN} --system untracked.py --no-log").json["provenance"]["git"]["dirty"]


def test_rerun_reports_what_differs_from_any_folder(cli, write, mine, tmp_path, monkeypatch):
    cli(f"{RUN} --system mine.py --param de:right=10 --train-size 1 --no-log --out out")
    monkeypatch.chdir(write("elsewhere/file", "").parent)
    rerun = ["rerun --no-log --format json", tmp_path / "out"]
    same = cli(*rerun).json
    assert same["same_scores"] and same["differences"] == {"setting": [], "scores": []} and same["train_size"] == 1
    mine.write_text(mine.read_text().replace("row <", "row <="))
    write("data/en/train.norm", "other\ttext\n")
    other = cli(*rerun).json
    assert changes(other).keys() == {"Code digest", "File mine.py", "Data: en train"}
    assert {"what": "de err", "before": 25, "after": 27.5} in other["differences"]["scores"]
    mine.rename("moved.py")
    assert "--system FILE.py:CLASS" in cli(*rerun, status=2).err
    assert "Scores differ on de, en" in cli("rerun --no-log --system moved.py", tmp_path / "out").out


def test_mlflow_gets_no_secret_or_command_line_and_rerun_asks_for_them(cli, store, home):
    given = {"api_key": "sk-123456", "command": "tool --pass hunter22", "url": "http://me:swordfish@127.0.0.1/"}
    params = [word for name, value in given.items() for word in ("--param", f"{name}={value}")]
    made = cli(f"{RUN} --subset de --system mine.py", *params).json
    shown = cli("show mine --format json").out
    assert "hunter22" in shown and "sk-123456" not in shown and "swordfish" not in shown
    shutil.rmtree(made["run_dir"])
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert not any(secret in stored for secret in (b"sk-123456", b"hunter22", b"swordfish"))
    for count, name in enumerate(given):
        assert f"--param {name}=VALUE" in cli("rerun", made["run_id"][:8], *params[: 2 * count], status=2).err
    assert cli("rerun mine --no-log --format json", *params).json["differences"] == {"setting": [], "scores": []}


def test_a_record_without_provenance_gives_what_it_has(cli, tmp_path):
    cli(f"{RUN} --system mfr --subset de --split test --train-on train+dev --option ignore_case=true --no-log --out o")
    record = json.loads((tmp_path / "o/run.json").read_text())
    record["versions"]["numpy"] = "1.0"
    del record["provenance"]
    (tmp_path / "o/run.json").write_text(json.dumps(record))
    shown = cli("show o")
    assert "--subset de --train-on train+dev" in shown.out and "An earlier release" in shown.err
    again = cli("rerun o --no-log --format json").json
    assert again["same_scores"] and changes(again).keys() == {"numpy"}
    assert again["versions"]["python"] == sys.version.split()[0]


def test_a_run_that_the_first_release_stored_is_repeated(cli, root, tmp_path, monkeypatch):
    with tarfile.open(root / "tests/released/stored.tar.xz") as archive:
        archive.extractall(tmp_path / "stored", filter="data")
    monkeypatch.setenv("SHAREDTASK_HOME", str(tmp_path / "stored/home"))
    stored = cli("show mfr --format json").json
    again = cli("rerun --no-log --format json", stored["run_id"]).json
    assert stored["provenance"] is None and stored["subsets"]
    assert again["same_scores"] and again["subsets"] == stored["subsets"]


def test_what_cannot_be_repeated_says_why(cli):
    cli(f"{RUN} --system mfr --no-log --out out")
    cli("score --task multilexnorm --data data --pred out --out scored")
    assert "made elsewhere" in cli("show scored").err and "rescore" in cli("rerun scored", status=2).err
    assert "no logged run or system" in cli("show nothing", status=1).err
