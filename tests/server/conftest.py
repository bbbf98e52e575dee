import os
import sys
from contextlib import asynccontextmanager, contextmanager

import httpx
import pytest
from mcp import Client, StdioServerParameters, stdio_client
from support import CORPUS, serving, write_files

from semsearch import Document, Index
from semsearch.encoding.cache import cache_root

TOPICS = ("Penguins huddle in the Antarctic winter", "Volcanoes pour out lava", "Bakers knead dough", "Trains run late")
FILES = {
    "guide.md": "# Birds\n\nPenguins huddle in the Antarctic winter.\n",
    "notes/long.md": "".join(f"# Part {n}\n\n{f'{TOPICS[n % 4]}, says note {n}. ' * 14}\n\n" for n in range(8)),
    "notes/zoo.py": 'def feed_penguins(fish):\n    """Give each penguin a fish."""\n    return len(fish)\n',
}


@pytest.fixture(scope="session")
def served_files(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("docs").resolve(), FILES)


@pytest.fixture(scope="session")
def folder(tmp_path_factory, served_files, encoder):
    """An index of the example sentences, each with a year and a kind, and of a few files."""
    folder = tmp_path_factory.mktemp("served")
    with Index.open(folder, create=True, model=encoder) as index:
        index.add(
            Document(text, str(row), {"year": 2000 + row, "kind": "odd" if row % 2 else "even"})
            for row, text in enumerate(CORPUS.read_text().splitlines())
        )
        index.add([Document("An id with a slash.", "a/b c")])
        index.sync(served_files)
    return folder


@pytest.fixture(scope="session")
def connect():
    """Starts `semsearch serve`, and gives a client for it."""

    @contextmanager
    def connect(folder, *flags, **options):
        with (
            serving(folder, *flags, **options) as address,
            httpx.Client(base_url=address, trust_env=False, timeout=90) as client,
        ):
            yield client

    return connect


@pytest.fixture(scope="session")
def client(connect, folder):
    with connect(folder) as client:
        yield client


@pytest.fixture
def agent():
    """Starts `semsearch mcp`, and gives the official client for it."""

    @asynccontextmanager
    async def agent(*arguments, **environment):
        command = ["-m", "semsearch", "mcp", *map(str, arguments)]
        server = StdioServerParameters(command=sys.executable, args=command, env=os.environ | environment)
        async with Client(stdio_client(server, errlog=sys.__stderr__)) as client:
            yield client

    return agent


@pytest.fixture
def own_cache(tmp_path, encoder):
    """The environment of a process whose project caches are the test's own. The model's graphs stay shared."""
    encoder.encode("builds the graph")
    (tmp_path / "cache").mkdir()
    for entry in cache_root().iterdir():
        if entry.is_dir() and entry.name != "projects":
            (tmp_path / "cache" / entry.name).symlink_to(entry)
    return {"SEMSEARCH_CACHE": str(tmp_path / "cache")}
