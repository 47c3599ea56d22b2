"""How a language model sees and gives the values of a task whose plugin does not say: as text, or else as JSON."""

from __future__ import annotations

import json
import statistics
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sharedtask.base.errors import quote

MOST_LABELS = 100
"""With more distinct answers than this, they count as free text."""


class MalformedReply(ValueError):
    """A reply that holds no prediction. Its message tells the model what is wrong."""


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(
        value, ensure_ascii=False, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item)
    )


@dataclass(frozen=True)
class AnswerShape:
    """What the answers in the training data have in common, and a reply therefore must have too."""

    kind: type | None = None
    """`str`, `float` or `list`; `None` for anything else, and without training data."""
    labels: tuple[str, ...] = ()
    """The strings that answers are made of, where they are few and repeat."""
    is_per_token: bool = False
    typical: str | float | None = None
    """The most frequent label, or the median number."""

    @classmethod
    def of(cls, inputs: Iterable[Any], answers: Sequence[Any]) -> AnswerShape:
        if not answers:
            return cls()
        if all(isinstance(answer, str) for answer in answers):
            return cls(str, _labels(answers), typical=statistics.mode(answers))
        if all(isinstance(answer, int | float) and not isinstance(answer, bool) for answer in answers):
            return cls(float, typical=statistics.median(answers))
        if all(isinstance(answer, list) and all(isinstance(item, str) for item in answer) for answer in answers):
            pairs = zip(inputs, answers, strict=True)
            is_per_token = all(isinstance(input, list) and len(input) == len(answer) for input, answer in pairs)
            items = [item for answer in answers for item in answer]
            return cls(list, _labels(items), is_per_token, statistics.mode(items) if items else None)
        return cls()

    @property
    def instruction(self) -> str:
        """The shape in words, for a prompt."""
        if self.kind is float:
            return "Reply with a number alone."
        if self.kind is list:
            each = ", one for each item of the input" if self.is_per_token else ""
            choices = f" Each is one of: {', '.join(self.labels)}" if self.labels else ""
            return f"Reply with a JSON list of strings alone{each}.{choices}"
        if self.labels:
            return f"Reply with one of these labels alone: {', '.join(self.labels)}"
        return "Reply with the output alone."

    def typical_for(self, input: Any) -> Any:
        """The guess that needs no model, or `None` if there is none."""
        if self.kind is not list or self.typical is None:
            return self.typical
        return [self.typical for _ in input] if self.is_per_token else [self.typical]

    def read(self, answer: str, input: Any) -> Any:
        if self.kind is str:
            return self._label(answer)
        try:
            value = json.loads(answer)
        except (ValueError, RecursionError):
            if self.kind is None:
                return answer
            value = None
        if self.kind is float and not (type(value) in (int, float) and abs(value) <= sys.float_info.max):
            raise MalformedReply("It is not a number.")
        if self.kind is not list:
            return value
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise MalformedReply("It is not a JSON list of strings.")
        if self.is_per_token and len(value) != len(input):
            raise MalformedReply(f"It has {len(value)} items, and the input has {len(input)}.")
        return [self._label(item) for item in value]

    def _label(self, answer: str) -> str:
        if not self.labels or answer in self.labels:
            return answer
        bare = answer.strip("\"'*`. ").casefold()
        matches = [label for label in self.labels if label.casefold() == bare]
        if len(matches) != 1:
            raise MalformedReply(f"{quote(answer)} is not one of: {', '.join(self.labels)}")
        return matches[0]


def _labels(answers: Sequence[str]) -> tuple[str, ...]:
    distinct = sorted(set(answers))
    return tuple(distinct) if len(distinct) <= min(MOST_LABELS, len(answers) // 3) else ()
