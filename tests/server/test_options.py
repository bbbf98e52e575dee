"""Each search option is declared once, and does the same in every interface."""

import inspect
import json

import pytest

from semsearch import Index, Project
from semsearch.encoding.reranker import RERANKER
from semsearch.search.request import OPTIONS

QUERY = "penguins eat fish in the winter"
BASE = {"k": 8, "mode": "hybrid"}
# A value for each option that changes the hits. With `exact` they are the same, on so small an index.
VALUES = {
    "k": 2,
    "where": "kind=odd",
    "mode": "keyword",
    "rerank": True,
    "reranker": RERANKER,
    "min_score": 0.4,
    "exact": True,
    "passages": True,
    "paths": "notes",
    "globs": "*.py",
    "context": 1,
    "diversity": 0.7,
    "offset": 3,
}


def outline(hits):
    rows = (hit if isinstance(hit, dict) else {"id": hit.id, "text": hit.text} for hit in hits)
    return [(row["id"], row["text"]) for row in rows]


def flags(options):
    for name, value in options.items():
        flag = {"k": "-k", "globs": "-g", "paths": None}.get(name, f"--{name.replace('_', '-')}")
        yield from [flag] if value is True else filter(None, [flag, str(value)])


@pytest.mark.parametrize("method", [Index.search, Index.search_many, Index.search_like, Project.search])
def test_the_library_spells_out_every_option(method):
    parameters = inspect.signature(method).parameters
    assert {option.name: parameters[option.name].default for option in OPTIONS} == {
        option.name: option.default for option in OPTIONS
    }


async def test_every_interface_gives_the_librarys_hits(cli, connect, agent, folder, served_files):
    values, own = VALUES | {"paths": str(served_files / "notes")}, ("--index", folder)
    with Index.open(folder) as index, connect(folder, "--reranker", RERANKER) as client:
        async with agent(*own, "--reranker", RERANKER) as tools:
            plain = index.search(QUERY, **BASE)
            for option in OPTIONS:
                options = BASE | {option.name: values[option.name]}
                expected = index.search(QUERY, **options)
                assert (expected != plain) == (option.name != "exact"), option.name
                by_tool = await tools.call_tool("search", {"query": QUERY, "passages": False} | options)
                answers = {
                    "command line": json.loads(cli("query", QUERY, *flags(options), *own, "--format", "json").stdout),
                    "GET": client.get("/search", params={"q": QUERY} | options).json()["hits"],
                    "POST": client.post("/search", json={"query": QUERY} | options).json()["hits"],
                    "MCP": by_tool.structured_content["result"],
                }
                for interface, hits in answers.items():
                    assert outline(hits) == outline(expected), (option.name, interface)
