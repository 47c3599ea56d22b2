import subprocess
import sys

import pytest

PROJECT = """
    [build-system]
    requires = ["hatchling"]
    build-backend = "hatchling.build"
    [project]
    name = "{name}"
    version = "1"
    entry-points.sharedtask.plugin = "{name}"
    [tool.hatch.build]
    include = ["{name}.py"]
"""
HOOK = "import sharedtask\n@sharedtask.hookimpl\ndef {}():\n    {}\n"
BROKEN = {
    "no_import": ("import nowhere_to_be_found", "nowhere_to_be_found"),
    "exits": ("print('noise'); raise SystemExit(3)", "SystemExit"),
    "misspelt": (HOOK.format("sharedtask_sytsems", "return []"), "sharedtask_sytsems"),
    "raises": (HOOK.format("sharedtask_systems", "raise ValueError('no')"), "ValueError"),
    "wrong_type": (HOOK.format("sharedtask_metrics", "return [3]"), "returned 3"),
    "undecorated": ("def sharedtask_systems(): return []", "hookimpl"),
}
IMPOSTOR = "class Mfr:\n    task = 'multilexnorm'\n    def predict(self, inputs): return inputs\n"


def test_the_example_system_runs_beside_broken_plugins(cli, install, write, root):
    sources = {name: source for name, (source, _) in BROKEN.items()}
    sources["impostor"] = IMPOSTOR + HOOK.format("sharedtask_systems", "return [Mfr]")
    for name, source in sources.items():
        write(f"{name}/{name}.py", source)
        write(f"{name}/pyproject.toml", PROJECT.format(name=name))
    install(root / "examples/mine", *(f"./{name}" for name in sources))
    result = cli("run --task multilexnorm --system mine --no-log --format json")
    assert result.json["overall"]["err"] > 50
    assert result.json["versions"]["sharedtask-mine"] == "0.1"
    problems = {row["package"]: row["problem"] for row in cli("list plugins --format json").json}
    for name, (_, cause) in BROKEN.items():
        assert f"of the package {name}" in result.err
        assert cause in problems[name]
    assert "impostor offers mfr again" in result.err
    assert cli("run --task multilexnorm --system mfr --no-log --format json").json["overall"]["err"] > 50


def test_the_readme_shows_the_example_system(root):
    source = (root / "examples/mine/sharedtask_mine.py").read_text()
    assert source in (root / "README.md").read_text(encoding="utf-8")
    assert len(source.splitlines()) < 20


def test_an_edition_needs_no_python(cli, write):
    write("edition/data/xx/dev.norm", "U\tyou\nR\tr\n")
    write("edition/data/xx/train.norm", "U\tYou\n")
    toml = 'name = "mine-2030"\nextends = "multilexnorm"\noptions.ignore_case = true\ndatasets.main.path = "data"\n'
    write("edition/task.toml", toml.replace("\n", "\r\n").encode("utf-16"))
    result = cli("run --task edition/task.toml --system mfr --no-log --format json").json
    assert (result["task"], result["dataset"], result["overall"]["err"]) == ("mine-2030", "main", 100)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("name = “x”", "line 1"),
        ('name = "x"\nextends = "multilexnorm"\nfold = 5', "unknown field `fold`"),
        ('name = "x"\nextends = "multilexnorm"\nfolds = "5"', "folds"),
        ('name = "../x"\nextends = "multilexnorm"', "cannot name a task"),
        ('name = "x"\nextends = "task.toml"', "extends itself"),
        ('name = "x"\nextends = "multilexnorm"\nranking.weights.new = 1', "not in `groups`"),
        ("x = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_a_bad_task_file_is_named_with_the_cause(cli, write, toml, message):
    error = cli("list systems --task", write("task.toml", toml), status=1).err
    assert "task.toml" in error
    assert message in error


@pytest.mark.parametrize("command", ["--help", "list systems", "score --task multilexnorm --gold a --pred a"])
def test_light_commands_import_nothing_heavy(write, tmp_path, command):
    write("a", "u\tyou\n")
    python = [sys.executable, "-X", "importtime", "-m", "sharedtask"]
    done = subprocess.run([*python, *command.split()], cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"mlflow", "pandas", "numba", "torch", "scipy", "lightgbm"}
