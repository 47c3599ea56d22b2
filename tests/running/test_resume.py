"""A resumed run equals a fresh one, or is refused with the name of what changed."""

import json
import shlex
import sys

import pytest

RUN = "run --task multilexnorm --subset de,en --no-log --format json --out out --system"
FLAKY = """
    import os, sys

    class Flaky:
        def __init__(self, table: str = "", lists: str = "", size: int = 1, api_key: str = ""):
            pass

        def fit(self, train):
            sys.path.append("lib")
            import late
            open("words.txt").read()

        def save(self, folder):
            (folder / "weights").write_text("")

        def load(self, folder):
            pass

        def predict(self, inputs):
            assert self.context.subset != os.environ["FAILS_ON"]
            return inputs
"""


@pytest.fixture
def flaky(write, monkeypatch):
    """A run of this system fails on en, until the returned function is called."""
    write("flaky.py", "    import early, pathlib; pathlib.Path('at-import.txt').read_text()" + FLAKY)
    for name in ("early.py", "lib/late.py", "words.txt", "table.tsv", "at-import.txt", "lists/a", "unused.py"):
        write(name, "# as it was")
    monkeypatch.setenv("FAILS_ON", "en")
    return lambda: monkeypatch.setenv("FAILS_ON", "")


def test_it_names_each_thing_that_changed_and_ignores_the_rest(cli, write, flaky):
    for name in ("de/train", "de/dev", "en/train", "en/dev"):
        write(f"data/{name}.norm", f"{name}\tyou\n")
    run = RUN, "flaky.py", "--data", "data", "--param", "table=table.tsv", "--param", "lists=./lists"
    cli(*run, "--param", "api_key=first", status=1)
    flaky()
    run = *run, "--param", "api_key=second", "--resume"
    assert "began: the parameter size." in cli(*run, "--param", "size=2", status=1).err
    assert "began: the seed." in cli(*run, "--seed", 2, status=1).err
    for name in ("early.py", "lib/late.py", "words.txt", "table.tsv", "at-import.txt"):
        write(name, "# changed")
        assert f"{name}.\n" in cli(*run, status=1).err
        write(name, "# as it was")
    for name, what in (("en/train", "the training data"), ("en/dev", "the evaluation data")):
        write(f"data/{name}.norm", "u\tu\n")
        assert what in cli(*run, status=1).err
        write(f"data/{name}.norm", f"{name}\tyou\r\n".encode())
    added = write("lists/b", "")
    assert "began: lists." in cli(*run, status=1).err
    added.unlink()
    write("unused.py", "# changed")
    write("new.py", "")
    assert cli(*run).json["complete"]
    assert "nothing was left to do" in cli(*run).err
    write("words.txt", "# changed")
    assert "words.txt" in cli(*run, status=1).err


@pytest.mark.parametrize(
    ("script", "text", "helper"),
    [
        ("tool.py", "from lib import helper", "lib/helper.py"),
        ("tools/tool.py", "import os, helper", "tools/helper.py"),
        ("tools/tool.sh", '. "$(dirname "$0")/common.sh"', "tools/common.sh"),
    ],
)
def test_it_notices_the_helpers_of_a_wrapped_script(cli, write, script, text, helper):
    write(script, text)
    write(helper, "")
    interpreter = shlex.quote(sys.executable) if script.endswith(".py") else "sh"
    run = RUN, "command", "--param", f"command={interpreter} {script}"
    cli(*run, status=1)
    write(helper, "# changed")
    assert helper in cli(*run, "--resume", status=1).err


@pytest.mark.parametrize("first_ends", [False, True])
def test_it_saves_the_model_that_it_is_asked_for(cli, flaky, tmp_path, first_ends):
    if first_ends:
        flaky()
    cli(RUN, "flaky.py", status=0 if first_ends else 1)
    flaky()
    resume = RUN, "flaky.py", "--resume", "--save-model", "model"
    assert "nothing was left" not in cli(*resume).err
    assert sorted(json.loads((tmp_path / "model/model.json").read_text())["files"]) == ["de/weights", "en/weights"]
    assert "nothing was left" in cli(*resume).err


def test_it_tells_of_a_library_that_was_upgraded_meanwhile(cli, flaky, tmp_path):
    cli(f"{RUN} flaky.py", status=1)
    file = tmp_path / "out/_jobs/de/done.json"
    done = json.loads(file.read_text())
    now, done["libraries"]["numpy"] = done["libraries"]["numpy"], "1.0"
    file.write_text(json.dumps(done))
    flaky()
    record = cli(f"{RUN} flaky.py --resume").json
    assert record["provenance"]["libraries"]["numpy"] == f"1.0 and {now}"
    assert f"Its fits used different versions of numpy: 1.0 and {now}." in record["notes"]
