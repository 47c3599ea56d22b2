"""The link classifier on top of `hybrid`'s evidence: fitted on gold, applied, saved and loaded."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from sharedtask import reading_description, write_description
from sharedtask.toolkit import Floats, check_same_model, digest_of, offsets_of
from sharedtask_wordalign.examples import Links

from ..learning.classifier import Candidates, Classifier, Table
from ..learning.grid import Grid, log_odds
from .encoder import Encoder
from .evidence import Evidence
from .features import DescribedPair, describe
from .pairs import Part, text_of
from .settings import CORRECTING

FORMAT = 2
_PAIRS_AT_ONCE = 64


@dataclass
class Correction:
    """What gold links have taught about the mixture's links."""

    directions: Floats
    """Per side, the principal directions of its token vectors."""
    classifier: Classifier

    @classmethod
    def fit(cls, evidence: Iterable[Evidence], gold: Links, seed: int, threads: int) -> Self | None:
        """A correction, or None if there is too little gold to learn from."""
        pairs = [describe(item) for item in evidence]
        source_vectors = np.concatenate([pair.source_vectors for pair in pairs])
        target_vectors = np.concatenate([pair.target_vectors for pair in pairs])
        directions = np.stack([_principal_directions(source_vectors), _principal_directions(target_vectors)])
        labels = np.concatenate([pair.part.labels(gold)[pair.source, pair.target] for pair in pairs])
        classifier = Classifier.fit(_candidates(pairs, directions), labels, seed, threads)
        return cls(directions, classifier) if classifier else None

    def probabilities(self, evidence: Iterable[Evidence]) -> Iterator[tuple[Part, Floats]]:
        """For each part, source tokens by target tokens; 0 for what is no candidate."""
        described = map(describe, evidence)
        while pairs := list(islice(described, _PAIRS_AT_ONCE)):
            candidates = _candidates(pairs, self.directions)
            found = np.split(self.classifier.probabilities(candidates), candidates.grid.links.offsets[1:-1])
            for pair, probabilities in zip(pairs, found, strict=True):
                matrix = np.zeros(pair.part.shape, np.float32)
                matrix[pair.source, pair.target] = probabilities
                yield pair.part, matrix


def _candidates(pairs: Sequence[DescribedPair], directions: Floats) -> Candidates:
    source_directions, target_directions = directions
    features, weak_features = [], []
    for pair in pairs:
        source = (pair.source_vectors @ source_directions)[pair.source]
        target = (pair.target_vectors @ target_directions)[pair.target]
        # Which kinds of word join a neighbour's link.
        joining = [
            source * pair.neighbours.previous_source,
            source * pair.neighbours.next_source,
            target * pair.neighbours.previous_target,
            target * pair.neighbours.next_target,
        ]
        features.append(np.hstack([pair.general, source, target]))
        weak_features.append(np.hstack([pair.attended, *joining]))
    links = Links(
        offsets_of([len(pair.source) for pair in pairs]),
        np.concatenate([pair.source for pair in pairs]),
        np.concatenate([pair.target for pair in pairs]),
    )
    grid = Grid(text_of(pair.part for pair in pairs), links)
    mixed = np.concatenate([pair.mixed for pair in pairs])
    return Candidates(grid, mixed, Table(log_odds(mixed), np.concatenate(features), np.concatenate(weak_features)))


def _principal_directions(vectors: Floats) -> Floats:
    covariance = np.cov(vectors.T, dtype=np.float32, bias=True)
    directions: Floats = np.linalg.eigh(covariance).eigenvectors[:, -CORRECTING.directions :]
    return directions


def save(folder: Path, correction: Correction | None, encoder: Encoder) -> None:
    """`hybrid.json`, and for a correction `classifier.npz`. The encoder is referred to, not copied."""
    digest = None
    if correction:
        path = folder / "classifier.npz"
        np.savez(path, directions=correction.directions, probe=encoder.fingerprint(), **correction.classifier.arrays())
        digest = digest_of(path.read_bytes())
    write_description(folder / "hybrid.json", FORMAT, classifier=digest)


def load(folder: Path, encoder: Callable[[], Encoder]) -> Correction | None:
    with reading_description(folder / "hybrid.json", FORMAT, 1) as description:
        if description["classifier"] is None:
            return None
        content = (folder / "classifier.npz").read_bytes()
        # LightGBM can crash on damaged trees.
        if digest_of(content) != description["classifier"]:
            raise ValueError("classifier.npz has changed")
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            correction = Correction(arrays["directions"], Classifier.from_arrays(arrays))
            fingerprint = arrays["probe"]
    kind, parameters = "encoder, or other layers of it", "the parameters model and layers"
    check_same_model(folder, fingerprint, encoder().fingerprint(), kind=kind, parameters=parameters)
    return correction
