"""The language model as the ranker's auxiliary model: what to ask it, and the features that its answers give."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel

from sharedtask import Context
from sharedtask.toolkit import check_same_model

from ..ranker import storage
from ..ranker.arrays import Array, combine, feature_table, hashes, key_table, pack, per_run
from ..ranker.cascade import Labels, Shortlist, best_rows
from ..ranker.checking import has_form, require
from ..ranker.draft import Draft, title
from ..ranker.forest import softmax
from ..ranker.lexicon import Lexicon
from ..ranker.model import AuxiliaryModel, Model
from ..ranker.tokens import INITIAL, TITLE, Tokens, shape_of
from ..ranker.words import EDIT_KEY, Suggestions
from . import int8
from .probe import Probe, learn_probe
from .reader import FINGERPRINT_WORDS, OPEN, Question, Scores
from .readings import Readings, Source, shared_readings
from .settings import PROBING, RERANKING, SCORING, SUGGESTING

FILE = "adviser"


@dataclass
class Learned:
    """What a saved model holds beside the ranker's own part."""

    fingerprint: Array
    """What the model makes of a fixed text, since one may be moved under a new name or changed under the old."""
    words: Probe | None = None
    capitals: Probe | None = None
    in_int8: bool = False
    """Whether training read in integers."""


@dataclass
class LanguageModel(AuxiliaryModel):
    """A masked language model, and the probes that training fits on its states."""

    source: Source
    context: Context
    probes: dict[str, Probe | None] = field(default_factory=dict)
    prefers_int8: bool = True
    """At the precision `auto`. A saved model does only if it was trained so, and thus keeps its results."""

    reranking = RERANKING
    uses_all_threads = True
    suggestion_feature_count = 1
    shortlist_feature_count = 39

    @cached_property
    def readings(self) -> Readings:
        source = self.source
        if source.precision == "auto" and self.prefers_int8 and int8.is_supported(source.device):
            source = source._replace(precision="int8")
        return shared_readings(source)

    def suggest(self, tokens: Tokens, lexicon: Lexicon) -> Suggestions:
        """For each suspect token, words that fit its place and look like it."""
        words, offered = tokens.lowered, self.readings.reader.words
        suggested: Suggestions = [{} for _ in words]
        if not offered:
            return suggested
        questions = [Question(at, 1, OPEN) for at in _suspects(words, lexicon)]
        answers, _ = self._ask(_cased(words, tokens.shapes, lexicon), tokens.sentences, questions, "proposing words")
        for question, (numbers, log_probabilities) in zip(questions, answers, strict=True):
            guesses = [offered[number] for number in numbers.astype(int).tolist()]
            suggested[question.at] = _best_guesses(words[question.at], guesses, log_probabilities)
        return suggested

    def word_features(self, tokens: Tokens, lexicon: Lexicon, shortlist: Shortlist) -> Array:
        """The options' scores amid the first pass's best guesses, which help twice as much as the raw sentence."""
        every, guessed = shortlist.options, np.array(tokens.lowered, object)
        best = best_rows(every, np.where(every.spans == 1, shortlist.probabilities, 0))
        best = best[shortlist.probabilities[best] > SCORING.least_guess]
        guessed[every.places[best]] = every.texts[best]
        options = every.take(shortlist.rows)
        texts, edits = options.texts.tolist(), combine(options.keys[:, EDIT_KEY], options.spans)
        kinds = key_table(keeps=options.keeps, edit=edits, edit_and_text=combine(edits, hashes(texts)))
        written = _cased(guessed.tolist(), tokens.shapes, lexicon)
        cased = _cased(texts, tokens.shapes[options.places], lexicon)
        return self._features("words", written, tokens.sentences, shortlist, cased, kinds, lexicon.zipf(texts))

    def capital_features(self, draft: Draft, lexicon: Lexicon, shortlist: Shortlist) -> Array:
        options = shortlist.options.take(shortlist.rows)
        texts = options.texts.tolist()
        shapes, zipf = np.array([shape_of(text) for text in texts]), lexicon.zipf(draft.words)[options.places]
        kinds = key_table(keeps=options.keeps, shape=shapes, shape_and_keeps=combine(shapes, options.keeps))
        return self._features("capitals", draft.written, draft.sentences, shortlist, texts, kinds, zipf)

    def save(self, folder: Path) -> None:
        reader = self.readings.reader
        storage.save(Learned(reader.fingerprint, in_int8=reader.in_int8, **self.probes), folder / FILE)

    def load(self, folder: Path, model: Model) -> None:
        learned = storage.load(Learned, folder / FILE, partial(_check_learned, model=model))
        self.prefers_int8 = learned.in_int8
        now = self.readings.reader.fingerprint
        check_same_model(folder, learned.fingerprint, now, kind="language model", parameters="the parameter model")
        self.probes = {"words": learned.words, "capitals": learned.capitals}

    def _ask(
        self, words: Sequence[str], sentences: Array, questions: list[Question], label: str
    ) -> tuple[list[Array], list[Array]]:
        return self.readings.ask(words, sentences, questions, partial(self.context.progress, label=label))

    def _features(
        self,
        stage: str,
        words: list[str],
        sentences: Array,
        shortlist: Shortlist,
        texts: list[str],
        kinds: Array,
        zipf: Array,
    ) -> Array:
        """Per shortlisted option: its scores, how they stand against its rivals', and mixtures with the first pass."""
        options, first_pass = shortlist.options.take(shortlist.rows), shortlist.probabilities[shortlist.rows]
        places = options.places
        questions = list(map(Question, places.tolist(), options.spans.tolist(), texts))
        answers, states = (np.array(a, np.float32) for a in self._ask(words, sentences, questions, f"reading {stage}"))
        scores, probed = Scores(*answers.T), self._probe(stage, states, kinds, shortlist)

        def behind_best(values: Array) -> Array:
            return np.asarray(values - per_run(np.maximum, values, places))

        def mixed_with_first_pass(log_odds: Array) -> Array:
            # The 20 leaves nothing to the chance that no option is right.
            probabilities = softmax(behind_best(np.log(first_pass + 1e-9) + log_odds) + 20, places)
            return np.asarray(np.log(probabilities + 1e-6))

        own = feature_table(
            scores=answers / SCORING.log_scale,
            gain_over_frequency=(scores.total - np.log(10) * zipf) / SCORING.log_scale,
            probes=probed,
        )
        return feature_table(
            own=own,
            gains_over_original=own - own[options.keeps][np.cumsum(options.keeps) - 1],
            behind_best=tuple(map(behind_best, own.T)),
            masked_mixture=mixed_with_first_pass(SCORING.masked_weight * scores.total),
            unmasked_mixture=mixed_with_first_pass(SCORING.unmasked_weight * scores.first_unmasked),
            probe_mixture=mixed_with_first_pass(SCORING.probe_weight * probed.sum(1)),
        )

    def _probe(self, stage: str, states: Array, kinds: Array, shortlist: Shortlist) -> Array:
        """The probe's scores. In training it is learned first, and each fold is scored by the others."""
        keys, rows = combine(kinds, np.arange(kinds.shape[1])), shortlist.rows
        if shortlist.labels:
            labels = Labels(shortlist.labels.right[rows], shortlist.labels.folds[rows])
            self.probes[stage], held_out = learn_probe(states, keys, shortlist.probabilities[rows], labels)
            return held_out
        probe = self.probes[stage]
        assert probe, "a reranker and its probe are learned together"
        return probe.scores(states, keys)


