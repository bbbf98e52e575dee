"""Reading tables in tests."""

import csv
import io

from support import ROOT

from semsearch import SemsearchError
from semsearch.reading.options import ReadOptions
from semsearch.reading.records import Notice, Record, RowFailure
from semsearch.reading.sources import Source

CASES = ROOT / "tests/cases/tables"


def events(file, content=None, named=True, **options):
    if content is not None:
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(Source(str(file), ReadOptions(named=named, **options), str(file), str(file)).records())


def read(file, content=None, **options):
    """Return a file's documents, and raise the first failure."""
    documents = []
    for event in events(file, content, **options):
        if isinstance(event, RowFailure):
            raise SemsearchError(event.message)
        documents += [event.document] if isinstance(event, Record) else []
    return documents


def texts(file, content=None, **options):
    return [document.text for document in read(file, content, **options)]


def notices(file, content=None, **options):
    return "\n".join(event.message for event in events(file, content, **options) if isinstance(event, Notice))


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()
