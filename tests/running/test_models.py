import json
import shutil
import subprocess
import sys

import pytest

import sharedtask

RUN = "run --task multilexnorm --no-log --format json"
PREDICT = "predict --task multilexnorm"


@pytest.fixture
def model(cli, tmp_path):
    cli("train --task multilexnorm --system mfr --dataset sample --out model")
    return tmp_path / "model"


def test_a_saved_model_scores_as_its_run_did_but_never_on_what_it_has_seen(cli):
    trained = cli(RUN, "--system", "mfr", "--save-model", "kept").json
    loaded = cli(RUN, "--model", "kept").json
    assert loaded["subsets"] == {subset: trained["subsets"][subset] for subset in ("de", "en")}
    assert "already been trained" in loaded["skipped"]["es"]
    cli("train --task multilexnorm --system mfr --dataset sample --train-on train+dev --out kept")
    assert "trained on its dev set" in cli(RUN, "--model", "kept", status=1).err
    assert cli(RUN, "--model", "kept", "--split", "test").json["train_on"] == "train+dev"


def test_plain_text_keeps_its_lines(cli, model, write):
    text = write("in.txt", "\ufeffu r gonna\r\n\r\nmy head ache \u00a0 😀\n\n".encode())
    assert cli(PREDICT, "--model", model, "--subset", "en", "--input", text).out == (
        "you are going to\n\nmy headache \u00a0 😀\n\n"
    )
    assert "de, en, es" in cli(PREDICT, "--model", model, "--input", text, status=2).err


def test_norm_files_confidences_and_own_training_files(cli, write, tmp_path):
    write("train.norm", "u\tyou\n")
    write("in.norm", "u\nr\n\nu\n")
    cli(PREDICT, "--system", "mfr", "--train", "train.norm", "--input", "in.norm", "--out", "out.norm")
    assert (tmp_path / "out.norm").read_text() == "u\tyou\nr\tr\n\nu\tyou\n\n"
    write(
        "sure.py",
        """
        from sharedtask_lexnorm.examples import Scored

        class Sure:
            def predict(self, inputs):
                print("noise")
                return [[Scored("", 0.25) if word == "r" else word for word in sentence] for sentence in inputs]
        """,
    )
    shown = cli(PREDICT, "--system", "sure.py", "--input", "in.norm", "--option", "confidence=true").out
    assert shown == "u\tu\t1.000\nr\t\t0.250\n\nu\tu\t1.000\n\n"
    cli("validate --task multilexnorm --input in.norm --pred", write("scored", shown))


