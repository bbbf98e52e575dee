"""Mines hard negatives: passages that an index ranks high for a query, though they do not answer it."""

import random
from collections import defaultdict
from collections.abc import Sequence

from semsearch.index import Index
from semsearch.reading.pairs import Pair

_HITS = 10
_OVERLAP_CHARACTERS = 200  # a passage that shares this much with an answer comes from it


def with_hard_negatives(pairs: Sequence[Pair], index: Index, seed: int) -> list[Pair]:
    """Give each pair that lacks a negative a random one of the top hits, since the very first is often an answer."""
    answers = defaultdict(list)
    for pair in pairs:
        answers[pair.first].append(_folded(pair.second))
    queries = list(dict.fromkeys(pair.first for pair in pairs if pair.negative is None))
    negatives = {}
    for query, hits in zip(queries, index.search_many(queries, _HITS, mode="dense"), strict=True):
        texts = {hit.text: _folded(hit.text) for hit in hits}
        negatives[query] = [
            text for text, folded in texts.items() if not any(_overlap(folded, a) for a in answers[query])
        ]
    chooser = random.Random(seed)
    return [
        pair._replace(negative=chooser.choice(negatives[pair.first]))
        if pair.negative is None and negatives[pair.first]
        else pair
        for pair in pairs
    ]


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _overlap(passage: str, answer: str) -> bool:
    return (
        passage[:_OVERLAP_CHARACTERS] in answer
        or passage[-_OVERLAP_CHARACTERS:] in answer
        or answer[:_OVERLAP_CHARACTERS] in passage
    )
