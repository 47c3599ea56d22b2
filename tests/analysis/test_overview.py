"""Several runs together, and generic views of items that are labels, numbers or texts."""

import numpy as np
import pytest

import sharedtask
from sharedtask import ListMetric, Output, Sentences
from sharedtask.analysis import generic_views
from sharedtask.analysis.combining import combine
from sharedtask.results.measures import Measure
from sharedtask.results.record import ScoreInfo

RAW = ["u", "r", "gr8", "thx", "im", "lol"]
GOLD = ["you", "are", "great", "thanks", "im", "lol"]
SYSTEMS = {
    "a": ["you", "are", "gr8", "thx", "i'm", "lol"],
    "b": ["you", "r", "great", "thx", "i'm", "lol"],
    "c": ["u", "are", "gr8", "thx", "i'm", "laughing"],
}


def views(result):
    return {view["name"]: view["rows"] for view in result.json["views"]}


def columns(labels):
    return "".join(f"{raw}\t{label}\n" for raw, label in zip(RAW, labels, strict=True))


def test_ranked_runs_together_with_withheld_gold_only_on_request(cli, store, write):
    write("data/en/test.norm", columns(GOLD))
    for name, labels in SYSTEMS.items():
        sharedtask.score("multilexnorm", write(name, columns(labels)), data="data", split="test", system=name)
    closed = cli("errors --task multilexnorm --format json")
    assert list(views(closed)) == ["difficulty", "oracle", "alike"]
    assert "thanks" not in closed.out
    found = views(cli("errors --task multilexnorm c b a --examples --format json"))
    assert found["difficulty"] == [["en", 3, 6, 3, 3, 2]]
    # Of 4 needed, the vote gets 2 and the oracle 3, and both change one that is right.
    assert found["oracle"] == [["en", "b", 25, 25, 50]]
    assert found["alike"] == [["(1) c", None, 100 / 3, 60], ["(2) b", 100 / 3, None, 50], ["(3) a", 60, 50, None]]
    assert [row[1:4] for row in found["unsolved"]] == [["thx", "thanks", "thx"], ["im", "im", "i'm"]]
    assert [row[2:6] for row in found["suspects"]] == [
        ["im", "im", "i'm", "3 of 3"],
        ["thx", "thanks", "thx", "3 of 3"],
    ]
    assert "thanks" not in cli("errors --task multilexnorm a --no-examples").out
    assert sharedtask.side_by_side("multilexnorm", "a") == [("en", 0, RAW, GOLD, SYSTEMS["a"])]


def test_links_are_voted_on_one_by_one(cli, write):
    write("data/en-hi/dev.en", "a b c\n")
    write("data/en-hi/dev.hi", "x y z\n")
    write("data/en-hi/dev.wa", "1 1 1 S\n1 2 2 S\n1 3 3 S\n")
    for name, links in {"a": "1 1 1 0.9\n1 2 2\n1 1 3\n", "b": "1 1 1 0.4\n1 3 3\n1 1 2\n", "c": "1 2 2\n"}.items():
        sharedtask.score("wordalign", write(f"{name}.wa", links), data="data", out=name)
    [row] = views(cli("errors --task wordalign ./a ./b ./c --format json"))["oracle"]
    assert row[2:] == pytest.approx([100 / 3, 20, 0])


def output(gold, predictions):
    return Output("all", [f"item {n}" for n in range(len(gold))], gold, predictions, list)


def test_numbers_and_whole_items_are_combined():
    numbers = combine([output([1.0], [value]) for value in (5.0, 0.5, 2.0)], None)
    assert (numbers.vote, numbers.oracle) == ([2.0], [0.5])
    labels = combine(
        [output(["x", "x"], own) for own in (["a", "a"], ["b", "b"], ["b", "x"])], lambda: np.array([0, 2])
    )
    assert (labels.vote, labels.oracle) == (["b", "a"], ["a", "x"])


class Share(ListMetric):
    name = "share"

    def score(self, gold, predictions):
        return {"share": np.mean([a == b for a, b in zip(gold, predictions, strict=True)])}


def generic(gold, predictions):
    own = output(gold, predictions)
    items = {"gold": np.fromiter(gold, object), "predicted": np.fromiter(predictions, object)}
    scored = generic_views.Scored(own, list(generic_views.mistakes(own)), items, Measure(Share(), "share"))
    found = generic_views.views([scored], ScoreInfo(metric="share", label="Share"), 5)
    return {view.name: view.table.as_json()["rows"] for view in found}


def test_generic_views_suit_the_items():
    labels = generic(["pos", "pos", "neg"], ["pos", "neg", "neg"])
    assert labels["labels"] == [["all", "pos", 2, 1, 1, 100, 50, "neg"], ["all", "neg", 1, 2, 1, 50, 100, None]]
    assert labels["worst"] == [["all", 2, 1, "item 1", "pos", "neg"]]
    numbers = generic([1.0, 2.0, 3.0], [1.5, 2.0, 1.0])
    assert list(numbers) == ["length", "range", "worst"]
    assert [(row[1], row[-1]) for row in numbers["worst"]] == [(3, -2), (1, 0.5)]
    texts = generic([(f"text {n}", f"other {n}") for n in range(60)], ["no", *(f"other {n}" for n in range(1, 60))])
    assert list(texts) == ["length", "worst"]
    assert [row[1] for row in texts["worst"]] == [1]


def test_tokens_are_combined_one_by_one():
    inputs, gold = Sentences.of([["1", "2"], []]), Sentences.of([["A", "B"], []])
    systems = [Output("all", inputs, gold, Sentences.of([own, []]), list) for own in (["A", "x"], ["y", "B"])]
    assert list(map(list, combine(systems, None)[:2])) == [[["A", "x"], []], [["A", "B"], []]]
