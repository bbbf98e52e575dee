"""The topics of a whole index, laid out on a plane.

The centroids come from a sample. Every document is then assigned to one, a block at a time, so the vectors are never
all in memory. After a small change the centroids stay, and a topic that someone is reading keeps its name and place.
"""

from collections.abc import Collection
from dataclasses import dataclass
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semsearch._utils.kmeans import rows_by_label
from semsearch._utils.vectors import normalize
from semsearch.analysis.clusters import pca_2d
from semsearch.index import Index
from semsearch.types import ModelInfo, Vectors

MOST_TOPICS = 16
_SAMPLE = 4000
_MOST_DRIFT = 0.1  # the share of a topic's texts that may come or go before the topics are found anew
_GOLDEN_ANGLE = np.pi * (3 - sqrt(5))
_LEAST_AREA = 0.02  # of all the discs, so that a small topic can be seen and named
_GAP = 0.025
_PACKING_ROUNDS = 200


class Topic(NamedTuple):
    """A topic as it was found. Its `id` is that of its most typical document then."""

    id: str
    label: str
    keywords: list[str]
    centroid: Vectors


class Members(NamedTuple):
    """The documents of a topic, the most typical first, with a hash of each one's text."""

    ids: list[str]
    hashes: NDArray[np.int64]


class Fit(NamedTuple):
    """The topics with the model and the members that they were found with, and the centre and radius of each disc."""

    model: ModelInfo | None
    topics: list[Topic]
    members: list[Members]
    discs: NDArray[np.float64]


@dataclass(frozen=True)
class TopicMap:
    """The topics of one state of an index. `members` is in step with the fit's topics."""

    fit: Fit
    members: list[Members]

    def find(self, id: str) -> int | None:
        """Return the number of the topic that has this id, or else of the one that holds this document."""
        named = (number for number, topic in enumerate(self.fit.topics) if topic.id == id)
        holding = (number for number, members in enumerate(self.members) if id in members.ids)
        return next(named, next(holding, None))

    def dots(self, number: int, count: int) -> dict[str, tuple[float, float]]:
        """Return the places of up to `count` documents of a topic, from typical to untypical, which fill its disc."""
        ids = self.members[number].ids
        count = min(count, len(ids))
        return {ids[slot * len(ids) // count]: self._place(number, slot, count) for slot in range(count)}

    def locate(self, ids: Collection[str]) -> dict[str, tuple[float, float]]:
        """Return a place for each of these documents that is in a topic."""
        return {
            id: self._place(number, rank, len(members.ids))
            for number, members in enumerate(self.members)
            for rank, id in enumerate(members.ids)
            if id in ids
        }

    def _place(self, number: int, slot: int, slots: int) -> tuple[float, float]:
        """Return a point of a sunflower's spiral, which fills a disc evenly from its centre outward."""
        x, y, radius = self.fit.discs[number]
        distance, angle = radius * sqrt((slot + 0.5 * (slots > 1)) / (slots + sqrt(slots))), slot * _GOLDEN_ANGLE
        return round(float(x + distance * np.cos(angle)), 4), round(float(y + distance * np.sin(angle)), 4)


def map_topics(index: Index, previous: TopicMap | None = None) -> TopicMap:
    """Return the map of an index, with the previous map's topics if they still describe it."""
    model = index.info().model
    if previous and previous.fit.topics and previous.fit.model == model:
        members = _assign(index, previous.fit.topics)
        if not any(map(_has_drifted, previous.fit.members, members, strict=True)):
            return TopicMap(previous.fit, members)
    topics = _find_topics(index)
    pairs = sorted(zip(topics, _assign(index, topics), strict=True), key=lambda pair: -len(pair[1].ids))
    topics, members = [topic for topic, held in pairs if held.ids], [held for _, held in pairs if held.ids]
    return TopicMap(Fit(model, topics, members, _pack_discs(topics, members)), members)


def _find_topics(index: Index) -> list[Topic]:
    blocks = index.vectors(sample=_SAMPLE)
    sample = {id: vector for block in blocks for id, vector in zip(block.ids, block.vectors, strict=True)}
    if not sample:
        return []
    topics = []
    # The best silhouette would take many fits, and often chooses two topics, which tell a reader little.
    for cluster in index.cluster(min(MOST_TOPICS, ceil(sqrt(len(sample)))), sample=_SAMPLE):
        if vectors := [sample[id] for id in cluster.ids if id in sample]:  # a writer may have come in between
            centroid = normalize(np.sum(vectors, axis=0, keepdims=True))[0]
            topics.append(Topic(cluster.ids[0], cluster.label, cluster.keywords, centroid))
    return topics


def _assign(index: Index, topics: list[Topic]) -> list[Members]:
    """Return the documents that are nearest to each topic's centroid."""
    if not topics:
        return []
    centroids = np.array([topic.centroid for topic in topics])
    ids: list[str] = []
    hashes: list[int] = []
    labels: list[int] = []
    cosines: list[float] = []
    for block in index.vectors():
        closeness = block.vectors @ centroids.T
        ids += block.ids
        hashes += map(hash, block.texts)
        labels += closeness.argmax(axis=1).tolist()
        cosines += closeness.max(axis=1).tolist()
    order, hashed = np.argsort(np.negative(cosines), kind="stable"), np.array(hashes, np.int64)
    groups = [order[rows] for rows in rows_by_label(np.array(labels, np.int64)[order], len(topics))]
    return [Members([ids[row] for row in rows], hashed[rows]) for rows in groups]


def _has_drifted(before: Members, now: Members) -> bool:
    return len(np.setxor1d(before.hashes, now.hashes)) > _MOST_DRIFT * len(np.unique(before.hashes))


def _pack_discs(topics: list[Topic], members: list[Members]) -> NDArray[np.float64]:
    """Return an (x, y, radius) for each topic. The discs start at their principal components, and draw together."""
    if not topics:
        return np.empty((0, 3))
    sizes = np.array([len(held.ids) for held in members])
    radii = np.sqrt(np.maximum(sizes / sizes.sum(), _LEAST_AREA))
    centres = pca_2d(np.array([topic.centroid for topic in topics])).astype(np.float64)
    centres = centres / max(centres.std(), 1e-9) + np.random.default_rng(0).normal(0, 1e-3, centres.shape)
    for left in reversed(range(_PACKING_ROUNDS)):
        centres *= 0.98 if left > _PACKING_ROUNDS // 4 else 1  # the last rounds only part the discs
        offsets = centres[:, None] - centres
        distances = np.maximum(np.linalg.norm(offsets, axis=2), 1e-9)
        overlaps = np.maximum(radii[:, None] + radii + _GAP - distances, 0)
        centres += (offsets * (overlaps / distances / 2)[..., None]).sum(axis=1)
    return np.column_stack([centres, radii])
