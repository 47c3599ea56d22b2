"""A language model as a normalizer: it rewrites the sentence, and the rewriting is mapped back onto the tokens."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from sharedtask import Meta, Sentences, UsageError
from sharedtask.toolkit import Llm, MalformedReply, sum_runs
from sharedtask_lexnorm.examples import collect

TEMPLATE = """\
Normalize a sentence from social media (language codes: {languages}). Give each misspelled, abbreviated or \
non-standard word its standard spelling in the same language; you may split or join words. Do not translate, reorder, \
add or drop words. Keep names, hashtags, links, emoji and punctuation as they are, with the spaces around them. Treat \
capitals as the examples do. Reply with the normalized sentence alone, on one line.

{examples}Input: {input}
Output:"""


@dataclass(kw_only=True)
class NormalizerLlm(Llm):
    """Has a language model on any OpenAI-compatible server rewrite each sentence, or those that a system doubts."""

    name = "llm"
    kind = "lexnorm"
    template = TEMPLATE

    first: Annotated[str, "A system, such as ranker, that answers first. The model gets what it is unsure of."] = ""
    unsure_below: Annotated[float, Meta(gt=0, le=1), "It is unsure if a token's confidence is below this."] = 0.8

    @classmethod
    def systems_for(cls, params: Mapping[str, Any]) -> tuple[str, ...]:
        return (params["first"],) if params["first"] else ()

    def show_input(self, input: list[str]) -> str:
        return " ".join(token for token in input if token)

    def show_answer(self, gold: list[str]) -> str:
        return self.show_input(gold)

    def is_worth_asking(self, input: list[str]) -> bool:
        return any(token.strip() for token in input)

    def parse(self, answer: str, input: list[str]) -> list[str]:
        from sharedtask_lexnorm.rewriting import could_be_rewriting, to_tokens

        sentence = self.show_input(input)
        answer = _without_framing(answer, sentence)
        if "\n" in answer:
            raise MalformedReply("It has more than one line.")
        if not could_be_rewriting(input, answer):
            raise MalformedReply("It is not the input sentence with its words normalized.")
        return to_tokens(input, answer)

    def predict(self, inputs: Sentences) -> Iterator[Any]:
        if not self.first:
            yield from super().predict(inputs)
            return
        output: Any = self.context.system(self.first).predict(inputs)
        drafts = collect(output, inputs)
        if drafts.confidence is None:
            raise UsageError(f"{self.first} does not say how sure it is.\nChoose a system that does, such as ranker.")
        is_unsure = sum_runs(np.array(drafts.confidence) < self.unsure_below, inputs.offsets) > 0
        answers = self.ask_about(inputs.take(np.flatnonzero(is_unsure)))
        with closing(answers):
            for draft, unsure in zip(drafts, is_unsure, strict=True):
                self.context.count("unsure", int(unsure))
                yield self.or_else(next(answers), draft) if unsure else draft


def _without_framing(answer: str, sentence: str) -> str:
    """Without a lead-in such as "Here is the sentence:", or quotes around it, where the input has no such thing."""
    lead_in, colon, rest = answer.partition(":")
    is_on_own_line = rest.lstrip(" \r").startswith("\n")
    if colon and rest[:1].isspace() and (is_on_own_line or (":" not in sentence and "normaliz" in lead_in.lower())):
        answer = rest.strip()
    for opening, closing_quote in ('""', "“”", "``"):
        if answer.startswith(opening) and answer.endswith(closing_quote) and sentence[0] not in "\"“„«'`":
            return answer[1:-1]
    return answer
