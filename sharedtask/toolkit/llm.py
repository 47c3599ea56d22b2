"""The `llm` system, for any task. A task's plugin subclasses it for a prompt and a parser that suit the task."""

from __future__ import annotations

import json
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from sharedtask.base.errors import InputError, UsageError, quote
from sharedtask.base.redaction import HIDDEN, public_params
from sharedtask.contract.parameters import Meta
from sharedtask.contract.system import BadPrediction, System, Training
from sharedtask.contract.task import Task
from sharedtask.toolkit.answers import AnswerShape, MalformedReply, as_text
from sharedtask.toolkit.chat import KEY_VARIABLE, Chat, Messages, NotACompletion, Reply, RequestRefused, check_server
from sharedtask.toolkit.prompts import SimilarTexts, answer_in, fill, read_template

PLACEHOLDERS = ("input", "examples", "languages", "task", "format")
LOOK_AHEAD = 16
"""Inputs queued for each connection, so that one slow reply does not hold up the others."""


class Unanswered(BadPrediction):
    """The model replied to every attempt, and none could be used."""


@dataclass(kw_only=True)
class Llm(System):
    """Asks a language model on any OpenAI-compatible server, with the training examples most like the input."""

    # It has `fit` and no `save`, so no model of it can be saved or loaded: a model never carries an address.
    name = "llm"
    requires = ("openai",)
    extra = "llm"
    serial = True  # so that `concurrency` is all that the server gets
    template: ClassVar[str] = (
        "Task: {task}\nLanguage codes: {languages}\nGive the output for the last input. {format}\n\n"
        "{examples}Input: {input}\nOutput:"
    )

    base_url: Annotated[str, "The server's address, such as http://localhost:8000/v1. There is no default."]
    model: Annotated[str, Meta(min_length=1), "The model's name on that server."]
    prompt: Annotated[Path | None, "A file with your own template; see docs/llm.md."] = None
    shots: Annotated[int, Meta(ge=0), "The number of training examples in a prompt."] = 8
    temperature: Annotated[float | None, Meta(ge=0), "none leaves it to the server."] = 0.0
    max_tokens: Annotated[int | None, Meta(ge=1), "The longest reply; none leaves it to the server."] = 1024
    request: Annotated[str, 'More fields of each request, as JSON: {"top_p": 0.9}. null drops a field.'] = "{}"
    attempts: Annotated[int, Meta(ge=1), "How often to ask in all, while the replies are malformed."] = 3
    concurrency: Annotated[int, Meta(ge=1, le=512), "The number of requests at a time."] = 16
    retries: Annotated[int, Meta(ge=0), "How often to repeat a request that timed out or met a busy server."] = 5
    timeout: Annotated[float, Meta(gt=0, le=86_400), "The seconds to wait for a reply."] = 120.0
    cache: Annotated[bool, "false neither reads nor writes cached replies."] = True

    @classmethod
    def resources_for(cls, params: Mapping[str, Any]) -> tuple[str, ...]:
        return (*cls.resources, params["model"] or "a language model")

    @classmethod
    def code_for(cls, params: Mapping[str, Any]) -> list[Path]:
        prompt = params["prompt"]
        return [prompt.expanduser()] if prompt and prompt.expanduser().is_file() else []

    @classmethod
    def check(cls, params: Mapping[str, Any]) -> None:
        check_server(params["base_url"])
        _more_fields(params["request"])
        if params["prompt"]:
            read_template(params["prompt"], PLACEHOLDERS)

    def show_input(self, input: Any) -> str:
        """An input as it stands in a prompt."""
        return as_text(input)

    def show_answer(self, gold: Any) -> str:
        """An example's gold, as the model should have written it."""
        return as_text(gold)

    def search_text(self, input: Any) -> str:
        """The text by which similar examples are found."""
        return self.show_input(input)

    def parse(self, answer: str, input: Any) -> Any:
        """The prediction in an answer. Raise `MalformedReply` with a sentence that tells the model what is wrong."""
        return self.shape.read(answer, input)

    def is_worth_asking(self, input: Any) -> bool:
        """If not, the input gets the task's neutral prediction without a request."""
        return True

    def fit(self, train: Training) -> None:
        self.shape = AnswerShape.of(train.labelled, list(train.gold))
        self.wording = read_template(self.prompt, PLACEHOLDERS) if self.prompt else self.template
        # Each distinct example once, since a repeat would take a place in the prompt and teach nothing.
        examples = {
            f"Input: {self.show_input(input)}\nOutput: {self.show_answer(gold)}\n\n": self.search_text(input)
            for input, gold in zip(train.labelled, train.gold, strict=True)
            if self.shots and self.is_worth_asking(input)
        }
        self.examples = list(examples)
        self.index = SimilarTexts(list(examples.values())) if examples else None

    def predict(self, inputs: Any) -> Iterator[Any]:
        for input, prediction in zip(inputs, self.ask_about(inputs), strict=True):
            yield self.or_else(prediction, self._stand_in(input))

    def prompt_for(self, input: Any) -> str:
        nearest = self.index.nearest(self.search_text(input), self.shots) if self.index else []
        values = {
            "input": self.show_input(input),
            "examples": "".join(self.examples[row] for row in reversed(nearest)),  # the most similar next to the input
            "languages": ", ".join(self.context.languages) or "unknown",
            "task": self._task.rules.title or self._task.name,
            "format": self.shape.instruction,
        }
        return fill(self.wording, values)

    def ask_about(self, inputs: Any) -> Generator[Any, None, None]:
        """Each input's prediction in order, or a `BadPrediction` where the model or the server gave none."""
        settings = {"model": self.model, "temperature": self.temperature, "max_tokens": self.max_tokens}
        settings |= {"seed": self.context.seed} | _more_fields(self.request)
        cache = self.context.cache_dir / "llm" if self.cache else None
        with closing(Chat(self.base_url, settings, cache=cache, timeout=self.timeout, retries=self.retries)) as chat:
            answers = _in_threads(lambda row: self._ask(chat, inputs[row : row + 1]), len(inputs), self.concurrency)
            with closing(answers):
                for done, answer in enumerate(answers, 1):
                    self.context.progress(done, len(inputs), "asking")
                    yield answer

    def or_else(self, prediction: Any, stand_in: Any) -> Any:
        """One of `ask_about`'s predictions or, counted, the stand-in where all replies were malformed."""
        if not isinstance(prediction, Unanswered) or stand_in is None:
            return prediction
        self.context.count("unanswered")
        self.context.note("The model gave no usable reply for some inputs; `unanswered` counts them.")
        return stand_in

    def _ask(self, chat: Chat, one: Any) -> Any:
        """`one` is a column of one input, so that the task can check the prediction."""
        (input,) = one
        if not self.is_worth_asking(input):
            return self._task.neutral(input)
        messages: Messages = [{"role": "user", "content": self.prompt_for(input)}]
        for attempt in range(1, self.attempts + 1):
            try:
                reply = chat.ask(messages, sample=self.context.seed)
            except RequestRefused as error:
                return BadPrediction(str(error))
            except NotACompletion:
                self.context.count("requests")
                self.context.count("malformed_replies")
                if attempt == self.attempts:  # the server is at fault, and no score should come of that
                    raise
                continue
            self._count(reply)
            try:
                return self._prediction_in(reply, one)
            except (MalformedReply, InputError) as error:
                fault = f"{quote(reply.text, limit=200)}: {error}"
                self.context.count("malformed_replies")
                # The same request would mostly get the same reply, so the model is told what was wrong.
                correction = f"That reply cannot be used. {error} Give the output alone, in the form asked for."
                messages.append({"role": "assistant", "content": reply.text or "(nothing)"})
                messages.append({"role": "user", "content": correction})
        sys.stderr.write(f"No usable reply for {quote(self.show_input(input), limit=200)}. The last was {fault}\n")
        return Unanswered(f"the model's last reply was {fault}")

    def _prediction_in(self, reply: Reply, one: Any) -> Any:
        if reply.is_cut_short:
            self.context.note("Some replies were cut short; raise the parameter max_tokens if they had to be longer.")
            raise MalformedReply("It is too long.")
        if not (answer := answer_in(reply.text)):
            raise MalformedReply("It is empty.")
        prediction = self.parse(answer, one[0])
        self._task.collect([prediction], one)
        return prediction

    def _count(self, reply: Reply) -> None:
        if reply.is_cached:
            self.context.count("cached_replies")
        else:
            self.context.count("requests")
            self.context.count("prompt_tokens", reply.input_tokens)
            self.context.count("completion_tokens", reply.output_tokens)

    def _stand_in(self, input: Any) -> Any:
        neutral = self._task.neutral(input)
        return self.shape.typical_for(input) if neutral is None else neutral

    @property
    def _task(self) -> Task:
        if self.context.task is None:
            raise UsageError("the llm system needs a context with a task.")
        return self.context.task


def _more_fields(request: str) -> dict[str, Any]:
    try:
        fields = json.loads(request)
        public = public_params({"request": fields})
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise UsageError("request is not a JSON object.\nWrite it as in --param 'request={\"top_p\": 0.9}'.")
    if taken := sorted(fields.keys() & {"model", "messages", "stream"}):
        raise UsageError(f"request cannot set {taken[0]}.\nThe system sets model and messages, and does not stream.")
    if HIDDEN in str(public):
        raise UsageError(f"request holds a secret, and would be logged as it is.\nPut the key in {KEY_VARIABLE}.")
    return fields


def _in_threads(work: Callable[[int], Any], count: int, threads: int) -> Generator[Any, None, None]:
    """`work(row)` for each row, in order. After a failure no more work starts, and what was done before it is kept."""
    failures: list[Exception] = []

    def unless_failed(row: int) -> Any:
        if failures:
            raise failures[0]
        try:
            return work(row)
        except Exception as error:
            failures.append(error)
            raise

    pool, queued = ThreadPoolExecutor(threads), deque[Future[Any]]()
    try:
        for row in range(count):
            queued.append(pool.submit(unless_failed, row))
            if len(queued) >= LOOK_AHEAD * threads:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
