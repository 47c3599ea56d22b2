"""--limit, --in-process, --train-size and --train-subset."""

import json
import os

import pytest

import sharedtask

RUN = "run --task multilexnorm --no-log --format json --data data --system"
SPY = """
    import json

    class Spy:
        def fit(self, train):
            parts = train.values() if isinstance(train, dict) else [train]
            self.seen = [example.input[0] for part in parts for example in part]

        def predict(self, inputs):
            self.context.note(json.dumps([self.context.subset, [each[0] for each in inputs], self.seen]))
            return inputs

    class Joint(Spy):
        joint = True
"""


@pytest.fixture(autouse=True)
def words(write):
    """Each sentence is one word that names its place. `da` has no dev set, and so is cross-validated."""
    write("spy.py", SPY)
    for place, count in {"da/train": 30, "hr/train": 30, "hr/dev": 12, "sr/train": 20, "sr/dev": 12}.items():
        write(f"data/{place}.norm", "".join(f"{place}{n}\tx\n\n" for n in range(count)))


def fits(record):
    """The subset, the inputs and the training sentences of each fit."""
    return [json.loads(note) for note in record["notes"] if note.startswith("[")]


@pytest.mark.parametrize("system", ["spy.py:Spy", "spy.py:Joint"])
def test_a_limit_evaluates_the_first_sentences_and_holds_out_whole_folds(cli, system):
    record = cli(f"{RUN} {system} --subset da,sr --limit 4").json
    seen = {tuple(inputs): train for _, inputs, train in fits(record)}
    first, second, dev = ("da/train0", "da/train1", "da/train2"), ("da/train3",), tuple(f"sr/dev{n}" for n in range(4))
    assert seen.keys() == {first, second, dev}
    assert not {"da/train3", "da/train4", "da/train5"} & set(seen[second]) and "da/train0" in seen[second]
    assert record["limit"] == 4 and [result["sentences"] for result in record["results"].values()] == [4, 4]


def test_samples_are_seeded_and_nested(cli):
    sweep = cli(f"{RUN} spy.py:Spy --subset hr --train-size 5,10 --train-size 99,all --seed 1,2").json
    samples = {(run["train_size"], run["seed"]): set(fits(run)[0][2]) for run in sweep["runs"]}
    assert [len(samples[size, 1]) for size in (5, 10, 99, None)] == [5, 10, 30, 30]
    assert samples[5, 1] < samples[10, 1] and samples[5, 2] < samples[10, 2] and samples[5, 1] != samples[5, 2]
    assert "fewer than 99 training sentences for hr (30)" in str(sweep["runs"][4]["notes"])
    assert len({run["results"]["hr"]["train_digest"] for run in sweep["runs"]}) == 1
    assert "whole numbers from 1" in cli(f"{RUN} mfr --train-size 0", status=2).err


@pytest.mark.parametrize("system", ["spy.py:Spy", "spy.py:Joint"])
@pytest.mark.parametrize(("option", "size"), [("", 57), ("--train-size 40", 40)])
def test_no_fold_is_in_multilingual_training(cli, system, option, size):
    record = cli(f"{RUN} {system} --subset da,sr --train-subset hr,da --in-process {option}").json
    folds = [(inputs, train) for subset, inputs, train in fits(record) if subset == "da"]
    assert len(folds) == 10 and record["train_subsets"] == ["da", "hr"]
    for inputs, train in folds:
        assert not set(inputs) & set(train) and len(train) == size and {word[:2] for word in train} == {"da", "hr"}


def test_only_other_subsets_lend_their_dev_sets(cli):
    on_dev = "--train-on train+dev --train-subset hr --in-process --subset"
    [(_, _, train)] = fits(cli(f"{RUN} spy.py:Spy {on_dev} sr").json)
    assert {word.rstrip("0123456789") for word in train} == {"hr/train", "hr/dev"}
    for refused in (f"spy.py:Spy {on_dev} sr,hr", f"spy.py:Joint {on_dev} sr"):
        assert "the dev set that it scores" in cli(f"{RUN} {refused}", status=2).err


