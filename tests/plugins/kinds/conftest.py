import pytest


@pytest.fixture
def task_of(write):
    """task_of(kind, score, more): the path of a task.toml with these further lines."""

    def make(kind, score, more=""):
        return write("task/task.toml", f'name = "mine"\nkind = "{kind}"\nranking.score = "{score}"\n{more}\n')

    return make
