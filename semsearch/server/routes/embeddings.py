"""POST /v1/embeddings, in the form of OpenAI's API."""

import asyncio
import base64
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import chain
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field

from semsearch._utils.vectors import mean_vectors
from semsearch.encoding.encoder import Encoder, is_bulk
from semsearch.errors import InputError
from semsearch.index import Index
from semsearch.server.batching import Batcher
from semsearch.server.routes.bodies import MAX_BATCH, example
from semsearch.types import Role, Vectors

TURN_CHARACTERS = 8000  # a request encodes this much, and then lets the others have a turn


class Embed(BaseModel):
    model_config = example(input=["A man is eating pasta."])

    input: str | Annotated[list[str], Field(min_length=1, max_length=MAX_BATCH)]
    model: str | None = Field(None, description="Ignored: the index's own model answers, and the response names it.")
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = Field(None, description="If given, it must be the model's.")
    input_type: Role | None = Field(None, description="Adds the model's prompt for this use.")


class Embedding(BaseModel):
    object: Literal["embedding"] = "embedding"
    index: int
    embedding: list[float] | str


class Usage(BaseModel):
    prompt_tokens: int
    total_tokens: int


class Embeddings(BaseModel):
    object: Literal["list"] = "list"
    data: list[Embedding]
    model: str
    usage: Usage


def embeddings_router(index: Index) -> APIRouter:
    """Return the route that encodes texts with the index's model."""
    router, batcher = APIRouter(tags=["Embed"]), Batcher()
    large_split = asyncio.Lock()  # or a few large requests would take all the threads

    @router.post("/v1/embeddings")
    async def embeddings(body: Embed, request: Request) -> Embeddings:
        """Get unit vectors from the index's model. A text longer than it reads gets the mean of its passages."""
        texts = [body.input] if isinstance(body.input, str) else body.input
        # The request alone decides the precision, so that its vectors never depend on other requests.
        bulk = is_bulk(len(texts), sum(map(len, texts)))
        async with large_split if bulk else nullcontext():
            encoder, passages, tokens = await asyncio.to_thread(_split, index, texts, body.dimensions)
        work, parts = partial(_encode_together, encoder, body.input_type, bulk), list[Vectors]()
        for turn in _turns(passages):
            if parts and await request.is_disconnected():
                raise HTTPException(400, "the client has gone")
            parts.append(await batcher.submit((encoder.model, body.input_type, bulk), work, turn))
        data = _data(mean_vectors(passages, np.concatenate(parts)), body.encoding_format)
        return Embeddings(data=data, model=encoder.model.name, usage=Usage(prompt_tokens=tokens, total_tokens=tokens))

    return router


def _split(index: Index, texts: list[str], dimensions: int | None) -> tuple[Encoder, list[list[str]], int]:
    """Return the index's encoder, the passages of each text, and the number of tokens in them."""
    encoder = index.encoder()
    if dimensions not in (None, encoder.model.dimension):
        raise InputError(f"dimensions is {dimensions}, but the model gives {encoder.model.dimension}; leave it out")
    passages = [
        [text[span.start : span.end] for span in spans] for text, spans in zip(texts, encoder.split(texts), strict=True)
    ]
    return encoder, passages, sum(map(encoder.count_tokens, _turns(passages)))


def _turns(passages: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    turn, size = list[str](), 0
    for passage in chain.from_iterable(passages):
        if size >= TURN_CHARACTERS:
            yield turn
            turn, size = [], 0
        turn.append(passage)
        size += len(passage)
    yield turn


def _encode_together(encoder: Encoder, role: Role | None, bulk: bool, turns: Sequence[list[str]]) -> list[Vectors]:
    vectors = encoder.encode(list(chain.from_iterable(turns)), role=role, bulk=bulk)
    return list(np.split(vectors, np.cumsum([len(turn) for turn in turns])[:-1]))


def _data(vectors: Vectors, encoding_format: str | None) -> list[Embedding]:
    if encoding_format == "base64":
        rows = [base64.b64encode(vector.astype("<f4").tobytes()).decode() for vector in vectors]
    else:
        rows = vectors.tolist()
    return [Embedding(index=number, embedding=row) for number, row in enumerate(rows)]
