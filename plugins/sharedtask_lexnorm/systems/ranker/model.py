"""The whole normalizer: it chooses each token's words, then their capitals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from sharedtask import Context

from .arrays import Array
from .capitals import CapitalOptions, Draft
from .chooser import Advice, Chooser, Doubts, Lesson, Options, choose
from .edits import align
from .lexicon import Lexicon, spelling_sample
from .network import Effort
from .spelling import learn_spelling
from .tokens import Tokens
from .words import Suggestions, WordOptions

FOLDS = 6
"""A training token is described by what the other folds teach, so that it looks as new text will."""
PASSAGE_TOKENS, FEWEST_PASSAGE_TOKENS = 128, 10
"""A training sentence of over two passages is cut. Passages of 20 and of 100 tokens were equally accurate."""
Text = Sequence[Sequence[str]]


class Adviser:
    """A further source of candidates, and of features for the options that are in doubt. This one has none."""

    effort = Effort(members=2, epochs=8)
    """For training the judge."""
    uses_all_threads = False

    def suggest(self, tokens: Tokens, lexicon: Lexicon) -> Suggestions | None:
        return None

    def on_words(self, tokens: Tokens, lexicon: Lexicon, doubts: Doubts) -> Array:
        return np.zeros((len(doubts.rows), 0))

    def on_capitals(self, draft: Draft, lexicon: Lexicon, doubts: Doubts) -> Array:
        return np.zeros((len(doubts.rows), 0))


@dataclass
class Capitals:
    options: CapitalOptions
    chooser: Chooser


@dataclass
class Model:
    lexicon: Lexicon
    spelling: Array
    words: WordOptions
    chooser: Chooser
    capitals: Capitals | None
    """None where training never changes them."""

    def normalize(self, text: Text, adviser: Adviser, min_confidence: float) -> tuple[list[str], Array]:
        """Each token's normalization, and the probability that it is right."""
        tokens = Tokens.of(text, self.lexicon)
        if not tokens.raw:
            return [], np.zeros(0)
        options = self.words.options(tokens, self.lexicon, self.spelling, adviser.suggest(tokens, self.lexicon))
        probabilities = self.chooser.probabilities(options, partial(adviser.on_words, tokens, self.lexicon))
        words, confidence = choose(tokens.lowered, options, probabilities, min_confidence)
        draft = Draft.of(tokens, words, self.lexicon)
        written = draft.written
        if self.capitals:
            options = self.capitals.options.options(draft, tokens, self.lexicon)
            advice = partial(adviser.on_capitals, draft, self.lexicon)
            probabilities = self.capitals.chooser.probabilities(options, advice)
            written, sureness = choose(written, options, probabilities, min_confidence)
            np.multiply.at(confidence, draft.tokens, sureness)
        pieces: list[list[str]] = [[] for _ in words]
        for token, word in zip(draft.tokens.tolist(), written, strict=True):
            pieces[token].append(word)
        return [" ".join(piece) for piece in pieces], confidence


def train(text: Text, gold: Text, word_lists: bool, adviser: Adviser, context: Context) -> Model:
    lexicon, seed = Lexicon.of(context.languages, word_lists), context.seed % 2**31
    text, gold = in_passages(text, gold)
    tokens, norms = Tokens.of(text, lexicon), Tokens.of(gold, lexicon)
    cuts = np.linspace(0, len(text), FOLDS + 1).astype(np.int64)
    parts = [(tokens.part(*cut), norms.part(*cut).lowered) for cut in pairwise(cuts)]
    sample = spelling_sample(context.languages) if word_lists else []

    def spelling_of(parts: list[tuple[Tokens, list[str]]]) -> Array:
        return learn_spelling(sample or list(dict.fromkeys(word for _, words in parts for word in words)))

    def chooser(described: list[Options], starts: Array, gold: list[str], advice: Advice) -> Chooser:
        options = Options.concat([
            part._replace(places=part.places + start, sentences=part.sentences + fold * len(text))
            for fold, (part, start) in enumerate(zip(described, starts, strict=False))
        ])  # fmt: skip
        folds = np.repeat(np.arange(FOLDS), [len(part.places) for part in described])
        lesson = Lesson(right_options(options, gold), folds)
        return Chooser.learn(options, lesson, advice, adviser.effort, seed, context.threads)

    spelling, suggested = spelling_of(parts), adviser.suggest(tokens, lexicon)
    starts, described = tokens.offsets[cuts], []
    for fold, (part, _) in enumerate(parts):
        context.progress(fold, FOLDS + 2, "finding candidates")
        rest = parts[:fold] + parts[fold + 1 :]
        learned = WordOptions.learn(rest, lexicon, seed)
        own = None if suggested is None else suggested[starts[fold] : starts[fold + 1]]
        described.append(learned.options(part, lexicon, spelling if sample else spelling_of(rest), own))
    context.progress(FOLDS, FOLDS + 2, "learning to choose words")
    words = chooser(described, starts, norms.lowered, partial(adviser.on_words, tokens, lexicon))

    context.progress(FOLDS + 1, FOLDS + 2, "learning to choose capitals")
    draft, capitals = Draft.of(tokens, norms.lowered, lexicon), None
    written = [word for norm in norms.raw if norm for word in norm.split(" ")]
    if written != draft.written:
        starts = np.searchsorted(draft.sentences, cuts)
        drafts = [(draft.part(start, end), written[start:end]) for start, end in pairwise(starts)]
        described = [
            CapitalOptions.learn(drafts[:fold] + drafts[fold + 1 :]).options(part, tokens, lexicon)
            for fold, (part, _) in enumerate(drafts)
        ]
        advice = partial(adviser.on_capitals, draft, lexicon)
        capitals = Capitals(CapitalOptions.learn(drafts), chooser(described, starts, written, advice))
    model = Model(lexicon, spelling, WordOptions.learn(parts, lexicon, seed), words, capitals)
    align.cache_clear()  # it holds training gold, and this process may go on to another fit
    return model


def in_passages(text: Text, gold: Text) -> tuple[Text, Text]:
    """The training text with its overlong sentences cut, though never inside a merge.

    Folds are made of whole sentences, so a text without breaks would be one fold, with no others to learn from.
    Prediction needs no cuts: it is as accurate without them, and they would look like starts of sentences.
    """
    half_a_fold = sum(map(len, text)) // (2 * FOLDS)
    size = min(max(half_a_fold, FEWEST_PASSAGE_TOKENS), PASSAGE_TOKENS)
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
    spans = heads[np.searchsorted(heads, options.places, "right")] - options.places
    return np.asarray((options.texts == np.array(gold, object)[options.places]) & (options.spans == spans))