def _check_learned(learned: Learned, model: Model) -> None:
    require(has_form(learned.fingerprint, np.float32, learned.fingerprint.size), "fingerprint")
    require(learned.words or not model.cascade.reranker, "probe")
    require(learned.capitals or not (model.capitals and model.capitals.cascade.reranker), "probe")
    width = learned.fingerprint.size // (len(FINGERPRINT_WORDS) - 1)
    for probe in filter(None, (learned.words, learned.capitals)):
        kinds, directions = probe.keys.size, min(width, PROBING.directions)
        require(kinds and has_form(probe.keys, np.int64, kinds) and has_form(probe.mean, np.float32, width), "probe")
        require(has_form(probe.directions, np.float32, width, directions), "probe")
        require(has_form(probe.weights, np.float32, kinds, directions), "probe")


def _suspects(words: list[str], lexicon: Lexicon) -> list[int]:
    listed, lengths = lexicon.describe(pack(words)), np.array([len(word) for word in words])
    may_be_no_word = ~listed.in_dictionary | (lengths <= SUGGESTING.longest_by_chance)
    is_suspect = may_be_no_word & (listed.zipf < SUGGESTING.common_zipf) & (lengths <= SUGGESTING.longest_suspect)
    return [at for at in np.flatnonzero(is_suspect).tolist() if words[at].isalpha()]


def _best_guesses(word: str, guesses: list[str], log_probabilities: Array) -> dict[str, float]:
    """Those that are both likely and like the word, each with its score."""
    likeness = process.cdist([word], guesses, scorer=Indel.normalized_similarity)[0]
    likeness[likeness >= 1] = 0  # the word itself is no suggestion
    same_initial = np.array([guess[0] == word[0] for guess in guesses])
    scores = log_probabilities + SUGGESTING.likeness_weight * likeness + SUGGESTING.initial_weight * same_initial
    scores -= SUGGESTING.least_score
    return {guesses[n]: scores[n] for n in np.argsort(scores)[-SUGGESTING.results :] if scores[n] > 0}


def _cased(words: list[str], shapes: Array, lexicon: Lexicon) -> list[str]:
    """The words with their likeliest capitals. Shouted ones stay in lower case, or would fall into rare pieces."""
    listed = lexicon.describe(pack(words))
    capital = np.isin(shapes, (TITLE, INITIAL)) | (listed.in_capitalized > listed.in_lower)
    dotted = lexicon.dotted_capitals(words)
    return [title(word, dots) if up else word for word, up, dots in zip(words, capital, dotted, strict=True)]
