import sharedtask
from sharedtask import Sentences, Training


class Mine(sharedtask.System[Sentences, list[str]]):
    name = "mine"
    task = "multilexnorm"

    def fit(self, train: Training[Sentences, Sentences]) -> None:
        self.seen = {word: norm for raw, gold in train for word, norm in zip(raw, gold, strict=True)}

    def predict(self, inputs: Sentences) -> list[list[str]]:
        return [[self.seen.get(word, word) for word in sentence] for sentence in inputs]


@sharedtask.hookimpl
def sharedtask_systems() -> list[type[sharedtask.System]]:
    return [Mine]
