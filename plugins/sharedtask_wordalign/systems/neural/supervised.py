"""The link classifier's life: fitted on gold, applied to evidence, saved and loaded."""

import io
from collections.abc import Callable, Iterable
from pathlib import Path

import lightgbm
import numpy as np

from sharedtask import reading_description, write_description
from sharedtask.toolkit import Floats, Ints, check_same_model, digest_of
from sharedtask_wordalign.examples import Links

from .classifier import NOT_LINKED, PROBABLE, SURE, Classifier
from .encoder import Encoder
from .evidence import Evidence
from .features import describe
from .pairs import Part
from .settings import LEARNING

FORMAT = 1


def fit(evidence: Iterable[Evidence], gold: Links, seed: int, threads: int) -> Classifier | None:
    """A classifier, or None if there is too little gold to learn from."""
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
        grid = _grid(part, gold.source[links], gold.target[links], grades[links])
        labels.append(grid[pair.source, pair.target])
        size += len(pair.prior)
        if size > LEARNING.most_candidates:
            break
    for kind in (NOT_LINKED, SURE):
        if sum(np.count_nonzero(label == kind) for label in labels) < LEARNING.fewest_examples:
            return None
    return Classifier.fit(pairs, labels, seed, threads)


def probabilities(classifier: Classifier, evidence: Evidence) -> Floats:
    """Source tokens by target tokens; 0 for what is no candidate."""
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
        np.savez(
            path, directions=classifier.directions, weights=classifier.weights, trees=trees, probe=encoder.fingerprint()
        )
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
            classifier = Classifier(arrays["directions"], arrays["weights"], trees)
            fingerprint = arrays["probe"]
    kind, parameters = "encoder, or other layers of it", "the parameters model and layers"
    check_same_model(folder, fingerprint, encoder().fingerprint(), kind=kind, parameters=parameters)
    return classifier
