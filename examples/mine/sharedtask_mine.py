import sharedtask


class Mine(sharedtask.System):
    name = "mine"
    task = "multilexnorm"

    def fit(self, train):
        self.seen = {word: norm for raw, gold in train for word, norm in zip(raw, gold, strict=True)}

    def predict(self, inputs):
        return [[self.seen.get(word, word) for word in sentence] for sentence in inputs]


@sharedtask.hookimpl
def sharedtask_systems():
    return [Mine]
