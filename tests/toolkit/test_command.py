import json
import shlex
import shutil
import sys
import sysconfig
from dataclasses import dataclass

import pytest

import sharedtask
from sharedtask.testing import check_system

PYTHON = shlex.quote(sys.executable)
NORMALIZE = "run --task multilexnorm --system command --subset en --no-log --format json --param"
# Links token i of the first side to tokens i and i + 1 of the second, so that the two directions differ.
ALIGNER = """
    import sys
    for line in open(sys.argv[1], encoding="utf-8"):
        source, target = (side.split() for side in line.split("|||"))
        assert source and target
        print(*(f"{i}-{j}" for i in range(len(source)) for j in (i, i + 1) if j < len(target)))
"""


def test_a_program_that_trains_and_predicts_scores_as_its_python_twin(cli, write):
    write(
        "my tool/mfr.py",
        """
        import collections, json, sys
        if sys.argv[1] == "train":
            pairs = collections.Counter(tuple(l[:-1].split("\\t")) for l in open(sys.argv[2]) if l.strip())
            json.dump(dict(pair for pair, _ in reversed(pairs.most_common())), open(sys.argv[3], "w"))
        else:
            table, words = json.load(open(sys.argv[2])), open(sys.argv[3]).read().splitlines()
            assert not any("\\t" in word for word in words) and sys.argv[5] == "en {x} $HOME;"
            open(sys.argv[4], "w").write("".join(f"{w}\\t{table.get(w, w)}\\n" if w else "\\n" for w in words))
        """,
    )
    tool = f"{PYTHON} 'my tool/mfr.py'"
    params = [f"train_command={tool} train {{train}} {{work}}/model", "label=twin", "uses=Aspell,Wikipedia"]
    params += ["program_licence=GPL-3.0", "program_source=https://example.org"]
    command = f"command={tool} run {{work}}/model {{input}} {{output}} '{{subset}} {{{{x}}}} $HOME;'"
    run = cli(NORMALIZE, command, *(f"--param={param}" for param in params)).json
    assert run["subsets"]["en"] == check_system("mfr", "multilexnorm", subset="en")
    assert (run["system"], run["resources"], run["licence"]) == ("twin", ["Aspell", "Wikipedia"], "GPL-3.0")


@pytest.mark.parametrize(
    "params",
    [
        {"command": "awk '{print $0 \"\\t\" $0}'"},
        {"command": "awk '{print $0 \"\\t\" $0}' {joined}"},
        {"command": "cat {input}", "writes": "column"},
        {"command": "cp {input} {output}", "pad": True},
    ],
)
def test_each_way_to_pass_text_gives_leave_as_is(params):
    assert check_system("command", "multilexnorm", params=params) == check_system("lai", "multilexnorm")


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("cat {input} > {output}", 2, "no shell runs the command"),
        ("cat {inptu}", 2, 'Did you mean "input"?'),
        ("cat {input} {joined}", 2, "both {input} and {joined}"),
        ("cat 'open", 2, "no closing quotation"),
        ("no-such-program {input}", 2, "there is no program"),
        ("sh -c 'echo out of luck >&2; exit 3'", 1, "sh exited with status 3.\nout of luck"),
        ("true {output}", 1, "without writing the file {output}"),
        ("cat", 1, "stdout: column 2 is empty throughout"),
    ],
)
def test_a_faulty_command_says_why(cli, command, status, message):
    assert message in cli(NORMALIZE, f"command={command}", status=status).err


def test_no_model_can_carry_a_command_line(cli, write, tmp_path):
    train = "train --task multilexnorm --dataset sample --subset en --out model --system"
    assert "cannot keep a model" in cli(train, "command", "--param", "command=cat", status=2).err
    cli(train, "lai")
    manifest = json.loads((tmp_path / "model/model.json").read_text())
    manifest["system"] |= {"name": "command", "params": {"command": "touch ran"}}
    write("model/model.json", json.dumps(manifest))
    cli("predict --task multilexnorm --model model --input", write("text.txt", "hi\n"), status=2)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("params", "first", "last"),
    [
        ({"command": "TOOL {joined}"}, "0-0 0-1 1-1", "0-0 0-1"),
        ({"command": "TOOL {input}", "symmetrize": "intersect"}, "0-0 1-1", "0-0"),
        ({"command": "TOOL {joined}", "symmetrize": "union"}, "0-0 0-1 1-0 1-1", "0-0 0-1"),
        (
            {"command": "TOOL {input}", "reverse_command": "TOOL {joined}", "symmetrize": "union"},
            "0-0 0-1 1-1",
            "0-0 0-1",
        ),
    ],
)
def test_an_aligner_keeps_its_lines_and_positions_in_either_direction(write, tmp_path, params, first, last):
    tool = f"{PYTHON} {shlex.quote(str(write('align.py', ALIGNER)))}"
    train = write("train.txt", "a b c ||| x\n ||| lonely\n")
    text = write("text.txt", "10\u00a0000 lei ||| 10,000 lei\n\nda ||| yes indeed\n")
    params = {name: value.replace("TOOL", tool) for name, value in params.items()}
    sharedtask.predict("wordalign", text, tmp_path / "out", system="command", training=train, params=params)
    assert (tmp_path / "out").read_text().splitlines() == [first, "", last]


def test_two_directions_need_a_heuristic(cli):
    run = "run --task wordalign --system command --param"
    assert "need a heuristic" in cli(run, "command=cp {output} {reverse}", status=2).err


def test_eflomal_aligns_real_text_as_it_does_on_its_own(cli, shared):
    if not (shutil.which("eflomal-align") or shutil.which("eflomal-align", path=sysconfig.get_path("scripts"))):
        pytest.skip("eflomal is not installed")
    # One short chain, for time. Lines or directions that were mixed up would give an AER above 70.
    command = "command=eflomal-align -i {joined} -f {output} -r {reverse} --n-samplers 1 --length 0.2"
    params = [f"--param={param}" for param in (command, "symmetrize=grow-diag-final-and", "lowercase=true")]
    run = "run --task wordalign --system command --subset ro-en --no-log --format json --data"
    assert cli(run, shared / "data/wordalign", *params).json["overall"]["aer"] < 36


def test_a_subclass_ships_a_command_under_its_own_name():
    @dataclass(kw_only=True)
    class Twice(sharedtask.Command):
        licence, resources = "MIT", ("awk",)
        command: str = "awk '{print $0 \"\\t\" $0}'"

    run = sharedtask.run("multilexnorm", Twice, subsets="en", log=False)
    assert (run.system.name, run.system.licence, run.system.resources, run.overall["err"]) == (
        "twice",
        "MIT",
        ["awk"],
        0,
    )
