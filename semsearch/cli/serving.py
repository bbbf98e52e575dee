"""The commands that serve an index to other programs: serve and mcp."""

import os

import click
from click.core import ParameterSource

from semsearch.cli import options
from semsearch.cli.output import note
from semsearch.errors import require_extra

_reranker = click.option(
    "--reranker", metavar="MODEL", help="The cross-encoder for clients that ask to rerank. They cannot name another."
)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs SEMSEARCH_TOKEN.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one.")
@click.option("--writable", is_flag=True, help="Let clients add, update and delete documents.")
@click.option("--watch", is_flag=True, help="Keep the index current with the files and folders that it remembers.")
@click.option("--allow-host", "hosts", multiple=True, metavar="NAME", help="A name that clients reach this server by.")
@_reranker
@options.index
@options.device
def serve(
    host: str,
    port: int,
    writable: bool,
    watch: bool,
    hosts: tuple[str, ...],
    reranker: str | None,
    path: str,
    device: str,
) -> None:
    """Serve an HTTP API and a search page.

    With SEMSEARCH_TOKEN set, clients must send it as a bearer token.

    \b
    Example:
      semsearch serve --index notes --watch
    """
    require_extra("server", "serving was asked for", "fastapi", "fastapi_offline", "uvicorn")
    from semsearch.index import Index
    from semsearch.server import serving
    from semsearch.server.guard import Access

    def announce(address: str) -> None:
        note(f"Serving {path}{'' if writable else ', read-only,'} at {address} (API docs at /docs). Ctrl-C stops it.")

    access = Access(os.environ.get("SEMSEARCH_TOKEN", "").strip() or None, writable, hosts, reranker)
    serving.check_access(host, access)
    _check_reranker(reranker)
    with Index.open(path, create=writable and not watch, device=device) as index:
        serving.serve(index, host, port, access, watch=watch, on_ready=announce, log=note)


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(), metavar="[PATH]...")
@_reranker
@options.index
@options.model("With paths, the one to search with. An index refuses any but its own.")
@options.device
def mcp(paths: tuple[str, ...], reranker: str | None, path: str, model: str | None, device: str) -> None:
    """Offer search and get to a language model, over MCP on standard input and output.

    It serves files and folders as grep searches them, current at each call. With no path, it serves an index.

    \b
    Examples:
      semsearch mcp ~/src/shop
      semsearch mcp --index ~/indexes/notes
    """
    if paths and click.get_current_context().get_parameter_source("path") is ParameterSource.COMMANDLINE:
        raise click.UsageError("give paths or --index, not both")
    os.environ["OTEL_SDK_DISABLED"] = "true"
    require_extra("mcp", "an MCP server was asked for", "mcp")
    from semsearch.index import Index
    from semsearch.projects import Project
    from semsearch.server.corpora import FolderCorpus, IndexCorpus
    from semsearch.server.tools import serve_tools

    _check_reranker(reranker)
    if paths:
        with Project(paths, model=model, device=device) as project:
            serve_tools(FolderCorpus(project), reranker, note)
    else:
        with Index.open(path, model=model, device=device) as index:
            serve_tools(IndexCorpus(index), reranker, note)


def _check_reranker(name: str | None) -> None:
    """Load a named reranker, so that a wrong name stops the server and does not fail its requests."""
    if name is not None:
        from semsearch.encoding.reranker import Reranker

        Reranker(name)
