"""Many readings of one sentence, laid out as a single input to a masked language model.

A word's probability is the product over its pieces, each given the sentence and the pieces before it. Running the
sentence again for every piece of every candidate would cost a hundred times the sentence itself. Instead the
sentence is encoded once, and an attention mask lets a few extra positions each see a variant of it:

- a *frame* stands in for a stretch of the sentence. It holds fresh copies of the neighbouring pieces, which have not
  seen the word, around as many blanks as a candidate has pieces. Its first blank predicts the first piece;
- for each later piece, a candidate adds the piece before it, and a *query* blank that sees those before it.
"""

from dataclasses import dataclass, field

import numpy as np

from ..ranker.arrays import Array

LEFT, RIGHT = 1, 1
"""How many neighbouring pieces a frame copies. Copying eight on each side was barely more accurate."""
SENTENCE, COPY, BLANK, PIECE, QUERY = range(5)
ID, POSITION, ROLE, FRAME, CANDIDATE, HIDES_FROM, HIDES_TO = range(7)
"""The fields of a node: one position of the input. It does not see the sentence from HIDES_FROM up to HIDES_TO."""


@dataclass
class Layout:
    """One input to the model: a sentence, and the frames and candidates added to it."""

    pieces: list[int]
    """The sentence, with the model's special tokens."""
    blank: int
    nodes: list[tuple[int, ...]] = field(init=False)
    frames: dict[tuple[int, int, int], int] = field(default_factory=dict)
    """Per stretch and number of blanks, the node of its first blank."""

    def __post_init__(self) -> None:
        self.nodes = [(piece, at, SENTENCE, -1, -1, 0, 0) for at, piece in enumerate(self.pieces)]

    def ask(self, start: int, end: int, candidate: list[int]) -> list[int]:
        """Make room for `candidate` in place of the pieces from `start` to `end`; return the nodes that predict it."""
        nodes, size = self.nodes, len(candidate)
        first, last = max(start - LEFT, 0), min(end + RIGHT, len(self.pieces))
        if (start, end, size) not in self.frames:
            frame = self.frames[start, end, size] = len(nodes) + start - first
            ids = self.pieces[first:start] + [self.blank] * size + self.pieces[end:last]
            nodes += [
                (piece, at, BLANK if start <= at < start + size else COPY, frame, -1, first, last)
                for at, piece in enumerate(ids, first)
            ]
        frame, own = self.frames[start, end, size], len(nodes)
        for at, piece in enumerate(candidate[:-1], start):
            nodes += [(piece, at, PIECE, frame, own, first, last), (self.blank, at + 1, QUERY, frame, own, first, last)]
        return [frame, *range(own + 1, len(nodes), 2)]

    def visibility(self) -> Array:
        """Whether each node (row) attends to each node (column)."""
        nodes = np.array(self.nodes, np.int32).T.copy()
        viewer, seen = nodes[:, :, None], nodes[:, None, :]
        outside = (seen[POSITION] < viewer[HIDES_FROM]) | (seen[POSITION] >= viewer[HIDES_TO])
        ahead = (viewer[ROLE] <= BLANK) | (seen[POSITION] > viewer[POSITION])
        of_sentence = (seen[ROLE] == SENTENCE) & outside
        of_frame = (seen[FRAME] == viewer[FRAME]) & ((seen[ROLE] == COPY) | ((seen[ROLE] == BLANK) & ahead))
        behind = seen[POSITION] < viewer[POSITION]
        of_candidate = (seen[ROLE] == PIECE) & (seen[CANDIDATE] == viewer[CANDIDATE]) & behind
        itself = np.eye(len(self.nodes), dtype=bool)
        return np.asarray(of_sentence | of_frame | of_candidate | itself)
