"""The language model as the ranker's adviser: what to ask it, and the features that its answers give."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel

from sharedtask import Context, InputError

from ..ranker import storage
from ..ranker.arrays import Array, combine, hashes, pack, per_run, table
from ..ranker.capitals import Draft, title
from ..ranker.chooser import Doubts, Lesson, best_rows
from ..ranker.forest import softmax
from ..ranker.lexicon import Lexicon
from ..ranker.model import Adviser
from ..ranker.network import Effort
from ..ranker.tokens import INITIAL, TITLE, Tokens, shape_of
from ..ranker.trie import IN_CAPITALIZED, IN_LOWER, ZIPF
from ..ranker.words import EDIT_KEY, Suggestions
from .probe import Probe, learn_probe
from .reader import ECHO, OPEN, TOTAL, Question
from .readings import Readings

COMMON_ZIPF, SHORT, LONGEST_SUSPECT = 5.0, 4, 20
"""A rarer word is suspect if it is in no dictionary, or is so short that it may be in one by chance."""
SUGGESTIONS, LIKENESS_WEIGHT, INITIAL_WEIGHT, LEAST_MERIT = 2, 20, 2, 9
LEAST_GUESS = 0.1
LOG_SCALE = 5
"""The judge compresses large features, which log probabilities would be without this."""


@dataclass
class Learned:
    fingerprint: Array
    """What the model makes of a fixed text, since one may be moved under a new name or changed under the old."""
    words: Probe | None = None
    capitals: Probe | None = None


@dataclass
class LanguageModel(Adviser):
    readings: Readings
    context: Context
    probes: dict[str, Probe | None] = field(default_factory=dict)

    effort = Effort(members=4, epochs=20)
    uses_all_threads = True

    def suggest(self, tokens: Tokens, lexicon: Lexicon) -> Suggestions:
        """For each suspect token, words that fit its place and look like it."""
        words, listed = tokens.lowered, lexicon.describe(pack(tokens.lowered))
        lengths, unlisted = (
            np.array([len(word) for word in words]),
            listed[:, IN_LOWER] + listed[:, IN_CAPITALIZED] == 0,
        )
        suspect = (listed[:, ZIPF] < COMMON_ZIPF) & (unlisted | (lengths <= SHORT)) & (lengths <= LONGEST_SUSPECT)
        offered, suggested = self.readings.reader.words, [dict[str, float]() for _ in words]
        questions = [
            Question(at, 1, OPEN) for at in np.flatnonzero(suspect).tolist() if offered and words[at].isalpha()
        ]
        answers, _ = self._ask(_cased(words, tokens.shapes, lexicon), tokens.sentences, questions, "proposing words")
        for (at, _, _), (numbers, logs) in zip(questions, answers, strict=True):
            texts = [offered[number] for number in numbers.astype(int).tolist()]
            likeness = process.cdist([words[at]], texts, scorer=Indel.normalized_similarity)[0]
            same_initial = np.array([text[0] == words[at][0] for text in texts])
            merits = logs + LIKENESS_WEIGHT * likeness * (likeness < 1) + INITIAL_WEIGHT * same_initial - LEAST_MERIT
            suggested[at] = {texts[n]: merits[n] for n in np.argsort(merits)[-SUGGESTIONS:] if merits[n] > 0}
        return suggested

    def on_words(self, tokens: Tokens, lexicon: Lexicon, doubts: Doubts) -> Array:
        """The context is the screen's best guess, which helps twice as much as the raw sentence."""
        every, guessed = doubts.options, np.array(tokens.lowered, object)
        best = best_rows(every, doubts.probabilities * (every.spans == 1))
        best = best[doubts.probabilities[best] > LEAST_GUESS]
        guessed[every.places[best]] = every.texts[best]
        options = every.take(doubts.rows)
        texts, edits = options.texts.tolist(), combine(options.keys[:, EDIT_KEY], options.spans)
        kinds = [options.keeps, edits, combine(edits, hashes(texts))]
        written = _cased(guessed.tolist(), tokens.shapes, lexicon)
        cased = _cased(texts, tokens.shapes[options.places], lexicon)
        return self._features("words", written, tokens.sentences, doubts, cased, kinds, lexicon.zipf(texts))

    def on_capitals(self, draft: Draft, lexicon: Lexicon, doubts: Doubts) -> Array:
        options = doubts.options.take(doubts.rows)
        texts = options.texts.tolist()
        shapes, zipf = np.array([shape_of(text) for text in texts]), lexicon.zipf(draft.words)[options.places]
        kinds = [options.keeps, shapes, combine(shapes, options.keeps)]
        return self._features("capitals", draft.written, draft.sentences, doubts, texts, kinds, zipf)

    def save(self, folder: Path) -> None:
        storage.save(Learned(self._fingerprint(), **self.probes), folder / "adviser")

    def load(self, folder: Path) -> None:
        learned, now = storage.load(Learned, folder / "adviser"), self._fingerprint()
        if now.shape != learned.fingerprint.shape or now @ learned.fingerprint < 0.99:
            raise InputError(
                f"{folder}: this model was trained with another language model.\n"
                "Give the parameter model the value that it had then, or train it again."
            )
        self.probes = {"words": learned.words, "capitals": learned.capitals}

    def _fingerprint(self) -> Array:
        words = ["The", "house", "is", "small"]
        _, states = self._ask(words, np.zeros(len(words)), [Question(at, 1, "a") for at in range(len(words))], "")
        contrasts = np.diff(np.array(states, np.float32), axis=0).ravel()
        return np.asarray(contrasts / np.linalg.norm(contrasts))

    def _ask(
        self, words: Sequence[str], sentences: Array, questions: list[Question], label: str
    ) -> tuple[list[Array], list[Array]]:
        return self.readings.ask(words, sentences, questions, partial(self.context.progress, label=label))

    def _features(
        self, stage: str, words: list[str], sentences: Array, doubts: Doubts, texts: list[str], kinds: list[Array],
        zipf: Array,
    ) -> Array:  # fmt: skip
        """Per option in doubt: its scores, how they stand against its rivals', and three mixtures with the screen."""
        options, screened = doubts.options.take(doubts.rows), doubts.probabilities[doubts.rows]
        places = options.places
        questions = list(map(Question, places.tolist(), options.spans.tolist(), texts))
        answers, states = (np.array(a, np.float32) for a in self._ask(words, sentences, questions, f"reading {stage}"))
        keys = combine(np.stack(kinds, 1), np.arange(len(kinds)))
        if doubts.lesson:
            lesson = Lesson(*(column[doubts.rows] for column in doubts.lesson))
            self.probes[stage], probed = learn_probe(states, keys, screened, lesson)
        else:
            probe = self.probes[stage]
            assert probe, "a judge and its probe are learned together"
            probed = probe.scores(states, keys)

        def lead(values: Array) -> Array:
            return np.asarray(values - per_run(np.maximum, values, places))

        scores = table(answers / LOG_SCALE, (answers[:, TOTAL] - np.log(10) * zipf) / LOG_SCALE, probed)
        kept = scores[options.keeps][np.cumsum(options.keeps) - 1]
        opinions = (0.4 * answers[:, TOTAL], 0.3 * answers[:, ECHO], 0.5 * probed.sum(1))
        # The 20 leaves nothing to the chance that no option is right.
        mixed = (softmax(lead(np.log(screened + 1e-9) + opinion) + 20, places) for opinion in opinions)
        return table(scores, scores - kept, *map(lead, scores.T), *(np.log(share + 1e-6) for share in mixed))


def _cased(words: list[str], shapes: Array, lexicon: Lexicon) -> list[str]:
    """As the model has most likely seen them. Shouted words stay in lower case, or would fall into rare pieces."""
    listed = lexicon.describe(pack(words))
    capital = np.isin(shapes, (TITLE, INITIAL)) | (listed[:, IN_CAPITALIZED] > listed[:, IN_LOWER])
    dotted = lexicon.dotted_capitals(words)
    return [title(word, dots) if up else word for word, up, dots in zip(words, capital, dotted, strict=True)]
