"""What requests and responses hold, with the limits on them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from semsearch.types import Hit, Mode, Role

MAX_K = 1000
MAX_RERANKED = 100
MAX_BATCH = 2048
MAX_QUERY_CHARACTERS = 20_000


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)  # a misspelt "where" must not widen a search


class Search(_Request):
    """Give one of `query`, `vector` and `like`."""

    query: str | None = Field(None, max_length=MAX_QUERY_CHARACTERS, examples=["A man is eating pasta."])
    vector: list[float] | None = Field(None, examples=[None])
    like: str | None = Field(None, description="A stored document's id.", examples=[None])
    k: int = Field(5, ge=1, le=MAX_K)
    where: dict[str, Any] | str | None = Field(None, description="A filter, or year>=2020 and so on.", examples=[None])
    mode: Mode = "dense"
    rerank: bool = False
    min_score: float | None = Field(None, ge=-1, le=1, examples=[None])
    exact: bool = False
    passages: bool = False


class SearchAddress(_Request):
    q: str = Field(max_length=MAX_QUERY_CHARACTERS)
    k: int = Field(5, ge=1, le=MAX_K)
    where: str | None = None
    mode: Mode = "dense"
    rerank: bool = False


class Hits(BaseModel):
    hits: list[Hit]


class NewDocument(_Request):
    text: str
    id: str | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)


class Add(_Request):
    documents: list[NewDocument | str] = Field(max_length=MAX_BATCH)


class Added(BaseModel):
    ids: list[str]
    added: int
    updated: int
    unchanged: int
    unreadable: list[str]


class Delete(_Request):
    """With both, only the documents that have one of the ids and match."""

    ids: list[str] | None = Field(None, max_length=MAX_BATCH)
    where: dict[str, Any] | str | None = None


class Deleted(BaseModel):
    deleted: int


class Embed(BaseModel):
    input: str | Annotated[list[str], Field(min_length=1, max_length=MAX_BATCH)]
    model: str | None = Field(None, description="Ignored: the index's own model answers, and the response names it.")
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = None
    input_type: Role | None = Field(None, description="Adds the model's prompt for this use.")


class Point(BaseModel):
    id: str
    text: str
    x: float
    y: float


class MapCluster(BaseModel):
    label: str
    size: int
    points: list[Point]


class Problem(BaseModel):
    detail: str
