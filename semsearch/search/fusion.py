"""Fusion: one score from a candidate's cosine and its BM25 in each keyword field.

docs/quality.md says how the weights were chosen, and what each is worth.
"""

from collections.abc import Sequence

import numpy as np

from semsearch.search.ranked import Scores
from semsearch.store.candidates import Candidate, FieldScores

KEYWORD_WEIGHT = 0.6
DOCUMENT_WEIGHT = 0.8  # of the text's BM25; the passage has the rest
PATH_WEIGHT = 0.8
NAMES_WEIGHT = 0.35
_MAX_KEYWORD_SCORE = 3  # bounds a match in names where no text matches well
_FULL_POOL = 30


def field_weights(*, passages: bool) -> FieldScores:
    """Return the weight of each keyword field. A document's score cannot tell its passages apart."""
    document = 0 if passages else DOCUMENT_WEIGHT
    return FieldScores(1 - document, document, PATH_WEIGHT, NAMES_WEIGHT)


def keyword_scores(pool: Sequence[Candidate], weights: FieldScores) -> Scores:
    """Return each candidate's BM25, summed over the fields."""
    return np.asarray(np.array([candidate.bm25 for candidate in pool]) @ np.array(weights), np.float64)


def fuse(pool: Sequence[Candidate], weights: FieldScores) -> Scores:
    """Return each candidate's hybrid score. The best by both cosine and text has 1, and its names add to that."""
    by_field = np.array([candidate.bm25 for candidate in pool], np.float64) * weights
    keywords, in_text = by_field.sum(axis=1), by_field[:, :2].sum(axis=1)
    scale = max(in_text.max(), keywords.max() / _MAX_KEYWORD_SCORE, 1e-9)
    return np.asarray((1 - KEYWORD_WEIGHT) * _stretched_cosines(pool) + KEYWORD_WEIGHT * keywords / scale)


def _stretched_cosines(pool: Sequence[Candidate]) -> Scores:
    """Return the cosines stretched from the pool's lowest to its highest, which suits a model of any range.

    A candidate with no cosine is ranked by its keywords alone.
    """
    cosines = np.array([candidate.cosine for candidate in pool], np.float64)
    is_known = ~np.isnan(cosines)
    if not is_known.any():
        return np.zeros(len(pool))
    low, high = cosines[is_known].min(), cosines[is_known].max()
    # The last of a few candidates may be nearly as good as the first, so a small pool is stretched less.
    low -= max(low, 0) * max(1 - len(pool) / _FULL_POOL, 0)
    return np.where(is_known, (cosines - low) / max(high - low, 1e-6), 0)
