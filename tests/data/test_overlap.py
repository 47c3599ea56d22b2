"""Training on evaluated sentences marks a run, unless the dataset itself repeats them."""

import pytest

import sharedtask
from sharedtask.data.overlap import excess
from sharedtask.data.protocol import EvaluationProtocol
from sharedtask.data.store import open_data


def sentences(numbers):
    return "".join(f"word{n}\tnorm{n}\n\n" for n in numbers)


@pytest.mark.parametrize(
    ("train", "overlap"),
    [
        (range(100), 0),
        ([*range(100), 100], 0),  # as by chance
        ([*range(100), *[100] * 20], 0),  # a common sentence
        (range(120), 17),
        (range(150), 47),
        ([*range(100), *range(150)], 47),  # upsampled, with all of dev
    ],
)
def test_a_data_folder_may_repeat_what_chance_would(write, tmp_path, train, overlap):
    write("data/en/train.norm", sentences(train))
    write("data/en/dev.norm", sentences(range(100, 150)))
    run = sharedtask.run("multilexnorm", "mfr", data=tmp_path / "data", log=False)
    assert (run.results["en"].overlap, run.contaminated) == (overlap, ["en"] if overlap else [])


def test_a_declared_dataset_is_the_measure_for_folders_and_models(cli, write, tmp_path):
    task = write("task.toml", 'name = "course"\nextends = "multilexnorm"\n[datasets.spring]\npath = "data"\n')
    for folder, last in (("data", 120), ("more", 121)):
        write(f"{folder}/en/train.norm", sentences(range(last)))
        write(f"{folder}/en/dev.norm", sentences(range(100, 150)))
    assert not sharedtask.run(task, "mfr", log=False).contaminated
    assert sharedtask.run(task, "mfr", data="more", log=False).results["en"].overlap == 1
    sharedtask.train(task, "mfr", "model", inputs="more/en/train.norm", subsets="en")
    assert "gold of 1 of the 50 sentences" in cli("run --model model --no-log --task", task).err


def test_in_cross_validation_only_chance_explains_what_a_model_has_seen(write):
    task = write("task.toml", 'name = "course"\nextends = "multilexnorm"\n[datasets.spring]\npath = "data"\n')
    write("data/en/train.norm", sentences(range(100)))
    data = open_data(sharedtask.get_task(task))
    [evaluation], _ = EvaluationProtocol(data).evaluations(["en"])
    assert [excess(data, evaluation, ["en"], seen) for seen in (2, 30)] == [0, 27]


def test_the_real_data_is_not_marked(shared):
    run = sharedtask.run("multilexnorm", "lai", data=shared / "data/multilexnorm", no_dev="skip", log=False)
    assert (len(run.results), run.contaminated) == (7, [])
