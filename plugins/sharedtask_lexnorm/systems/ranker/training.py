"""Training the normalizer. Each fold's options are made from the other folds, and a cascade learns to rank them."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from sharedtask import Context

from .arrays import Array
from .capitals import CapitalOptions
from .cascade import Cascade, ExtraFeatures, Labels, Options
from .draft import Draft
from .edits import align
from .lexicon import Lexicon, spelling_sample
from .model import AuxiliaryModel, Model, Text, Truecaser
from .restraint import Restraint
from .settings import TRAINING
from .spelling import Grams, learn_spelling
from .tokens import Tokens
from .words import Labelled, WordOptions

STEPS = TRAINING.folds + 2
"""Of progress: each fold's candidates, then the two cascades."""


def train(text: Text, gold: Text, word_lists: bool, auxiliary: AuxiliaryModel, context: Context) -> Model:
    text, gold = in_passages(text, gold)
    lexicon = Lexicon.of(context.languages, word_lists)
    trainer = _Trainer(
        tokens=Tokens.of(text, lexicon),
        gold=Tokens.of(gold, lexicon),
        cuts=np.linspace(0, len(text), TRAINING.folds + 1).astype(np.int64),
        lexicon=lexicon,
        listed_words=spelling_sample(context.languages) if word_lists else [],
        auxiliary=auxiliary,
        context=context,
        seed=context.seed % 2**31,
    )
    try:
        return trainer.model()
    finally:
        align.cache_clear()  # it holds training gold, and this process may go on to another fit


def in_passages(text: Text, gold: Text) -> tuple[Text, Text]:
    """The training text with its overlong sentences cut, though never inside a merge.

    Folds are made of whole sentences, so a text without breaks would be one fold, with no others to learn from.
    Prediction needs no cuts: it is as accurate without them, and they would look like starts of sentences.
    """
    half_a_fold = sum(map(len, text)) // (2 * TRAINING.folds)
    size = min(max(half_a_fold, TRAINING.fewest_passage_tokens), TRAINING.passage_tokens)
    passages, normalized = [], []
    for sentence, norms in zip(text, gold, strict=True):
        cuts = [0]
        if len(sentence) > 2 * size:
            for at in range(len(sentence) - size + 1):
                if at - cuts[-1] >= size and norms[at]:
                    cuts.append(at)
        for start, end in pairwise([*cuts, len(sentence)]):
            passages.append(sentence[start:end])
            normalized.append(norms[start:end])
    return passages, normalized


def right_options(options: Options, gold: list[str]) -> Array:
    """Which options have the gold text, and merge just the tokens that it does."""
    heads = np.flatnonzero([*map(bool, gold), True])
    gold_spans = heads[np.searchsorted(heads, options.places, "right")] - options.places
    gold_texts = np.array(gold, object)[options.places]
    return np.asarray((options.texts == gold_texts) & (options.spans == gold_spans))


@dataclass
class _Trainer:
    tokens: Tokens
    gold: Tokens
    cuts: Array
    """The first sentence of each fold, and the end of the last."""
    lexicon: Lexicon
    listed_words: list[str]
    """What the spelling model learns from. Where there are none, it learns from the gold."""
    auxiliary: AuxiliaryModel
    context: Context
    seed: int

    def model(self) -> Model:
        folds = [(self.tokens.part(*cut), self.gold.part(*cut).lowered) for cut in pairwise(self.cuts)]
        spelling = self._spelling(folds)
        cascade = self._word_cascade(folds, spelling)
        truecaser = self._truecaser()
        words = WordOptions.learn(folds, self.lexicon, self.seed)
        restraint = Restraint.learn(self.tokens)
        return Model(self.lexicon, spelling, words, cascade, truecaser, restraint, is_first_format=False)

    def _spelling(self, folds: list[Labelled]) -> Grams:
        if self.listed_words:
            return learn_spelling(self.listed_words)
        return learn_spelling(list(dict.fromkeys(word for _, gold in folds for word in gold)))

    def _word_cascade(self, folds: list[Labelled], spelling: Array) -> Cascade:
        suggested = self.auxiliary.suggest(self.tokens, self.lexicon)
        starts = self.tokens.offsets[self.cuts]
        options = []
        for fold, (tokens, _) in enumerate(folds):
            self.context.progress(fold, STEPS, "finding candidates")
            others = folds[:fold] + folds[fold + 1 :]
            learned = WordOptions.learn(others, self.lexicon, self.seed)
            own_spelling = spelling if self.listed_words else self._spelling(others)
            own_suggested = None if suggested is None else suggested[starts[fold] : starts[fold + 1]]
            own = learned.options(tokens, self.lexicon, own_spelling, own_suggested)
            options.append(own._replace(sentences=own.sentences + self.cuts[fold]))
        self.context.progress(STEPS - 2, STEPS, "learning to choose words")
        extra = partial(self.auxiliary.word_features, self.tokens, self.lexicon)
        return self._cascade(options, starts, self.gold.lowered, extra)

    def _truecaser(self) -> Truecaser | None:
        self.context.progress(STEPS - 1, STEPS, "learning to choose capitals")
        draft = Draft.of(self.tokens, self.gold.lowered, self.lexicon)
        written = [word for norm in self.gold.raw if norm for word in norm.split(" ")]
        if written == draft.written:
            return None
        starts = np.searchsorted(draft.sentences, self.cuts)
        folds = [(draft.part(start, end), written[start:end]) for start, end in pairwise(starts)]
        options = []
        for fold, (part, _) in enumerate(folds):
            learned = CapitalOptions.learn(folds[:fold] + folds[fold + 1 :])
            options.append(learned.options(part, self.tokens, self.lexicon))
        extra = partial(self.auxiliary.capital_features, draft, self.lexicon)
        return Truecaser(CapitalOptions.learn(folds), self._cascade(options, starts, written, extra))

    def _cascade(self, per_fold: list[Options], starts: Array, gold: list[str], extra: ExtraFeatures) -> Cascade:
        """`starts` has each fold's first place in the whole text."""
        placed = [own._replace(places=own.places + starts[fold]) for fold, own in enumerate(per_fold)]
        options = Options.concat(placed)
        folds = np.repeat(np.arange(len(per_fold)), [len(own.places) for own in per_fold])
        labels = Labels(right_options(options, gold), folds)
        return Cascade.learn(options, labels, extra, self.auxiliary.reranking, self.seed, self.context.threads)
