"""Normalization as generation: a model of the T5 family learns to rewrite whole sentences.

The winner of MultiLexNorm 2021 also fine-tuned ByT5, but a word at a time, and on synthetic data first.
torch and transformers are imported late, since every command loads every plugin.
"""

import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import sharedtask
from sharedtask import Meta, Sentences, SharedTaskError, Training
from sharedtask_lexnorm.rewriting import to_tokens

WARM_UP = 0.1
"""The share of the steps over which the learning rate rises. It then falls to 0."""


@dataclass
class Seq2Seq(sharedtask.System[Sentences, list[str]]):
    """Fine-tunes a T5 model to rewrite sentences, and maps each rewriting back onto the tokens."""

    name = "seq2seq"
    task = "multilexnorm"
    licence = "MIT"
    requires = ("torch", "transformers")
    serial = True  # a fit takes the whole GPU

    model: Annotated[str, "A T5 model's name on Hugging Face, or its folder."] = "google/byt5-small"
    steps: Annotated[int, Meta(ge=1), "The number of training batches."] = 2000
    batch_size: Annotated[int, Meta(ge=1), "Sentences in a batch."] = 16
    learning_rate: Annotated[float, Meta(gt=0), "At its peak."] = 3e-4
    max_length: Annotated[int, Meta(ge=8), "In the model's tokens. A longer sentence is left as it is."] = 512
    device: Annotated[str, "auto, cpu, cuda, cuda:N or mps."] = "auto"

    @classmethod
    def resources_for(cls, params: Mapping[str, Any]) -> tuple[str, ...]:
        return (params["model"],)

    def fit(self, train: Training[Sentences, Sentences]) -> None:
        import torch
        import transformers

        torch.manual_seed(self.context.seed)
        self._open(self.model)
        pairs = [(_joined(raw), _joined(gold)) for raw, gold in zip(train.labelled, train.gold, strict=True)]
        pairs = [pair for pair in pairs if all(map(self._fits, pair))]
        if not pairs:
            raise SharedTaskError(
                "seq2seq has no normalized sentence to learn from.\nGive it some, or raise max_length."
            )
        optimizer = torch.optim.AdamW(self.network.parameters(), self.learning_rate)
        schedule = transformers.get_linear_schedule_with_warmup(optimizer, int(WARM_UP * self.steps), self.steps)
        self.network.train()
        for step, batch in zip(range(1, self.steps + 1), self._batches(pairs), strict=False):
            targets = self._encode([gold for _, gold in batch])
            labels = targets.input_ids.masked_fill(targets.attention_mask == 0, -100)  # the loss skips -100
            loss = self.network(**self._encode([raw for raw, _ in batch]), labels=labels).loss
            if not math.isfinite(loss.item()):
                raise SharedTaskError(f"the loss became {loss.item()} at step {step}.\nLower learning_rate.")
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            self.context.log_metric("loss", loss.item(), step)
            self.context.progress(step, self.steps, "training")
        self.network.eval()

    def predict(self, inputs: Sentences) -> Iterator[list[str]]:
        for start in range(0, len(inputs), self.batch_size):
            batch = list(inputs[start : start + self.batch_size])
            rewritten = self._rewrite([text for text in map(_joined, batch) if self._fits(text)])
            for tokens in batch:
                text = rewritten.get(_joined(tokens))
                yield self._restore_unknown(tokens, to_tokens(tokens, text)) if text else tokens

    def save(self, folder: Path) -> None:
        self.network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def load(self, folder: Path) -> None:
        self._open(str(folder))

    def _open(self, name: str) -> None:
        import torch
        import transformers

        transformers.logging.disable_progress_bar()
        device = self.device
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            self.network = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32).to(device)
        except (OSError, ValueError, RuntimeError, AssertionError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise SharedTaskError(f"cannot load {name} on {device}: {cause}\nCheck model and device.") from None

    def _batches(self, pairs: list[tuple[str, str]]) -> Iterator[list[tuple[str, str]]]:
        """Epoch after epoch, each in a new order."""
        generator = random.Random(self.context.seed)
        while True:
            generator.shuffle(pairs)
            for start in range(0, len(pairs), self.batch_size):
                yield pairs[start : start + self.batch_size]

    def _fits(self, text: str) -> bool:
        return len(self.tokenizer(text, verbose=False).input_ids) <= self.max_length

    def _encode(self, texts: list[str]) -> Any:
        return self.tokenizer(texts, padding=True, return_tensors="pt").to(self.network.device)

    def _rewrite(self, texts: list[str]) -> dict[str, str]:
        """Each text's rewriting, unless the model never ends it."""
        if not texts:
            return {}
        encoded = self._encode(texts)
        outputs = self.network.generate(**encoded, max_new_tokens=2 * encoded.input_ids.shape[1] + 8, do_sample=False)
        decoded = self.tokenizer.batch_decode(outputs, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        has_ended = (outputs[:, 1:] == self.tokenizer.eos_token_id).any(dim=1).tolist()
        return {text: rewritten for text, rewritten, ended in zip(texts, decoded, has_ended, strict=True) if ended}

    def _restore_unknown(self, tokens: list[str], labels: list[str]) -> list[str]:
        """A model of subwords cannot write a character that it lacks, such as an emoji, so such tokens stay."""
        pieces = self.tokenizer(tokens).input_ids
        is_unknown = [self.tokenizer.unk_token_id in ids for ids in pieces]
        return [token if unknown else label for token, label, unknown in zip(tokens, labels, is_unknown, strict=True)]


def _joined(tokens: list[str]) -> str:
    return " ".join(token for token in tokens if token)


@sharedtask.hookimpl
def sharedtask_systems() -> list[type[sharedtask.System]]:
    return [Seq2Seq]
