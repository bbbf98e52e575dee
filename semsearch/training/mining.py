"""Hard negatives: passages that an index ranks high for a query, though they do not answer it."""

import random
from collections import defaultdict
from collections.abc import Sequence

from semsearch.index import Index
from semsearch.reading.pairs import Pair

_HITS = 10
_GLIMPSE = 200  # characters by which a passage is known to come from an answer


def with_hard_negatives(pairs: Sequence[Pair], index: Index, seed: int) -> list[Pair]:
    """Each pair that lacks a negative gets one of the top hits, at random: the very first is often an answer too."""
    answers = defaultdict(list)
    for pair in pairs:
        answers[pair.first].append(_plain(pair.second))
    queries = list(dict.fromkeys(pair.first for pair in pairs if pair.negative is None))
    wrong = {}
    for query, hits in zip(queries, index.search_many(queries, _HITS), strict=True):
        texts = {hit.text: _plain(hit.text) for hit in hits}
        wrong[query] = [text for text, plain in texts.items() if not any(_overlap(plain, a) for a in answers[query])]
    chooser = random.Random(seed)
    return [
        pair._replace(negative=chooser.choice(wrong[pair.first]))
        if pair.negative is None and wrong[pair.first]
        else pair
        for pair in pairs
    ]


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _overlap(passage: str, answer: str) -> bool:
    return passage[:_GLIMPSE] in answer or passage[-_GLIMPSE:] in answer or answer[:_GLIMPSE] in passage
