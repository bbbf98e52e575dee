"""GET and POST /search."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, create_model

from semsearch.errors import InputError
from semsearch.index import Index
from semsearch.search.request import options_among
from semsearch.server.batching import Batcher
from semsearch.server.messages import collected_warnings, why_nothing
from semsearch.server.options import (
    JSON_TYPES,
    MAX_QUERY_CHARACTERS,
    URL_TYPES,
    option_fields,
    stored_paths,
    with_own_reranker,
)
from semsearch.server.routes.bodies import Body, Matches, Suggestion, Warnings, example
from semsearch.text.analyzer import Analyzer
from semsearch.types import Hit, Mode

_EXAMPLE_QUERY = "A man is eating pasta."
_MAX_DIMENSIONS = 65_536
_WantsMatches = Annotated[bool, Field(description="Give each hit the places of the query's words in its text.")]


class _Question(Body):
    model_config = example(query=_EXAMPLE_QUERY, k=3)

    query: str | None = Field(None, max_length=MAX_QUERY_CHARACTERS, description="A text to search for.")
    vector: list[float] | None = Field(None, max_length=_MAX_DIMENSIONS, description="Alone, or that of `query`.")
    like: str | None = Field(None, description="The id of a stored document, whose neighbours are sought.")
    matches: _WantsMatches = False


class _TextQuestion(Body):
    q: str = Field(max_length=MAX_QUERY_CHARACTERS, description="A text to search for.", examples=[_EXAMPLE_QUERY])
    matches: _WantsMatches = False


Search: Any = create_model("Search", __base__=_Question, **option_fields(JSON_TYPES))
SearchParameters: Any = create_model("SearchParameters", __base__=_TextQuestion, **option_fields(URL_TYPES))


@dataclass(frozen=True, slots=True)
class MarkedHit(Hit):
    """A passage that a search found. `score` is its cosine, and `rank_score` is what the hits are ordered by."""

    matches: Matches = None


class Hits(BaseModel):
    hits: list[MarkedHit]
    mode: Mode = Field(description="The mode that ranked them, which is never auto.")
    encoded: float = Field(description="The share of the index that has its vectors. Below 1, hits may yet improve.")
    suggestion: Suggestion
    warnings: Warnings


def search_router(index: Index, reranker: str | None) -> APIRouter:
    """Return the search routes. `reranker` is the only cross-encoder that they load, or None for the default one."""
    router, batcher = APIRouter(tags=["Search"]), Batcher()

    async def answer(question: _Question, given: Mapping[str, Any]) -> Hits:
        if (question.like is None) == (question.query is None and question.vector is None):
            raise InputError("give a query, a vector or both, or else like")
        options = with_own_reranker(options_among(given), reranker)
        work = partial(_answer_together, index, options)
        if question.like is not None:
            return (await asyncio.to_thread(work, [question]))[0]
        return await batcher.submit((repr(options), question.query is None, question.vector is None), work, question)

    @router.post("/search")
    async def search(body: Search) -> Hits:
        """Find the best hits for a text, a vector, a text with its vector, or a stored document."""
        return await answer(body, vars(body))

    @router.get("/search")
    async def search_by_url(given: Annotated[SearchParameters, Query()]) -> Hits:
        """Find the best hits for a text. `where`, `paths` and `globs` may be repeated."""
        where = {"$and": given.where} if given.where else None
        return await answer(
            _Question(query=given.q, vector=None, like=None, matches=given.matches), vars(given) | {"where": where}
        )

    return router


def _answer_together(index: Index, options: Mapping[str, Any], questions: Sequence[_Question]) -> list[Hits]:
    """Answer questions that are all of one kind, with one call of the library."""
    status = index.status()
    paths = stored_paths(options["paths"], status.roots, index.sources)
    with collected_warnings() as warnings:
        answers = _search(index, questions, {**options, "paths": paths})
    if status.encoded < 1:  # the search itself has encoded some
        status = index.status()
    mode = "dense" if questions[0].query is None else status.mode if options["mode"] == "auto" else options["mode"]
    suggestion = None if any(answers) else why_nothing(index, options["where"])
    return [
        Hits(
            hits=_marked(hits, question, status.language),
            mode=mode,
            encoded=status.encoded,
            suggestion=suggestion,
            warnings=warnings,
        )
        for question, hits in zip(questions, answers, strict=True)
    ]


def _search(index: Index, questions: Sequence[_Question], options: Mapping[str, Any]) -> list[list[Hit]]:
    if questions[0].like is not None:
        return [index.search_like(questions[0].like, **options)]
    texts = [question.query for question in questions if question.query is not None]
    vectors = [question.vector for question in questions if question.vector is not None]
    return (
        index.search_many(texts, vectors=vectors or None, **options) if texts else index.search_many(vectors, **options)
    )


def _marked(hits: Sequence[Hit], question: _Question, language: str) -> list[MarkedHit]:
    spans: Sequence[Any] = [None] * len(hits)
    if question.matches:
        analyzer = Analyzer(language)
        query = analyzer.query(question.query or "")
        spans = [analyzer.matches(query, hit.text) for hit in hits]
    names = [field.name for field in fields(Hit)]
    return [
        MarkedHit(**{name: getattr(hit, name) for name in names}, matches=matches)
        for hit, matches in zip(hits, spans, strict=True)
    ]
