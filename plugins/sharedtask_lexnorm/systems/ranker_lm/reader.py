"""What a masked language model makes of sentences. No label reaches it, so its answers serve every fold."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from sharedtask.toolkit import Pretrained

from ..ranker.arrays import Array
from .frames import ID, POSITION, Layout
from .int8 import Int8Linear, quantize
from .settings import SCORING, SUGGESTING

MOST_PIECES = 8
"""Per token or candidate; the rest of a longer one goes unread."""
EXTRA_NODES, BATCH_NODES = 160, 1024
"""The most that an input adds to its sentence, and the most in a batch."""
INT8_BATCH_NODES = 512
"""Integers are multiplied no faster in larger batches, which need more padding."""
OPEN = ""
"""As a question's text, it asks for the likeliest words."""
FINGERPRINT_WORDS = ("The", "house", "is", "small")


class Question(NamedTuple):
    """What if `text` stood for `span` tokens from `at` on?"""

    at: int
    span: int
    text: str


class Scores(NamedTuple):
    """The answer to a question about a candidate; or, with arrays as fields, the answers to many."""

    total: Any
    """Its log probability."""
    first_piece: Any
    worst_piece: Any
    pieces: Any
    """Their number."""
    first_unmasked: Any
    """The log probability of its first piece where the sentence's own token is not masked."""
    last_unmasked: Any
    likeness: Any
    """The cosine between its pieces' vectors and that token's."""
    rarity: Any
    """How late in the vocabulary its pieces come."""


@dataclass
class Reading:
    """What the model made of one passage: a sentence, or a part of a long one."""

    tokens: tuple[str, ...]
    states: Array | None = None
    """A vector per token."""
    answers: dict[Question, Array] = field(default_factory=dict)
    """`Scores` or, for an open question, a row of numbers in `Reader.words` and one of scores."""


class Asked(NamedTuple):
    """A question as it stands in a layout."""

    question: Question
    pieces: list[int]
    predictors: list[int]
    """The node that predicts each piece."""


class Job(NamedTuple):
    """One input to the model, and the questions that it answers."""

    reading: Reading
    layout: Layout
    bounds: list[int]
    """Each token's first piece."""
    asked: list[Asked]


