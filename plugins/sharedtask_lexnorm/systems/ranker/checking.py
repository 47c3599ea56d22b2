"""Checks of a loaded model. Kernels test no index, so a damaged array could crash the process or hang it."""

import sys
from typing import Any

import numpy as np

from .arrays import Array
from .cascade import FIRST_PASS_FEATURES, Cascade, Columns
from .counts import CountTable
from .edits import COMMON, SLOTS, WEIGHTS, EditModel
from .forest import Forest
from .lexicon import Lexicon
from .model import AuxiliaryModel, Model
from .network import Network
from .replacements import Replacements
from .spelling import COUNTS
from .trie import Trie


def check_model(model: Model, auxiliary: AuxiliaryModel) -> None:
    """Raise a ValueError that names the first part that is unsafe to use."""
    _check_lexicon(model.lexicon)
    _check_spelling(model.spelling)
    generator = model.words.generator
    _check_replacements(generator.replacements)
    _check_edit_model(generator.edits)
    _check_trie(generator.vocabulary)
    _check_counts(model.words.bigrams, columns=1)
    _check_cascade(model.cascade, model.word_columns(auxiliary), auxiliary)
    if model.capitals:
        _check_cascade(model.capitals.cascade, model.capital_columns, auxiliary)


def require(holds: Any, part: str) -> None:
    if not holds:
        raise ValueError(f"its {part} cannot be right")


def has_form(array: Array, dtype: type, *shape: int) -> bool:
    """Whether the array has this type and shape, and only finite numbers."""
    return array.dtype == dtype and array.shape == shape and bool(np.isfinite(array).all())


def _within(array: Array, lowest: int, highest: int) -> bool:
    return not array.size or bool(lowest <= array.min() and array.max() <= highest)


def _are_offsets(array: Array, end: int) -> bool:
    return _within(array, 0, end) and bool((array[:-1] <= array[1:]).all())


def _is_hash_table(in_use: Array) -> bool:
    """Probing wraps around with a mask, and stops only at a free slot."""
    return len(in_use).bit_count() == 1 and not in_use.all()


def _check_trie(trie: Trie) -> None:
    size = trie.letters.size
    require(size and has_form(trie.letters, np.int32, size) and _within(trie.letters, 0, sys.maxunicode), "word list")
    require(has_form(trie.children, np.int32, size + 1) and _are_offsets(trie.children, size), "word list")
    require(all(has_form(column, np.uint8, size) for column in (trie.zipf, trie.best, trie.forms)), "word list")


def _check_lexicon(lexicon: Lexicon) -> None:
    require(lexicon.own and -1 <= lexicon.dotless < len(lexicon.own) and all(lexicon.common), "lexicon")
    for trie in (*lexicon.own, lexicon.english):
        _check_trie(trie)


def _check_spelling(grams: Array) -> None:
    require(has_form(grams, np.int64, grams.size // 2, 2), "spelling model")
    require(_is_hash_table(grams[:, COUNTS]) and grams[:, COUNTS].min() >= 0, "spelling model")


def _check_counts(table: CountTable, columns: int) -> None:
    size = table.keys.size
    require(has_form(table.keys, np.int64, size) and has_form(table.sums, np.float32, size, columns), "counts")
    require(_is_hash_table(table.sums[:, 0]) and table.sums.min() >= 0, "counts")


def _check_replacements(replacements: Replacements) -> None:
    require(all(replacements.seen.values()), "replacements")
    require(all(len(doubling) == 2 and doubling[0] for doubling in replacements.doublings), "replacements")
    _check_counts(replacements.counts, columns=1)


def _check_edit_model(model: EditModel) -> None:
    letters, (codes, bases, offsets) = model.alphabet.size, model.rewrites
    require(letters and has_form(model.alphabet, np.int64, letters), "alphabet")
    require(has_form(model.sizes, np.int64, letters) and _within(model.sizes, COMMON, SLOTS), "rewrites")
    require(has_form(codes, np.int32, codes.size) and _within(codes, 0, sys.maxunicode), "rewrites")
    require(has_form(bases, np.int32, codes.size), "rewrites")
    require(has_form(offsets, np.int64, SLOTS * letters + 1) and _are_offsets(offsets, codes.size), "rewrites")
    require(has_form(model.channel, np.float32, SLOTS * letters), "costs of rewrites")
    require(has_form(model.weights, np.float32, WEIGHTS + SLOTS), "weights of rewrites")


def _check_cascade(cascade: Cascade, columns: Columns, auxiliary: AuxiliaryModel) -> None:
    _check_counts(cascade.key_counts, columns=2)
    features = columns.features + 2 * columns.keys
    _check_forest(cascade.first_pass, features)
    if cascade.reranker:
        _check_network(cascade.reranker, features + FIRST_PASS_FEATURES + auxiliary.shortlist_feature_count)


def _check_forest(forest: Forest, features: int) -> None:
    trees, nodes = forest.roots.size, forest.lefts.size
    require(has_form(forest.roots, np.uint32, trees) and _within(forest.roots, 0, nodes - 1), "trees")
    require(has_form(forest.depths, np.int64, trees) and _within(forest.depths, 0, nodes), "trees")
    require(has_form(forest.features, np.uint32, nodes) and _within(forest.features, 0, features - 1), "trees")
    require(has_form(forest.lefts, np.uint32, nodes) and has_form(forest.values, np.float64, nodes), "trees")
    require(forest.thresholds.dtype == np.float64 and forest.thresholds.shape == (nodes,), "trees")
    # No row goes to the right of a leaf, and any other node has two children.
    is_leaf = forest.lefts == np.arange(nodes)
    require(np.isposinf(forest.thresholds[is_leaf]).all() and np.isfinite(forest.thresholds[~is_leaf]).all(), "trees")
    require(_within(forest.lefts[~is_leaf], 0, nodes - 2), "trees")


def _check_network(network: Network, features: int) -> None:
    hidden = network.biases.size
    require(has_form(network.mean, np.float32, features), "reranker")
    require(has_form(network.scale, np.float32, features) and network.scale.min() > 0, "reranker")
    require(has_form(network.weights, np.float32, features, hidden), "reranker")
    require(has_form(network.biases, np.float32, hidden) and has_form(network.outputs, np.float32, hidden), "reranker")
