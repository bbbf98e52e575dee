"""An index as tools for a language model, over MCP."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from semsearch.errors import SemsearchError, no_document
from semsearch.index import Index
from semsearch.types import Hit, Mode

MAX_K = 100
PAGE_CHARACTERS = 50_000


def create_server(index: Index) -> MCPServer[Any]:
    fields = ", ".join(index.info().fields[:50]) or "none"
    instructions = f"Searches the user's documents by meaning. Their metadata fields: {fields}."
    server: MCPServer[Any] = MCPServer(
        "semsearch", instructions=instructions, version=version("semsearch"), log_level="WARNING"
    )
    read_only = ToolAnnotations(read_only_hint=True, open_world_hint=False)

    @server.tool(annotations=read_only)
    def search(
        query: Annotated[str, Field(description="What to look for, in plain words.")],
        k: Annotated[int, Field(ge=1, le=MAX_K, description="How many hits.")] = 5,
        mode: Annotated[Mode, Field(description="By meaning (dense), by exact words (keyword), or both.")] = "dense",
        where: Annotated[dict[str, Any] | str | None, Field(description="A filter, as in year>=2020.")] = None,
        rerank: Annotated[bool, Field(description="Reorder with a slower, closer reading.")] = False,
    ) -> list[Hit]:
        """Find the documents that best match a query, each by its best passage. The score is a cosine."""
        with _as_tool_errors():
            return index.search(query, k, mode=mode, where=where, rerank=rerank)

    @server.tool(annotations=read_only)
    def get(id: str, start: Annotated[int, Field(ge=0, description="The first character.")] = 0) -> dict[str, Any]:
        """Read a document by a hit's id. A long one comes in parts: call again with `next` as the start."""
        with _as_tool_errors():
            if (document := index.get(id)) is None:
                raise no_document(id)
        end = start + PAGE_CHARACTERS
        following = end if end < len(document.text) else None
        return {"id": id, "text": document.text[start:end], "metadata": document.metadata, "next": following}

    return server


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    """The SDK hides the message of any other error from the client."""
    try:
        yield
    except SemsearchError as error:
        raise ToolError(str(error)) from error
