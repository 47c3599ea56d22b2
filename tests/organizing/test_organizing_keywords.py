"""The keywords of the commands that score, submit, export and import."""

import pytest

import sharedtask

TAKE_A_PATH = {
    "score": (["pred"], "gold"),
    "validate": (["pred"], "data"),
    "submit": (["pred"], "out"),
    "score_all": ([], "submissions"),
    "rescore": ([], "gold"),
    "export_data": ([], "out"),
    "export_codabench": ([], "out"),
    "input_pins": ([], "data"),
}


@pytest.mark.parametrize("name", [*TAKE_A_PATH, "fetch_data", "import_data"])
def test_a_wrong_keyword_is_a_usage_error(name):
    with pytest.raises(sharedtask.UsageError, match='Did you mean "dataset"'):
        getattr(sharedtask, name)("multilexnorm", datset="sample")


@pytest.mark.parametrize("name", TAKE_A_PATH)
def test_a_list_is_not_a_path(name):
    arguments, keyword = TAKE_A_PATH[name]
    with pytest.raises(sharedtask.UsageError, match=f"{keyword} takes text or a path"):
        getattr(sharedtask, name)("multilexnorm", *arguments, **{keyword: ["a", "b"]})


def test_one_path_or_run_needs_no_list(write, tmp_path):
    gold = write("dev.norm", "u\tyou\n")
    imported = sharedtask.import_data("multilexnorm", str(gold), dataset="mine", subset="en")
    assert imported.parts == [{"subset": "en", "split": "dev", "sentences": 1, "gold": True}]
    run = sharedtask.score("multilexnorm", write("pred", "u\tu\n"), dataset="mine", out=tmp_path / "run")
    assert [again.id for again in sharedtask.rescore("multilexnorm", str(tmp_path / "run")).runs] == [run.id]


@pytest.mark.parametrize("keyword", ["gold", "data"])
def test_an_empty_path_does_not_mean_the_main_dataset(keyword, write, tmp_path, monkeypatch):
    pred = write("pred", "u\tu\n")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(sharedtask.InputError, match="holds no multilexnorm data"):
        sharedtask.validate("multilexnorm", pred, **{keyword: ""})
