"""One query's ranking, built in tiers so that it is the same whatever `k` and `offset` are.

Fusion, feedback and diversity judge a candidate against the others in its pool, so a larger pool would reorder the
hits above it. The first hits therefore always come from a pool of one size, and each later tier from a deeper one.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from semsearch.search.code_priors import SAME_FILE_WEIGHT, code_priors, is_code
from semsearch.search.diversity import diversify
from semsearch.search.feedback import with_adjacency, with_feedback
from semsearch.search.fusion import field_weights, fuse, keyword_scores
from semsearch.search.ranked import Ranked, identity, rank, spread_over_documents
from semsearch.search.request import SearchOptions
from semsearch.search.reranking import rerank
from semsearch.store.candidates import Candidate
from semsearch.types import Mode

if TYPE_CHECKING:
    from semsearch.encoding.reranker import Reranker

FIRST_DEPTH = 30  # candidates by vector, and as many by keywords
_GROWTH = 4
_DIVERSE_CHOICE = 3  # candidates for each hit that diversity picks


class Ranking:
    """The hits of one query so far. `extend` takes pools of `depth` candidates until `is_finished`."""

    def __init__(
        self, options: SearchOptions, mode: Mode, text: str, reranker: Reranker | None, *, has_files: bool
    ) -> None:
        self._options, self._mode, self._text, self._reranker = options, mode, text, reranker
        self._wanted = options.offset + options.k
        is_one_score = mode == "dense" or (mode == "keyword" and not (has_files or options.passages))
        self.depth = self._wanted if is_one_score and not (reranker or options.diversity) else FIRST_DEPTH
        self.entries: list[Ranked] = []
        self.is_finished = False

    def extend(self, pool: Sequence[Candidate]) -> None:
        """Add the best of a pool below the hits so far."""
        passages, diversity = self._options.passages, self._options.diversity
        ranking = self._score(pool) if pool else []
        is_last = len(ranking) < self.depth
        listed = {identity(entry.candidate, passages=passages) for entry in self.entries}
        fresh = [entry for entry in ranking if identity(entry.candidate, passages=passages) not in listed]
        # The default cross-encoder has seen no code, and any weight on its verdict there ranks worse.
        if self._reranker and fresh and not self.entries and (self._options.reranker or not is_code(pool)):
            fresh = rerank(self._reranker, self._text, fresh)
        tier_end = self._wanted if is_last else self.depth // (_DIVERSE_CHOICE if diversity else 1)
        room = min(tier_end, self._wanted) - len(self.entries)
        for candidate, score in (
            diversify(fresh, self.entries, diversity, room) if diversity and fresh else fresh[:room]
        ):
            self.entries.append(Ranked(candidate, min(score, self.entries[-1].score) if self.entries else score))
        self.is_finished = is_last or len(self.entries) >= self._wanted
        self.depth *= _GROWTH

    def _score(self, pool: Sequence[Candidate]) -> list[Ranked]:
        passages = self._options.passages
        if self._mode == "dense":
            return rank(pool, (entry.cosine or 0 for entry in pool), passages=passages)
        # An answer in prose runs across neighbouring passages. In code it is one file's best, and the others can wait.
        is_running_text = passages and not is_code(pool)
        weights = field_weights(passages=is_running_text)
        scores = keyword_scores(pool, weights) if self._mode == "keyword" else fuse(pool, weights)
        ranking = rank(pool, scores * code_priors(self._text, pool), passages=passages)
        if is_running_text:
            return ranking if self._mode == "keyword" else with_adjacency(ranking)
        if self._mode == "hybrid":
            ranking = with_feedback(ranking)
        return spread_over_documents(ranking, SAME_FILE_WEIGHT) if passages else ranking
