from pathlib import Path
from types import SimpleNamespace

import pytest

from semsearch.reading.options import ReadOptions
from semsearch.reading.records import Notice, Record, RowFailure
from semsearch.reading.sources import Source


@pytest.fixture
def cases():
    return Path(__file__).parents[1] / "cases" / "documents"


@pytest.fixture
def read_file(tmp_path):
    """Reads a file as if a walk had found it. Given content, it first writes the file."""

    def read(name, content=None, **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        events = list(Source(str(path), ReadOptions(**options), str(tmp_path), str(path)).records())
        documents = [event.document for event in events if isinstance(event, Record)]
        fields = documents[0].metadata if documents and not isinstance(documents[0], str) else {}
        return SimpleNamespace(
            documents=documents,
            text="\n".join(getattr(document, "text", document) for document in documents),
            metadata={name: value for name, value in fields.items() if name not in ("path", "format")},
            notices=[event.message for event in events if isinstance(event, Notice | RowFailure)],
        )

    return read
