import httpx
import pytest
from support import CORPUS, serving

from semsearch import Document, Index


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, guide = tmp_path_factory.mktemp("served"), tmp_path_factory.mktemp("docs") / "guide.md"
    guide.write_text("# Birds\n\nPenguins huddle in the Antarctic winter.\n")
    with Index.open(folder, create=True) as index:
        lines = CORPUS.read_text().splitlines()
        index.add(Document(text, str(row), {"year": 2000 + row}) for row, text in enumerate(lines))
        trap = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
        index.add([Document(f"A trap {trap}", f"a/b {trap}", {"note": trap})])
        index.sync(guide)
    return folder


@pytest.fixture(scope="module")
def address(folder):
    with serving(folder) as address:
        yield address


@pytest.fixture
def client(address):
    with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
        yield client
