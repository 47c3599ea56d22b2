"""Systems and metrics that are bound to a kind of task."""

import shutil
from dataclasses import dataclass

import pytest

import sharedtask
from sharedtask.discovery.registry import Registry
from sharedtask.testing import check_metric, check_system


class Echo(sharedtask.System):
    name = "echo"

    def predict(self, inputs):
        return list(inputs)


def echo(**binding):
    return type("Echo", (Echo,), {"name": "echo", **binding})


def test_the_most_specific_binding_wins():
    offered = [Echo, echo(kind="lexnorm"), echo(task="multilexnorm"), echo(task="multilexnorm-2026")]
    for count in range(1, len(offered) + 1):

        class Plugin:
            @sharedtask.hookimpl
            def sharedtask_systems(self, systems=offered[:count]):
                return systems

        registry = Registry()
        registry.register(Plugin(), "echoes")
        assert registry.system(registry.task("multilexnorm-2026"), "echo") is offered[count - 1]
        assert registry.system(registry.task("wordalign"), "echo") is Echo


def test_a_system_is_checked_on_its_kind_and_refused_by_another():
    assert check_system(echo(kind="lexnorm"))["err"] == 0
    with pytest.raises(sharedtask.UsageError, match="for tasks of the kind lexnorm, not for wordalign"):
        sharedtask.list_parameters("wordalign", echo(kind="lexnorm"))


def test_a_parameter_called_kind_binds_nothing():
    @dataclass
    class Either(Echo):
        kind: str = "fast"

    assert check_system(Either, "multilexnorm", params={"kind": "slow"})["err"] == 0


def test_a_task_that_extends_nothing_gets_the_metrics_of_its_kind(cli, write, root, tmp_path):
    shutil.copytree(root / "tasks/multilexnorm/sample/en", tmp_path / "own/data/en")
    rules = 'name = "own"\nkind = "lexnorm"\nranking.score = "err"\ndatasets.main.path = "data"\n'
    write("own/task.toml", rules)
    assert (
        cli("score --task own --gold own/data/en/dev.norm --pred own/data/en/dev.norm --format json").json["overall"][
            "err"
        ]
        == 100
    )
    assert "any lexnorm" in cli("list metrics --task own").out


def test_check_metric_looks_at_every_sentence(write, tmp_path):
    class Late(sharedtask.Metric):
        name, kind = "late", "lexnorm"

        def count(self, examples, predictions, options):
            return {"late": [row >= 25 for row in range(len(predictions))]}

        def scores(self, totals):
            return {"late": totals["late"]}

    write("data/en/train.norm", "u\tyou\n\n")
    write("data/en/dev.norm", "".join(f"w{number}\tword\n\n" for number in range(30)))
    with pytest.raises(AssertionError, match="sentence 26 depend"):
        check_metric(Late, data=tmp_path / "data")
