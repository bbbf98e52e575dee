"""One query's best passages, kept while proposals are scored against the database."""

from collections.abc import Callable

import numpy as np

from semsearch._utils.vectors import cosines
from semsearch.store.local.search.vector.exact import NO_SCORES, Proposals
from semsearch.store.local.sqlite.rows import BLOCK_ROWS, Block
from semsearch.store.local.sqlite.sql import NO_KEYS, Keys, contains
from semsearch.types import Vectors

_ROUNDING = 1e-6  # a passage must beat the last hit by this much, so that its many copies need not be read
_FIRST_READS = 8  # for each hit, at most, before exact scores have a say in what is read


class TopK:
    """The best k passages so far, with at most one of those whose keys are equal after the shift."""

    def __init__(self, query: Vectors, k: int, shift: int) -> None:
        self.query, self._k, self._shift = query, k, shift
        self.keys, self.scores = NO_KEYS, NO_SCORES
        self.threshold = -np.inf  # the score that a passage must beat to enter
        self.tried = NO_KEYS
        self._tried_scores = NO_SCORES  # estimates, for those that were deleted or filtered out

    def rescore(self, proposals: Proposals, read: Callable[[Keys], Block]) -> None:
        """Score exactly the proposals that could enter. `read` gives the vectors of those that qualify, by key."""
        keys, estimates, bounds = proposals[:3]
        if len(self.tried):
            is_new = ~contains(np.sort(self.tried), keys)
            keys, estimates, bounds = keys[is_new], estimates[is_new], bounds[is_new]
        start, step = 0, min(_FIRST_READS * self._k, BLOCK_ROWS)
        while start < (end := min(start + step, int(np.count_nonzero(bounds > self.threshold)))):
            if not len(self.tried) and end > self._k:  # the estimates can guess the threshold
                guess = np.partition(estimates[:end], -self._k)[-self._k]
                end = max(self._k, min(end, int(np.count_nonzero(bounds > guess))))
            self._add(keys[start:end], estimates[start:end], read(keys[start:end]))
            start, step = end, min(2 * step, max(BLOCK_ROWS, self._k))

    def depth(self, proposals: Proposals) -> int:
        """Return how many passages lie nearer than the last hit, counting the deleted and the filtered out."""
        return sum(
            int(np.count_nonzero(scores > self.threshold)) for scores in (self._tried_scores, proposals.rejected)
        )

    def _add(self, tried: Keys, estimates: Vectors, block: Block) -> None:
        exact = cosines(block.vectors, self.query)
        unread = estimates[~contains(block.keys, tried)] if len(exact) < len(tried) else NO_SCORES
        self.tried = np.concatenate([self.tried, tried])
        self._tried_scores = np.concatenate([self._tried_scores, exact, unread])
        keys, scores = np.concatenate([self.keys, block.keys]), np.concatenate([self.scores, exact])
        order = np.lexsort((keys, -scores))
        if self._shift and len(set((owners := keys[order] >> self._shift)[: self._k].tolist())) < len(
            owners[: self._k]
        ):
            order = order[np.sort(np.unique(owners, return_index=True)[1])]
        self.keys, self.scores = keys[order[: self._k]], scores[order[: self._k]]
        if len(self.keys) == self._k:
            self.threshold = float(self.scores[-1]) + _ROUNDING
