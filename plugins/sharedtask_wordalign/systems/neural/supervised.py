"""The link classifier's life: fitted on gold, applied to evidence, saved and loaded."""

import io
from collections.abc import Callable, Iterable
from pathlib import Path

import lightgbm
import numpy as np

from sharedtask import Floats, InputError, Ints, digest_of, reading_description, write_description
from sharedtask_wordalign.examples import Links

from .classifier import NOT_LINKED, PROBABLE, SURE, Classifier
from .encoder import Encoder
from .evidence import Evidence
from .features import describe
from .pairs import Part

FORMAT = 1
# Below this many of either kind, links or non-links, there is too little to learn from.
FEWEST_EXAMPLES = 50
_MOST_CANDIDATES = 200_000


def fit(evidence: Iterable[Evidence], gold: Links, seed: int, threads: int) -> Classifier | None:
    gold = gold.without_null()
    # Gold that marks nothing as sure makes no distinction.
    grades = np.where(gold.is_sure | ~gold.is_sure.any(), SURE, PROBABLE)
    pairs, labels, size = [], [], 0
    for item in evidence:
        part = item.pair.part
        links = slice(*gold.offsets[part.row : part.row + 2])
        # A pair without any link was most likely skipped by the annotators.
        if links.start == links.stop:
            continue
        pair = describe(item)
        pairs.append(pair)
        labels.append(_grid(part, gold.source[links], gold.target[links], grades[links])[pair.source, pair.target])
        if (size := size + len(pair.prior)) > _MOST_CANDIDATES:
            break
    if min(sum(np.count_nonzero(label == kind) for label in labels) for kind in (NOT_LINKED, SURE)) < FEWEST_EXAMPLES:
        return None
    return Classifier.fit(pairs, labels, seed, threads)


def probabilities(classifier: Classifier, evidence: Evidence) -> Floats:
    pair = describe(evidence)
    matrix = np.zeros_like(evidence.mixed)
    matrix[pair.source, pair.target] = classifier.probabilities(pair)
    return matrix


def _grid(part: Part, source: Ints, target: Ints, grades: Ints) -> Ints:
    """A sentence's gold as a matrix over one part. Real gold has links outside their sentence."""
    grid = np.full((len(part.source.words), len(part.target.words)), NOT_LINKED, np.int8)
    i, j = source - part.source.window.seen.start, target - part.target.window.seen.start
    inside = (i >= 0) & (i < grid.shape[0]) & (j >= 0) & (j < grid.shape[1])
    grid[i[inside], j[inside]] = grades[inside]
    return grid


def save(folder: Path, classifier: Classifier | None, encoder: Encoder) -> None:
    """`hybrid.json`, and for a classifier `classifier.npz`. The encoder is referred to, not copied."""
    digest = None
    if classifier:
        trees = np.frombuffer(classifier.trees.model_to_string().encode(), np.uint8)
        path = folder / "classifier.npz"
        np.savez(path, directions=classifier.directions, weights=classifier.weights, trees=trees, probe=_probe(encoder))
        digest = digest_of(path.read_bytes())
    write_description(folder / "hybrid.json", FORMAT, classifier=digest)


def load(folder: Path, encoder: Callable[[], Encoder]) -> Classifier | None:
    with reading_description(folder / "hybrid.json", FORMAT) as description:
        if description["classifier"] is None:
            return None
        content = (folder / "classifier.npz").read_bytes()
        # LightGBM can crash on damaged trees.
        if digest_of(content) != description["classifier"]:
            raise ValueError("classifier.npz has changed")
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            trees = lightgbm.Booster(model_str=arrays["trees"].tobytes().decode())
            classifier, probe = Classifier(arrays["directions"], arrays["weights"], trees), arrays["probe"]
    _check_same_encoder(folder, probe, encoder())
    return classifier


def _check_same_encoder(folder: Path, probe: Floats, encoder: Encoder) -> None:
    """By what it computes, since an encoder may be moved under a new name or changed under the old one."""
    now = _probe(encoder)
    if now.shape != probe.shape or (now * probe).sum(-1).min() < 0.99:
        raise InputError(
            f"{folder}: this model was trained with another encoder, or other layers of it.\n"
            "Give the parameters model and layers the values that they had then, or train it again."
        )


def _probe(encoder: Encoder) -> Floats:
    ids = encoder.tokenizer("The house is small.", add_special_tokens=False)["input_ids"]
    return encoder.encode([np.array(ids)])[0].vectors
