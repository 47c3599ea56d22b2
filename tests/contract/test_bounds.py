from dataclasses import dataclass
from typing import Annotated

import pytest

from sharedtask import Meta, System, UsageError, list_parameters
from sharedtask.contract.parameters import bind


@dataclass
class Bounded(System):
    rounds: Annotated[int, Meta(ge=1), "How many."] = 1
    share: Annotated[float, "How much.", Meta(gt=0, le=1)] = 0.5
    limit: Annotated[int | None, Meta(ge=1), "Or none."] = None
    depth: Annotated[int, Meta(lt=5)] | None = None
    layers: tuple[Annotated[int, Meta(ge=0)], ...] = ()

    def predict(self, inputs):
        return inputs


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("rounds", "0", "a whole number (at least 1)"),
        ("rounds", 0, "a whole number (at least 1)"),
        ("share", "1.5", "a number (above 0 and at most 1)"),
        ("limit", "0", "a whole number (at least 1) or none"),
        ("depth", "5", "a whole number (below 5) or none"),
        ("layers", "1,-1", "values separated by commas, each a whole number (at least 0)"),
    ],
)
def test_a_value_out_of_bounds_is_refused_with_the_bound(name, value, expected):
    with pytest.raises(UsageError) as caught:
        bind(Bounded, {name: value}, "parameter")
    assert f"{name} takes {expected}, not" in str(caught.value)
    assert {row["name"]: row["takes"] for row in list_parameters("multilexnorm", Bounded)}[name] == expected


def test_values_within_bounds_convert():
    given = {"rounds": "1", "share": ".25", "limit": "none", "depth": "4", "layers": "0, 8"}
    assert bind(Bounded, given, "parameter") == {
        "rounds": 1,
        "share": 0.25,
        "limit": None,
        "depth": 4,
        "layers": (0, 8),
    }


def test_the_help_text_stands_before_or_after_the_bounds():
    helps = [row["help"] for row in list_parameters("multilexnorm", Bounded)]
    assert helps == ["How many.", "How much.", "Or none.", "", ""]
