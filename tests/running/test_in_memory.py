"""A model as a notebook uses it."""

import json
import multiprocessing
import pickle
import random
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pandas as pd
import pytest

import sharedtask
from sharedtask import InputError, UsageError

EXAMPLES = [(["u", "r", "ok"], ["you", "are", "ok"]), (["gonna"], ["going to"])]


@pytest.fixture
def model():
    return sharedtask.train("multilexnorm", "mfr", examples=EXAMPLES, subsets="en")


def test_lists_and_strings_need_no_files(model, home):
    assert model.predict([["r", "u"], ["gonna", "x"]]) == [["are", "you"], ["going to", "x"]]
    assert model.predict([]) == model.predict_text([]) == []
    assert model.predict_text("r  u, gonna?") == "are  you, going to?"
    assert model.predict_text(iter(["u", "", None, float("nan"), "u\nr"])) == ["you", "", None, None, "you\nare"]
    assert [span[:4] for span in model.annotate(" u!")] == [("u", 1, 2, "you"), ("!", 2, 3, "!")]
    assert not home.exists()


def test_a_data_frame_gives_examples_but_is_no_text():
    table = pd.DataFrame({"text": ["c u"], "normalized": ["see you"]})
    model = sharedtask.train("multilexnorm", "mfr", examples=table.values, subsets="en")
    assert model.predict_text(table["text"]) == ["see you"]
    for whole in (table, {"text": ["c u"]}):
        with pytest.raises(UsageError, match="whole table"):
            model.predict_text(whole)


def test_mistakes_name_the_method_that_fits(model):
    with pytest.raises(UsageError, match="predict_text"):
        model.predict("u r")
    with pytest.raises(InputError, match="predict_text"):
        model.predict(["u r"])
    with pytest.raises(InputError, match="tokens go to predict"):
        model.predict_text([["u", "r"]])
    with pytest.raises(UsageError, match="only these"):
        model.predict_text("u", subset="de")
    with pytest.raises(InputError, match="2 tokens"):
        sharedtask.train("multilexnorm", "mfr", examples=[(["u", "r"], ["you"])])
    with pytest.raises(UsageError, match="no examples"):
        sharedtask.train("multilexnorm", "mfr", examples=[])


@pytest.mark.parametrize("inputs", [None, 3])
def test_predict_refuses_what_is_no_list(model, inputs):
    with pytest.raises(UsageError, match="list of inputs"):
        model.predict(inputs)


def test_a_lone_surrogate_is_named_with_its_item(model):
    for method in (model.predict_text, model.annotate):
        with pytest.raises(InputError, match=r"item 3 holds a lone surrogate \(U\+D83D\)"):
            method(["u 😂", None, "r \ud83d"])
    with pytest.raises(InputError, match="item 2 holds a lone surrogate"):
        model.predict([["u"], ["r", "\ud83d"]])


def test_a_saved_model_knows_its_task_and_outlives_its_folder(cli, tmp_path, write):
    examples = {"en": EXAMPLES, "de": [(["u"], ["und"])]}
    sharedtask.train("multilexnorm", "mfr", examples=examples).save("model")
    assert cli("predict --model model --subset de --input", write("in.txt", "u\n")).out == "und\n"
    manifest = json.loads((tmp_path / "model/model.json").read_text())
    older = {key: manifest[key] for key in "format task system system_file run seed train_on subsets files".split()}
    write("model/model.json", json.dumps(older))
    loaded = sharedtask.load("model")
    shutil.rmtree("model")
    assert [loaded.predict_text("u", subset=subset) for subset in ("en", "de")] == ["you", "und"]
    with pytest.raises(UsageError, match="one of: de, en"):
        loaded.predict_text("u")


def test_a_pickle_holds_what_was_learned_and_nothing_that_varies(model, tmp_path):
    model.save(tmp_path / "model")
    first, second = sharedtask.load(tmp_path / "model"), sharedtask.load(tmp_path / "model")
    second.predict_text("u")
    assert pickle.dumps(first) == pickle.dumps(second)
    sharedtask.train("multilexnorm", "mfr", examples=[(["u"], ["ewe"])], subsets="en").save(tmp_path / "model")
    assert pickle.dumps(sharedtask.load(tmp_path / "model")) != pickle.dumps(first)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(first.predict_text, "u").result() == "you"


def test_a_class_that_cannot_save_still_pickles_and_the_callers_randomness_is_left_alone():
    class Shouting:
        def fit(self, train):
            self.known = {word for raw, _ in train for word in raw}

        def predict(self, inputs):
            return [[word.upper() if word in self.known else word for word in sentence] for sentence in inputs]

    state = random.getstate()
    model = sharedtask.train("multilexnorm", Shouting, examples=EXAMPLES)
    assert random.getstate() == state
    assert pickle.loads(pickle.dumps(model)).predict_text("u too") == "U too"


def test_threads_each_get_their_own_answer(write):
    system = write(
        "echo.py",
        """
        import time

        class Echo:
            def predict(self, inputs):
                time.sleep(0.001)
                return self.context.inputs
        """,
    )
    model = sharedtask.train("multilexnorm", str(system), examples=EXAMPLES)
    pickled = pickle.dumps(model)
    system.unlink()
    texts = [f"w{number}" for number in range(20)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(pickle.loads(pickled).predict_text, texts)) == texts


@pytest.mark.parametrize(
    "examples",
    [
        [("a b", "x y"), ("a", "x"), ("b", "y")],
        [(["a", "b"], ["x", "y"]), (["a"], ["x"]), (["b"], ["y"])],
        [((["a", "b"], ["x", "y"]), None), ((["a"], ["x"]), None), ((["b"], ["y"]), None)],
    ],
)
def test_an_aligner_learns_from_strings_or_tokens(examples):
    model = sharedtask.train("wordalign", "dice", examples=examples)
    assert [link[:2] for link in model.predict([(["b", "a"], ["x", "y"])])[0]] == [(0, 1), (1, 0)]
    assert model.predict_text("b a", "x y") == "0-1 1-0"
    with pytest.raises(UsageError, match="source, target"):
        model.predict_text("b a")
