"""The contract's type variables. Each is `Any` unless it is given, so a plugin may leave them all out."""

from collections.abc import Sequence
from typing import Any

from typing_extensions import TypeVar

# Columns, such as `Sentences`.
Inputs = TypeVar("Inputs", bound=Sequence[Any], default=Any)
Gold = TypeVar("Gold", bound=Sequence[Any], default=Any)
Inputs_co = TypeVar("Inputs_co", bound=Sequence[Any], default=Any, covariant=True)
Gold_co = TypeVar("Gold_co", default=Any, covariant=True)

# One sentence's values, such as `list[str]`.
Input = TypeVar("Input", default=Any)
Prediction = TypeVar("Prediction", default=Any)

# What `fit` gets: a `Training`, or a dict of them.
Train = TypeVar("Train", default=Any)