def test_a_pipe_is_answered_line_by_line(model):
    command = [sys.executable, "-m", "sharedtask", *PREDICT.split(), "--model", model, "--subset", "en"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        for line, answer in (("c u tmrw", "see you tomorrow\n"), ("thx", "thanks\n")):
            print(line, file=process.stdin, flush=True)
            assert process.stdout.readline() == answer
        process.stdin.close()
    assert process.returncode == 0


def test_alignment_gives_a_line_per_input_line_from_either_form(cli, write):
    joined = write("corpus", "a b ||| x y\n\n||| x\nb\u00a0c |||\na ||| x\n\n")
    sides = "--input", write("src", "a b\n\n\nb\u00a0c\na\n\n"), "--input", write("tgt", "x y\n\nx\n\nx\n\n")
    predict = "predict --task wordalign --system dice"
    assert cli(predict, "--input", joined).out == cli(predict, *sides).out == "0-0 1-1\n\n\n\n0-0\n\n"
    assert cli(predict, *sides, "--option", "output=links").out == "1 1 1\n1 2 2\n5 1 1\n"
    cli("train --task wordalign --system dice --out model --input", joined)
    assert cli("predict --task wordalign --model model --input", write("new", "B a q ||| x Y\n")).out == "0-1 1-0\n"


def test_outputs_replace_nothing_but_their_own_kind(cli, model, write):
    text = write("in.txt", "u\n")
    for out in (text, model / "model.json"):
        cli(PREDICT, "--model", model, "--subset", "en", "--input", text, "--out", out, status=2)
    kept = write("kept", "earlier output")
    cli(PREDICT, "--model", model, "--subset", "en", "--input", write("bad", b"\xff"), "--out", kept, status=1)
    assert kept.read_text() == "earlier output"
    write("model/notes.txt", "mine")
    assert "other files" in cli("train --task multilexnorm --system mfr --dataset sample --out model", status=2).err


def test_a_system_that_cannot_save_is_refused_before_training(cli, write):
    write("plain.py", "class Plain:\n    def fit(self, train): 1 / 0\n    def predict(self, inputs): return inputs")
    assert "save(folder)" in cli(RUN, "--system", "plain.py", "--save-model", "model", status=2).err


def test_a_model_cannot_bring_its_own_code_and_a_newer_format_is_refused(cli, model, write):
    manifest = json.loads((model / "model.json").read_text())
    planted = shutil.copy(write("code.py", "raise SystemExit"), model)
    write("model/model.json", json.dumps(manifest | {"system_file": f"{planted}:X"}))
    assert "Add --system" in cli(RUN, "--model", model, status=2).err
    write("model/model.json", json.dumps(manifest | {"format": 2}))
    assert "newer sharedtask" in cli(RUN, "--model", model, status=1).err


def test_a_model_is_not_scored_on_sentences_that_were_inside_its_training_file(cli, root, write):
    sample = root / "tasks/multilexnorm/sample/en"
    write("both.norm", b"\n".join((sample / name).read_bytes() for name in ("train.norm", "dev.norm")))
    cli("train --task multilexnorm --system mfr --input both.norm --subset en --out model")
    assert "already been trained on its dev set" in cli("run --task multilexnorm --model model --no-log", status=1).err


def test_training_again_replaces_a_model_and_no_file_of_the_users(cli, write):
    train = "train --task multilexnorm --system mfr --dataset sample --subset en --out model"
    cli(train)
    cli(train)
    notes = write("model/en/notes.txt", "keep")
    assert "other files" in cli(train, status=2).err
    assert notes.read_text() == "keep"


def test_a_table_of_ids_and_text_is_not_taken_for_a_norm_file(cli, write):
    write("tweets.tsv", "123\tu r ok\n124\tsee u\n")
    assert "id<TAB>text" in cli("predict --task multilexnorm --system lai --input tweets.tsv", status=1).err


KEYED = """
    import sharedtask

    class Keyed(sharedtask.System):
        def __init__(self, lookup_key: str = "a", prompt: str = "", pin: sharedtask.Secret = "", extra=None, most=0.0):
            self.word = f"{lookup_key}|{prompt}|{pin}"

        def predict(self, inputs):
            return [[self.word] * len(sentence) for sentence in inputs]
"""


def test_a_model_keeps_every_parameter_that_is_not_secret_and_asks_for_the_rest(cli, write, tmp_path):
    write("keyed.py", KEYED)
    train = "train --task multilexnorm --system keyed.py --dataset sample --subset en --out model"
    predict = PREDICT, "--model", "model", "--input", write("in.txt", "x\n")
    cli(train, "--param", "lookup_key=b", "--param", "prompt=token=c", "--param", "most=inf")
    assert cli(*predict).out == "b|token=c|\n"
    cli(train, "--param", "pin=4711-0815")
    assert "4711-0815" not in (tmp_path / "model/model.json").read_text()
    assert "--param pin=VALUE" in cli(*predict, status=2).err
    assert cli(*predict, "--param", "pin=1").out == "a||1\n"
    sharedtask.train("multilexnorm", "keyed.py", "model", dataset="sample", subsets="en", params={"extra": {1, 2}})
    assert "--param extra=VALUE" in cli(*predict, status=2).err


def test_saving_a_model_deletes_nothing_that_arrives_meanwhile(cli, write, tmp_path_factory):
    assert "folder of its own" in cli(RUN, "--system", "mfr", "--save-model", "exp", "--out", "exp/run", status=2).err
    folder = tmp_path_factory.mktemp("model")
    write(
        "busy.py",
        f"""
        import pathlib

        class Busy:
            def predict(self, inputs):
                pathlib.Path({str(folder)!r}, "notes.txt").write_text("mine")
                return inputs
        """,
    )
    cli(RUN, "--system", "busy.py", "--subset", "en", "--save-model", folder)
    assert (folder / "notes.txt").read_text() == "mine"
    assert (folder / "model.json").exists()
