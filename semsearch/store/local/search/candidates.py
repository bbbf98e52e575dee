"""One search within one transaction: by vector, by terms or both, with each hit's cosine and BM25."""

import numpy as np
from sqlalchemy import Connection

from semsearch._utils.vectors import cosines
from semsearch.store.local.search.cache import Loaded, SearchCache
from semsearch.store.local.search.keywords import Matches
from semsearch.store.local.search.nearest import Search
from semsearch.store.local.sqlite import rows
from semsearch.store.local.sqlite.facts import Matcher
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.sql import Keys, contains, distinct
from semsearch.store.local.sqlite.state import State
from semsearch.store.protocol import SearchRequest
from semsearch.types import Hit, Vectors


def find_hits(connection: Connection, state: State, memory: SearchCache, request: SearchRequest) -> list[list[Hit]]:
    matcher = Matcher(connection, request.filter) if request.filter else None
    shift = 0 if request.passages else PASSAGE_BITS  # passages with equal keys after this shift make one hit
    nearest: list[dict[int, float]] = [{} for _ in request.vectors]
    if request.by_vector:
        loaded = Loaded(None, 0, None) if request.exact and state.snapshot else memory.load(connection, state)
        nearest = Search(connection, state, loaded, matcher).nearest(request.vectors, request.k, shift)
    if request.terms is None:
        return [rows.read_hits(connection, {key: (score, score) for key, score in own.items()}) for own in nearest]
    keywords, hits = memory.keywords(connection, state), []
    for query, terms, scores in zip(request.vectors, request.terms, nearest, strict=True):
        matches = keywords.matches(terms)
        best = _best_matches(connection, matches, matcher, request.k, shift)
        scores |= _cosines(connection, [key for key in best if key not in scores], query)
        both = zip(scores.values(), matches.score_of(np.fromiter(scores, np.int64)), strict=True)
        hits.append(rows.read_hits(connection, dict(zip(scores, both, strict=True))))
    return hits


def _best_matches(connection: Connection, matches: Matches, matcher: Matcher | None, k: int, shift: int) -> list[int]:
    """The best k that still exist and pass the filter. A filter that rejects the first few is listed whole."""
    keys, scores = matches
    count = 4 * k + 32
    while True:
        top = keys[_top_rows(scores, count)]
        passing = rows.existing(connection, top)
        if matcher:
            owners = passing >> PASSAGE_BITS
            passing = passing[contains(matcher.keys(among=distinct(owners)), owners)]
        best: dict[int, int] = {}
        for key in top[contains(passing, top)].tolist():
            best.setdefault(key >> shift, key)
        if len(best) >= k or count >= len(keys):
            return list(best.values())[:k]
        if matcher:
            allowed = contains(matcher.keys(), keys >> PASSAGE_BITS)
            keys, scores, matcher = keys[allowed], scores[allowed], None
        else:
            count *= 4


def _top_rows(scores: Vectors, count: int) -> Keys:
    """Best first, and the oldest first among equals."""
    least = np.partition(scores, -count)[-count] if count < len(scores) else 0
    chosen = np.flatnonzero(scores >= least)
    return chosen[np.argsort(-scores[chosen], kind="stable")[:count]]


def _cosines(connection: Connection, keys: list[int], query: Vectors) -> dict[int, float]:
    """A passage that the model cannot read has no vector, and scores 0."""
    block = rows.vectors_at(connection, np.array(keys, np.int64), len(query))
    return dict.fromkeys(keys, 0.0) | dict(
        zip(block.keys.tolist(), cosines(block.vectors, query).tolist(), strict=True)
    )
