"""Search as tools for a language model, over MCP on standard input and output."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import version
from inspect import Parameter, Signature
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import BaseModel, Field

from semsearch.errors import InputError, NotFoundError, SemsearchError
from semsearch.server.background import Background, Log
from semsearch.server.corpora import Corpus
from semsearch.server.messages import collected_warnings, error_message, warnings_to_clients, why_nothing
from semsearch.server.options import JSON_TYPES, MAX_QUERY_CHARACTERS, MAXIMUMS, option_fields, with_own_reranker
from semsearch.types import Hit

MAX_K = 100
PAGE_CHARACTERS = 50_000
DEFAULTS = {"passages": True}  # an agent wants every place in a file, as from grep

_READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_SEARCH = (
    "Find the passages that best match a query, by meaning and by words. The best comes first, and `score` is a "
    "cosine. A hit from a file has its `path` and `lines`, and `stale` if the file has changed or gone since."
)
_Query = Annotated[
    str, Field(max_length=MAX_QUERY_CHARACTERS, description='Plain words or identifiers. A "quoted phrase" must occur.')
]
_Lines = Annotated[list[Annotated[int, Field(ge=1)]], Field(min_length=2, max_length=2)]


class Found(BaseModel):
    result: list[Hit]
    notes: list[str] = Field(description="What else to know, such as why nothing was found.")


class Excerpt(BaseModel):
    id: str
    text: str
    metadata: dict[str, Any]
    lines: tuple[int, int] = Field(description="The first and last line of `text`.")
    total_lines: int
    next: int | None = Field(description="The `start` of the next part, if there is one.")


class _Server(MCPServer[Any]):
    """An MCP server that refuses unknown arguments, and holds the background work back during a call."""

    def __init__(self, instructions: str, background: Background) -> None:
        super().__init__("semsearch", instructions=instructions, version=version("semsearch"), log_level="WARNING")
        self._background = background

    async def call_tool(self, name: str, arguments: dict[str, Any], *context: Any, **more: Any) -> Any:
        # The SDK would drop them, and a misspelt `where` must not widen a search.
        known = next((tool.input_schema["properties"] for tool in await self.list_tools() if tool.name == name), None)
        if known and (unknown := arguments.keys() - known):
            raise ToolError(f'{name} has no argument "{min(unknown):.60}"; it takes {", ".join(known)}')
        with self._background.paused():
            return await super().call_tool(name, arguments, *context, **more)


def serve_tools(corpus: Corpus, reranker: str | None, log: Log) -> None:
    """Offer `search` and `get` until standard input ends."""
    with warnings_to_clients(), Background(log) as background:
        holdings = corpus.describe()
        server = _Server(f"Searches the user's documents and code by meaning and by words. {holdings}", background)
        # Not every client shows its model the instructions, so the tool says it too.
        server.add_tool(_search_tool(corpus, reranker), description=f"{_SEARCH} {holdings}", annotations=_READ_ONLY)
        server.add_tool(_get_tool(corpus), annotations=_READ_ONLY)
        background.encode_while_idle(corpus.finish_encoding)
        server.run()


def _search_tool(corpus: Corpus, reranker: str | None) -> Callable[..., CallToolResult]:
    def search(query: str, **options: Any) -> CallToolResult:
        with _as_tool_errors(), collected_warnings() as warnings:
            hits = corpus.search(query, **with_own_reranker(options, reranker))
            notes = [*warnings, *_notes(corpus, hits, options)]
        blocks: list[Any] = [TextContent(text=text) for text in (*map(_compact_json, hits), *notes)]
        return CallToolResult(
            content=blocks, structured_content=Found(result=hits, notes=notes).model_dump(mode="json")
        )

    parameters = [Parameter("query", Parameter.KEYWORD_ONLY, annotation=_Query)] + [
        Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=DEFAULTS.get(name, default))
        for name, (annotation, default) in option_fields(JSON_TYPES, MAXIMUMS | {"k": MAX_K}).items()
    ]
    search.__signature__ = Signature(parameters, return_annotation=Annotated[CallToolResult, Found])  # type: ignore[attr-defined]
    return search


def _notes(corpus: Corpus, hits: list[Hit], options: Mapping[str, Any]) -> Iterator[str]:
    if not hits:
        yield f"No hits{f': {reason}' if (reason := why_nothing(corpus.index, options['where'])) else '.'}"
    if any(hit.stale for hit in hits):
        yield "Some files have changed or gone since they were indexed; their hits have `stale`, and the old text."
    if (encoded := corpus.index.status().encoded) < 1:
        yield f"Only {int(100 * encoded)}% of the index is encoded so far, so a later search may find more."
    if failures := corpus.failures():
        yield f"Not searched: {failures[0]}{f' (and {len(failures) - 1:,} more)' if len(failures) > 1 else ''}"


def _compact_json(hit: Hit) -> str:
    return json.dumps({name: value for name, value in asdict(hit).items() if value is not None}, ensure_ascii=False)


def _get_tool(corpus: Corpus) -> Callable[..., Excerpt]:
    def get(
        id: Annotated[str, Field(description="A hit's id, or the path of an indexed file.")],
        lines: Annotated[_Lines | None, Field(description="The first and last line to read, as in [10, 40].")] = None,
        start: Annotated[int, Field(ge=0, description="The first character, counted from the document's start.")] = 0,
    ) -> Excerpt:
        """Read a document, or some of its lines. A long text comes in parts: call again with `next` as the start."""
        with _as_tool_errors():
            if (document := corpus.get(id)) is None:
                raise NotFoundError(f'no indexed document has the id or path "{id:.200}"; give the id of a hit')
            text = document.text
            total_lines = text.count("\n") + (not text.endswith("\n"))
            first, last = _extent(text, lines, total_lines) if lines else (0, len(text))
        start = min(max(start, first), last)
        end = min(start + PAGE_CHARACTERS, last)
        line = text.count("\n", 0, start) + 1
        return Excerpt(
            id=str(document.id),
            text=text[start:end],
            metadata=dict(document.metadata),
            lines=(line, line + text.count("\n", start, max(end - 1, start))),
            total_lines=total_lines,
            next=end if end < last else None,
        )

    return get


def _extent(text: str, lines: list[int], total_lines: int) -> tuple[int, int]:
    """Return the offsets at which a range of lines starts and ends. The range may run past the text's end."""
    first, last = lines
    if first > min(last, total_lines):
        raise InputError(f"lines is {lines}; give the first and the last, from 1 to {total_lines:,}")
    lengths = [len(line) + 1 for line in text.split("\n")[:last]]
    return sum(lengths[: first - 1]), min(sum(lengths), len(text))


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    """Raise the library's errors as `ToolError`, since the SDK hides the message of any other from the client."""
    try:
        yield
    except SemsearchError as error:
        raise ToolError(error_message(error)) from error
