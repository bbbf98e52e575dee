"""A table's rows as records to index."""

from collections.abc import Iterator

from semsearch.errors import InputError
from semsearch.reading.files import File
from semsearch.reading.options import ReadOptions
from semsearch.reading.records import ReadEvent, Record, TableSummary
from semsearch.reading.tables.rows import ID_NAMES, TEXT_NAMES, RowReader
from semsearch.reading.tables.table import read_table


def table_records(file: File, options: ReadOptions) -> Iterator[ReadEvent]:
    """Yield a record for each row, and then how the table was read."""
    text, id = options.text, options.id
    table = read_table(file, [*text, id or "id"] if text else [*TEXT_NAMES, *ID_NAMES])
    if not table.sample:
        return
    reader, blank = RowReader(table, text, id), 0
    for line, cells in table.rows:
        try:
            document, vector = reader.read(cells)
        except InputError as error:
            raise InputError(f"{table.place(line)}: {error}") from None
        blank += not (vector or (document and document.text.strip()))
        if document:
            yield Record(document, vector, line, table.place(line), file.bytes_read)
    yield TableSummary((reader.text, reader.id) if not text or (id is None and reader.id) else None, blank)


def holds_rows(file: File, options: ReadOptions) -> bool:
    """Return whether a JSON file has rows of text. In a folder, most are settings instead."""
    names = options.text or TEXT_NAMES
    try:
        table = read_table(file, names)
    except InputError:
        return False
    return bool(table.find(names) if len(table.sample) > 1 else table.find(options.text or ["text"]))
