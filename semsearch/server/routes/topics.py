"""The routes for an index's topics, which are computed once for each state of the index and then kept."""

import asyncio
from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from semsearch.errors import NotFoundError
from semsearch.index import Index
from semsearch.server.routes.bodies import MAX_LISTED, Body
from semsearch.server.topic_map import TopicMap, map_topics

_DOTS = 1000
_POINT_CHARACTERS = 200


class Point(BaseModel):
    """A document on the map, with the start of its text."""

    id: str
    text: str
    x: float
    y: float


class Cluster(BaseModel):
    """A topic: a disc on the map. `size` counts all its documents, and `points` holds a sample of them."""

    id: str
    label: str
    keywords: list[str]
    size: int
    x: float
    y: float
    radius: float
    points: list[Point]


class TopicRequest(Body):
    topic: str = Field(description="A topic's id, or the id of any document in it.")
    where: dict[str, Any] | str | None = Field(None, description="A filter.", examples=[None])
    offset: int = Field(0, ge=0)
    limit: int = Field(20, ge=0, le=MAX_LISTED)


class TopicDocuments(BaseModel):
    """Some of a topic's documents. `total` counts all those that match the filter."""

    topic: str
    label: str
    keywords: list[str]
    total: int
    ids: list[str]
    suggestion: str | None


class PointsRequest(Body):
    ids: list[str] = Field(max_length=MAX_LISTED)


class TopicCache:
    """The map of an index's present state. Requests that arrive while it is computed wait for that one result."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._lock = asyncio.Lock()
        self._status: object = None
        self._map: TopicMap | None = None
        self._clusters: list[Cluster] = []

    async def current(self) -> tuple[TopicMap, list[Cluster]]:
        """Return the map, and its topics as `/clusters` gives them."""
        async with self._lock:
            return await asyncio.to_thread(self._refresh)

    def _refresh(self) -> tuple[TopicMap, list[Cluster]]:
        status = self._index.status()  # read first, so that a write during the work outdates its result
        if self._map is None or status != self._status:
            topic_map = map_topics(self._index, self._map)
            self._status, self._map, self._clusters = status, topic_map, _clusters(self._index, topic_map)
        return self._map, self._clusters


def topics_router(index: Index) -> APIRouter:
    """Return the routes under `/clusters`."""
    router, cache = APIRouter(), TopicCache(index)

    @router.get("/clusters")
    async def clusters() -> list[Cluster]:
        """The topics of the whole index, with a sample of their documents placed on a plane."""
        return (await cache.current())[1]

    @router.post("/clusters/documents")
    async def documents_of_a_topic(body: TopicRequest) -> TopicDocuments:
        """The ids of a topic's documents, the most typical first."""
        topic_map, _ = await cache.current()
        return await asyncio.to_thread(_documents, index, topic_map, body)

    @router.post("/clusters/points")
    async def points_of_documents(body: PointsRequest) -> list[Point]:
        """The places of these documents on the map."""
        topic_map, _ = await cache.current()
        return await asyncio.to_thread(lambda: _points(index, topic_map.locate(set(body.ids))))

    return router


def _clusters(index: Index, topic_map: TopicMap) -> list[Cluster]:
    sizes = [len(members.ids) for members in topic_map.members]
    clusters = []
    for number, (topic, (x, y, radius)) in enumerate(zip(topic_map.fit.topics, topic_map.fit.discs, strict=True)):
        points = _points(index, topic_map.dots(number, 1 + _DOTS * sizes[number] // sum(sizes)))
        names: dict[str, Any] = {"id": topic.id, "label": topic.label, "keywords": topic.keywords}
        clusters.append(Cluster(**names, size=sizes[number], x=x, y=y, radius=radius, points=points))
    return clusters


def _points(index: Index, places: Mapping[str, tuple[float, float]]) -> list[Point]:
    return [
        Point(id=id, text=document.text[:_POINT_CHARACTERS], x=x, y=y)
        for id, (x, y) in places.items()
        if (document := index.get(id))
    ]


def _documents(index: Index, topic_map: TopicMap, request: TopicRequest) -> TopicDocuments:
    number = topic_map.find(request.topic)
    if number is None:
        raise NotFoundError(f'no topic has the id "{request.topic:.100}"; GET /clusters lists the topics')
    topic, ids = topic_map.fit.topics[number], topic_map.members[number].ids
    if request.where:
        matching = {document.id for document in index.documents(where=request.where)}
        ids = [id for id in ids if id in matching]
    return TopicDocuments(
        topic=topic.id,
        label=topic.label,
        keywords=topic.keywords,
        total=len(ids),
        ids=ids[request.offset : request.offset + request.limit],
        suggestion=None if ids else index.suggest(request.where),
    )
