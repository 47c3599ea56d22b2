"""Systems that build on others, and the training data that they pass on."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sharedtask import Sentences, Training

TASK = "--task multilexnorm --dataset sample"
RUN = f"run {TASK} --subset de,en --no-log --format json"
SYSTEMS = """
    import sharedtask

    class Through(sharedtask.System):
        def __init__(self, base: str = "mfr"):
            self.base = base

        @classmethod
        def systems_for(cls, params):
            return [params["base"]]

        def predict(self, inputs):
            base = self.context.system(self.base)
            assert base.context.subset == self.context.subset and base.context.work_dir != self.context.work_dir
            return base.predict(inputs)

    class Joint(Through):
        joint = True

    class Picky(sharedtask.System):
        builds_on = {"first": "mfr"}

        def fit(self, train):
            self.context.system("first", train[:0])

        def predict(self, inputs):
            return self.context.system("first").predict(inputs)

    class Reseeding(sharedtask.System):
        builds_on = ["mfr"]

        def predict(self, inputs):
            return self.context.system("mfr", seed=2).predict(inputs)

    class Upper:
        resources = ("a dictionary",)

        def __init__(self, size: int = 0):
            self.size = size

        def predict(self, inputs):
            self.context.log_metric("size", self.size)
            return inputs

    class Outer(sharedtask.System):
        builds_on = {"upper": (Upper, {"size": "3"})}

        def predict(self, inputs):
            return self.context.system("upper").predict(inputs)

    class Loop(Through):
        builds_on = ["systems.py:Loop"]
        systems_for = classmethod(lambda cls, params: cls.builds_on)

    class Undeclared(sharedtask.System):
        def predict(self, inputs):
            return self.context.system("mfr").predict(inputs)
"""


@pytest.fixture(autouse=True)
def systems(write):
    write("systems.py", SYSTEMS)


@pytest.mark.parametrize("system", ["Through", "Joint"])
def test_a_base_is_fitted_saved_and_loaded(cli, system):
    alone = cli(f"{RUN} --system mfr").json["subsets"]
    assert alone["de"]["err"] > 0
    assert cli(f"{RUN} --system systems.py:{system} --save-model model").json["subsets"] == alone
    assert cli(f"{RUN} --model model").json["subsets"] == alone


def test_predict_gives_a_base_its_training_data(cli, root):
    text = root / "tasks/multilexnorm/sample/de/dev.norm"
    command = f"predict {TASK} --subset de --input {text} --system"
    assert cli(f"{command} systems.py:Through").out == cli(f"{command} mfr").out != cli(f"{command} lai").out


def test_the_one_fitted_last_is_the_one_meant(cli):
    assert cli(f"{RUN} --system systems.py:Picky").json["overall"]["err"] == 0


def test_a_saved_base_does_not_pass_for_one_with_another_seed(cli):
    cli(f"{RUN} --subset de --system systems.py:Reseeding --save-model model")
    assert "holds one fit of mfr" in cli(f"{RUN} --subset de --model model", status=1).err


def test_resources_count_at_any_depth_before_work_starts(cli):
    nested = f"{RUN} --system systems.py:Through --param base=systems.py:Outer"
    record = cli(nested).json
    assert record["resources"] == ["a dictionary"] and [[0, 3]] in record["curves"].values()
    refusal = cli("run --task wordalign --track limited --system systems.py:Outer", status=1)
    assert "declares: a dictionary" in refusal.err


def test_files_in_two_folders_keep_their_own_helpers_and_both_count_as_code(cli, write):
    base = "import helper\nclass Base:\n    def predict(self, inputs):\n        return helper.answer(inputs)\n"
    write("other/base.py", base)
    write("other/helper.py", "def answer(inputs):\n    return inputs\n")
    write("helper.py", "def answer(inputs):\n    raise ValueError\n")
    write("systems.py", "    import helper" + SYSTEMS)
    command = f"{RUN} --system systems.py:Through --param base=other/base.py --out out"
    cli(command)
    write("other/helper.py", "def answer(inputs):\n    return list(inputs)\n")
    assert "helper.py" in cli(f"{command} --resume", status=1).err


def test_mistakes_are_named(cli):
    assert "builds on itself" in cli(f"{RUN} --system systems.py:Loop", status=2).err
    assert "Name it in `builds_on`" in cli(f"{RUN} --system systems.py:Undeclared", status=1).err
    assert 'Did you mean "mfr"' in cli(f"{RUN} --system systems.py:Through --param base=mfrr", status=2).err
    unsaved = f"{RUN} --system systems.py:Through --param base=systems.py:Picky --save-model model"
    assert "picky, which is built on, cannot keep a model" in cli(unsaved, status=2).err


def test_a_model_cannot_bring_a_system_to_build_on(cli, write, tmp_path):
    cli(f"train {TASK} --subset de,en --system systems.py:Through --out model")
    manifest = tmp_path / "model/model.json"
    manifest.write_text(manifest.read_text().replace('"mfr"', '"model/own.py"'))
    write("model/own.py", "raise SystemExit('imported')")
    assert "whose code is never run" in cli(f"{RUN} --model model", status=2).err


def training(unlabelled, labelled):
    with_gold = [[f"w{n}"] for n in labelled]
    inputs = Sentences.of([[f"u{n}"] for n in unlabelled] + with_gold)
    return Training(inputs, Sentences.of(with_gold), Sentences.of([[f"g{n}"] for n in labelled]))


numbers = st.lists(st.integers(0, 9), max_size=6)
trainings = st.builds(training, numbers, numbers)


@given(trainings, trainings, st.slices(12))
def test_training_data_is_sliced_filtered_and_joined_like_a_list(first, second, rows):
    def check(found, examples):
        assert list(found) == sorted(examples, key=lambda example: example.gold is not None)
        assert list(found.labelled) == [example.input for example in found if example.gold is not None]

    check(first[rows], list(first)[rows])
    check(first + second, [*first, *second])
    check(first.filter(lambda example: example.input[0][1] < "5"), [e for e in first if e.input[0][1] < "5"])
    assert [first[row] for row in range(-len(first), len(first))] == [*first, *first]
