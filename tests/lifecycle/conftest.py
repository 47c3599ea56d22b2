import shutil

import pytest

import sharedtask


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """made(task, system, **settings): the folder of a test run on the sample. Each is run once, so only read it."""
    folders = {}

    def run(task, system, **settings):
        key = repr((task, system, settings))
        if key not in folders:
            folders[key] = tmp_path_factory.mktemp("run")
            given = {"dataset": "sample", "split": "test", "log": False, "jobs": 1} | settings
            sharedtask.run(task, system, out=folders[key], **given)
        return folders[key]

    return run


@pytest.fixture
def course(root, write, tmp_path):
    """The folder `course`: an edition on the normalization sample, whose final phase is that sample's test set."""
    shutil.copytree(root / "tasks/multilexnorm/sample", tmp_path / "course/data")
    return write(
        "course/task.toml",
        """
        name = "course"
        extends = "multilexnorm"
        groups = { germanic = ["de", "en"], romance = ["es"] }
        ranking.weights = { germanic = 1, romance = 1 }
        options.ignore_case = true
        datasets.tweets.path = "data"
        phases.final = { start = 2031-03-01T12:00:00+01:00, end = 2031-03-08, max_submissions = 2 }
        """,
    )
