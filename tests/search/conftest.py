import random

import pytest
from support import CORPUS, write_files

from semsearch import Document, Index

WORDS = sorted({word.strip(".,").lower() for word in CORPUS.read_text().split() if len(word) > 4})


@pytest.fixture(scope="package")
def words():
    return WORDS


@pytest.fixture(scope="package")
def library(tmp_path_factory, encoder):
    """150 documents of random words, of one to four short passages each. That is several tiers of any ranking."""
    generator = random.Random(0)

    def text():
        return " ".join(" ".join(generator.choices(WORDS, k=7)) + "." for _ in range(generator.randint(1, 4)))

    with Index.open(tmp_path_factory.mktemp("library"), create=True, model=encoder, passage_tokens=16) as index:
        index.add(Document(text(), str(number), {"odd": number % 2}) for number in range(150))
        yield index


@pytest.fixture
def synced(index, tmp_path):
    """Writes files into a folder, and gives the index of it."""

    def sync(files, **options):
        index.sync(write_files(tmp_path / "files", files), **options)
        return index

    return sync