class Reader:
    """A masked language model that answers questions about passages, in batches."""

    def __init__(self, pretrained: Pretrained, in_int8: bool = False) -> None:
        self.pretrained, self.in_int8, model = pretrained, in_int8, pretrained.model
        # Scoring the whole vocabulary at every position would take twice as long as all the layers together.
        self.decoder = model.get_output_embeddings()
        name = next(name for name, module in model.named_modules() if module is self.decoder)
        model.set_submodule(name, torch.nn.Identity())
        padding = getattr(model.base_model.embeddings, "padding_idx", None)
        self.first_position = 0 if padding is None else padding + 1
        self.longest = max((pretrained.max_length - 2) // MOST_PIECES - 1, 1)
        """The most tokens in a passage."""
        self.opening, self.closing = pretrained.tokenizer("")["input_ids"]
        self.output_layer = self.decoder
        self.words: list[str] = []
        """The possible answers to an open question: words of one piece, which are the first rows of `output_layer`."""
        self.fingerprint = self._fingerprint()
        """Taken before the model is rounded to integers, so that it is the same at any precision."""
        self.sample_vectors = quantize(pretrained) if in_int8 else None

    def focused_on(self, common: list[str]) -> Self:
        """A reader whose probabilities are relative to the pieces of these words, which hold nearly all the mass."""
        if not common:
            return self
        texts = common + [word.capitalize() for word in common]
        pieces, size = self.split(texts), len(self.decoder.weight)
        whole = {ids[0]: text.lower() for text, ids in zip(texts, pieces, strict=True) if len(ids) == 1}
        whole.pop(self.pretrained.tokenizer.unk_token_id, None)
        others = {*range(min(SCORING.commonest_pieces, size)), *(i for ids in pieces for i in ids)}
        reader, ids = copy.copy(self), [*whole, *sorted(others - whole.keys())]
        reader.words, weights, biases = list(whole.values()), self.decoder.weight[ids], self.decoder.bias[ids]
        if self.in_int8:
            reader.output_layer = Int8Linear(weights, biases, self.sample_vectors)
        else:
            reader.output_layer = partial(torch.nn.functional.linear, weight=weights, bias=biases)
        return reader

    def split(self, texts: list[str]) -> list[list[int]]:
        tokenizer = self.pretrained.tokenizer
        plain = [" " + text[:100].encode(errors="replace").decode() for text in texts]
        pieces = tokenizer(plain, add_special_tokens=False, split_special_tokens=True)["input_ids"] if plain else []
        return [ids[:MOST_PIECES] or [tokenizer.unk_token_id] for ids in pieces]

    def answer(self, work: list[tuple[Reading, list[Question]]], progress: Callable[[int, int], None]) -> None:
        """Fill in the answers that the readings lack and, along with the first, their states."""
        work = [(reading, [q for q in dict.fromkeys(asked) if q not in reading.answers]) for reading, asked in work]
        work = [(reading, asked) for reading, asked in work if asked]
        texts = list({text for reading, asked in work for text in (*reading.tokens, *(q.text for q in asked))})
        pieces = dict(zip(texts, self.split(texts), strict=True))
        jobs = [job for reading, asked in work for job in self._jobs(reading, asked, pieces)]
        jobs.sort(key=lambda job: -len(job.layout.nodes))
        done, most_nodes = 0, INT8_BATCH_NODES if self.in_int8 else BATCH_NODES
        while done < len(jobs):
            progress(done, len(jobs))
            batch = jobs[done : done + max(most_nodes // len(jobs[done].layout.nodes), 1)]
            with self.pretrained.inference():
                self._run(batch)
            done += len(batch)

    def _fingerprint(self) -> Array:
        reading = Reading(FINGERPRINT_WORDS)
        self.answer([(reading, [Question(at, 1, "a") for at in range(len(reading.tokens))])], lambda *_: None)
        contrasts = np.diff(np.array(reading.states, np.float32), axis=0).ravel()
        return np.asarray(contrasts / np.linalg.norm(contrasts))

    def _jobs(self, reading: Reading, questions: list[Question], pieces: dict[str, list[int]]) -> Iterator[Job]:
        sentence, bounds = [self.opening], [1]
        for token in reading.tokens:
            sentence += pieces[token]
            bounds.append(len(sentence))
        sentence.append(self.closing)
        blank = self.pretrained.tokenizer.mask_token_id
        job = Job(reading, Layout(sentence, blank), bounds, [])
        for question in sorted(questions):
            if len(job.layout.nodes) > len(sentence) + EXTRA_NODES and question.at != job.asked[-1].question.at:
                yield job
                job = Job(reading, Layout(sentence, blank), bounds, [])
            start, end = bounds[question.at], bounds[min(question.at + question.span, len(reading.tokens))]
            own = pieces[question.text]
            job.asked.append(Asked(question, own, job.layout.ask(start, end, own)))
        yield job

    def _encode(self, layouts: list[Layout]) -> tuple[Any, Any]:
        """Per node, a state from two thirds of the way up, and the vector that the output layer would read."""
        size, device = len(layouts[0].nodes), self.pretrained.device
        nodes = np.zeros((len(layouts), size, 2), np.int64)
        visible = np.tile(np.eye(size, dtype=bool), (len(layouts), 1, 1, 1))
        for row, layout in enumerate(layouts):
            used = len(layout.nodes)
            nodes[row, :used], visible[row, 0, :used, :used] = np.array(layout.nodes)[:, :2], layout.visibility()
        inputs = torch.from_numpy(nodes).to(device)
        mask = torch.from_numpy(np.where(visible, 0, -1e4)).to(device, self.pretrained.dtype)
        output = self.pretrained.model(
            input_ids=inputs[..., ID], position_ids=inputs[..., POSITION] + self.first_position, attention_mask=mask,
            output_hidden_states=True,
        )  # fmt: skip
        return output.hidden_states[len(output.hidden_states) * 2 // 3], output.logits

    def _run(self, jobs: list[Job]) -> None:
        states, vectors = self._encode([job.layout for job in jobs])
        states = states.float().cpu().numpy()
        nodes, targets, starts, raws = [], [], [0], []
        for row, job in enumerate(jobs):
            if job.reading.states is None:
                sums = np.add.reduceat(states[row, : job.bounds[-1]], job.bounds[:-1])
                job.reading.states = (sums / np.diff(job.bounds)[:, None]).astype(np.float16)
            for question, pieces, predictors in job.asked:
                first, end = job.bounds[question.at : question.at + 2]
                nodes += [row * vectors.shape[1] + node for node in (*predictors, first, end - 1)]
                targets += [*pieces, pieces[0], pieces[-1]]
                starts.append(len(nodes))
                raws.append(job.layout.pieces[first:end])
        places, shared = np.unique(nodes, return_inverse=True)
        vectors = vectors.flatten(0, 1)[places]
        focused = self.output_layer(vectors).float()
        totals = focused.logsumexp(1)
        logits = (vectors[shared].float() * self.decoder.weight[targets].float()).sum(1) + self.decoder.bias[targets]
        logs = (logits - totals[shared]).clamp(max=0).tolist()
        asked = [(job.reading, item) for job in jobs for item in job.asked]
        likeness = torch.cosine_similarity(self._sums([item.pieces for _, item in asked]), self._sums(raws)).tolist()
        for number, (reading, (question, pieces, _)) in enumerate(asked):
            if question.text == OPEN:
                blank = shared[starts[number]]
                best, numbers = focused[blank, : len(self.words)].topk(min(SUGGESTING.guesses, len(self.words)))
                answer = torch.stack([numbers, best - totals[blank]]).tolist()
            else:
                *masked, first_unmasked, last_unmasked = logs[starts[number] : starts[number + 1]]
                answer = Scores(
                    total=sum(masked),
                    first_piece=masked[0],
                    worst_piece=min(masked),
                    pieces=len(pieces),
                    first_unmasked=first_unmasked,
                    last_unmasked=last_unmasked,
                    likeness=likeness[number],
                    rarity=np.log1p(pieces).sum(),
                )
            reading.answers[question] = np.array(answer, np.float32)

    def _sums(self, texts: list[list[int]]) -> Any:
        """Per text, the sum of its pieces' vectors."""
        flat, offsets = list(chain(*texts)), list(accumulate(map(len, texts[:-1]), initial=0))
        ids, starts = (torch.tensor(numbers, device=self.pretrained.device) for numbers in (flat, offsets))
        return torch.nn.functional.embedding_bag(ids, self.decoder.weight, starts, mode="sum").float()
