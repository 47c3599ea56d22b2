"""A language model as an aligner: it sees both sentences with numbered words, and lists the links."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sharedtask.toolkit import Llm, MalformedReply, quote
from sharedtask_wordalign.examples import NULL, Link, SentencePair

NO_LINKS = "none"
TEMPLATE = """\
Align the words of a sentence with those of its translation (language codes: {languages}). Each word has its number \
before it, and ||| separates the two. Link the words that translate each other: 2-3 links word 2 of the first sentence \
to word 3 of the second. A word may have several links, or no link. Reply with the links alone, separated by spaces, \
or with the word none.

{examples}Input: {input}
Output:"""

_LINK = re.compile(r"([0-9]{1,5})[-–]([0-9]{1,5})")


@dataclass(kw_only=True)
class AlignerLlm(Llm):
    """Has a language model on any OpenAI-compatible server list the links between numbered words."""

    name = "llm"
    kind = "wordalign"
    template = TEMPLATE

    def show_input(self, input: SentencePair) -> str:
        return " ||| ".join(" ".join(f"{number}:{word}" for number, word in enumerate(side)) for side in input)

    def show_answer(self, gold: list[Link]) -> str:
        """The sure links, which are the ones that an aligner must find."""
        links = [link for link in gold if link.sure and NULL not in (link.source, link.target)]
        return " ".join(f"{link.source}-{link.target}" for link in links) or NO_LINKS

    def search_text(self, input: SentencePair) -> str:
        return " ".join([*input.source, *input.target])

    def is_worth_asking(self, input: SentencePair) -> bool:
        return bool(input.source and input.target)

    def parse(self, answer: str, input: SentencePair) -> list[Link]:
        items = re.findall(r"[^\s,;.\[\]()\"'`]+", answer)
        if [item.lower() for item in items] == [NO_LINKS]:
            return []
        links = []
        for item in items or [answer]:
            if not (match := _LINK.fullmatch(item)):
                raise MalformedReply(f"{quote(item)} is not a link such as 2-3.")
            source, target = int(match[1]), int(match[2])
            if source >= len(input.source) or target >= len(input.target):
                last = f"{len(input.source) - 1} and {len(input.target) - 1}"
                raise MalformedReply(f"{item} is out of range: the last words have the numbers {last}.")
            links.append(Link(source, target))
        return links
