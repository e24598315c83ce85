"""Attention from a failure's words to the code's (FEDRak, Eq. 6).

A word's vector holds its letter trigrams, so `unescap` attends to `escap` with no training.
"""

from collections.abc import Sequence

import numpy as np

from sbfl_fed.spectra.spectrum import Values

SHARPNESS = 12.0  # the logit of an exact match
NO_MATCH = 0.6  # the cosine below which a word mostly attends to nothing


def attention(queries: Values, keys: Values) -> Values:
    """softmax(QKᵀ / √d): how much each query attends to each key."""
    logits = queries @ keys.T / np.sqrt(keys.shape[1])
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares: Values = weights / weights.sum(axis=1, keepdims=True)
    return shares


def attend(asked: Sequence[str], vocabulary: Sequence[str]) -> tuple[list[str], Values]:
    """The words of `vocabulary` that resemble an asked word, and the attention that each asked word gives them."""
    dimensions = {gram: n for n, gram in enumerate(sorted({gram for word in asked for gram in _trigrams(word)}))}
    starts, ends = {word[:3] for word in asked}, {word[-4:] for word in asked}
    near = [word for word in vocabulary if word[:3] in starts or word[-4:] in ends]
    if not near:
        return [], np.zeros((len(asked), 0))
    queries, keys = _embed(asked, dimensions), _embed([*near, ""], dimensions)
    # The last key stands for "nothing like it", and the last dimension makes every query resemble it a little.
    queries[:, -1] = 1
    keys[-1, -1] = NO_MATCH
    return near, attention(queries * SHARPNESS * np.sqrt(keys.shape[1]), keys)[:, :-1]


def _embed(words: Sequence[str], dimensions: dict[str, int]) -> Values:
    """Unit vectors, without the dimensions that no query has."""
    vectors = np.zeros((len(words), len(dimensions) + 1))
    for row, word in enumerate(words):
        grams = _trigrams(word)
        vectors[row, [dimensions[gram] for gram in grams if gram in dimensions]] = max(len(grams), 1) ** -0.5
    return vectors


def _trigrams(word: str) -> set[str]:
    padded = f"^^{word}$" if word else ""
    return {padded[start : start + 3] for start in range(len(padded) - 2)}