def test_a_subset_that_is_not_learned_from_needs_one_fit(cli):
    record, own = (cli(f"{RUN} spy.py:Spy --in-process --subset da,hr {o}").json for o in ("--train-subset hr", ""))
    assert [(len(inputs), train[0]) for _, inputs, train in fits(record)] == [(30, "hr/train0"), (12, "hr/train0")]
    assert record["signature"] == own["signature"]
    assert record["results"]["da"]["train_digest"] == own["results"]["hr"]["train_digest"]


@pytest.mark.parametrize(("copied", "subset"), [("sr/dev", "sr"), ("da/train", "da")])
def test_evaluated_gold_in_another_subset_is_contamination(cli, write, tmp_path, copied, subset):
    write("data/hr/train.norm", (tmp_path / f"data/{copied}.norm").read_text())
    assert cli(f"{RUN} mfr --subset {subset} --train-subset hr").json["results"][subset]["overlap"] > 0


def test_a_saved_model_transfers(cli, write):
    write("data/hr/train.norm", "sr/dev0\tx\na\ta\n\nsr/dev1\tx\nb\tb\n")
    fresh = cli(f"{RUN} mfr --subset sr --train-subset hr").json
    cli("train --task multilexnorm --system mfr --data data --out each")
    cli("train --task multilexnorm --system mfr --data data --out both --train-subset hr,da")
    picked = cli(f"{RUN} mfr --model each --subset sr --train-subset hr").json
    assert picked["subsets"] == fresh["subsets"] and fresh["overall"]["err"] == pytest.approx(100 / 6)
    assert picked["results"]["sr"]["train_digest"] == fresh["results"]["sr"]["train_digest"]
    both = cli(f"{RUN} mfr --model both").json
    assert both["train_subsets"] == ["da", "hr"] and both["subsets"]["sr"] == fresh["subsets"]["sr"]
    assert "already been trained" in both["skipped"]["da"]
    assert "da" in cli(f"{RUN} mfr --model each --train-subset hr").json["subsets"]
    assert "none that was trained on several" in cli(f"{RUN} mfr --model each --train-subset hr,da", status=2).err
    assert "not trained again" in cli(f"{RUN} mfr --model each --train-size 3", status=2).err


def test_a_model_of_a_small_sample_is_not_scored_on_it(cli):
    cli("train --task multilexnorm --system mfr --data data --out small --train-size 2")
    record = cli(f"{RUN} mfr --model small").json
    assert record["train_size"] == 2 and list(record["skipped"]) == ["da"]


@pytest.mark.parametrize("option", ["--limit 3", "--in-process", "--train-size 3", "--train-subset hr"])
def test_a_resume_keeps_the_setting(cli, option):
    cli(f"{RUN} mfr --subset sr --out out {option}")
    assert option.split()[0] in cli(f"{RUN} mfr --subset sr --out out --resume", status=1).err


def test_croatian_transfers_to_serbian(shared):
    data = shared / "data/multilexnorm"
    run = sharedtask.run("multilexnorm", "mfr", data=data, subsets="sr", train_subsets="hr", log=False)
    assert round(run.overall["err"], 2) == 13.37


@pytest.mark.parametrize("stop", ["breakpoint()", "import pdb; pdb.set_trace()"])
def test_a_debugger_works_in_process_and_a_worker_says_so(cli, spawn, write, monkeypatch, stop):
    monkeypatch.delenv("PYTHONBREAKPOINT", raising=False)
    write("stops.py", f"class Stops:\n    def predict(self, inputs):\n        {stop}\n        return inputs\n")
    error = cli(f"{RUN} stops.py --subset sr", status=1).err
    assert f"{os.sep}stops.py:" in error and "Add --in-process" in error
    debugged = spawn(f"{RUN} stops.py --subset sr --in-process", input="p len(inputs) * 1001\nc\n")
    assert "12012" in debugged.err and debugged.json["in_process"] and "sr" in debugged.json["subsets"]


def test_in_process_refuses_what_needs_workers(cli):
    assert "Leave out --cluster" in cli(f"{RUN} mfr --in-process --timeout 5", status=2).err
