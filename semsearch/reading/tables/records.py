"""A file's rows as records to index. Every row is yielded, or counted with its reason."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby

from semsearch.errors import InputError
from semsearch.reading.files import File
from semsearch.reading.options import ReadOptions
from semsearch.reading.records import Notice, ReadEvent, Record, RowFailure, TableSummary
from semsearch.reading.tables.choice import TEXT_NAMES, ColumnChoice, choose_leniently, choose_strictly, expected_names
from semsearch.reading.tables.opening import read_table, read_tables
from semsearch.reading.tables.rows import RowReader
from semsearch.reading.tables.table import SAMPLE_ROWS, Table
from semsearch.reading.tables.vectors import VectorReader

_FAILURES_LISTED = 20
_REMARKS_LISTED = 10
_LARGE_SAMPLE_ROWS = 100_000


def table_records(file: File, options: ReadOptions) -> Iterator[ReadEvent]:
    """Yield a record for each row, with the failures and notices among them, and then how the file was read."""
    tables = read_tables(file, expected_names(options.text, options.id))
    if options.named:
        tables = _checked(tables, options)
    text_columns, id_column, blank, failures = dict[str, None](), None, 0, 0
    remarks: list[tuple[str, str]] = []
    for table in _with_shared_samples(tables):
        choice = choose_leniently(table, options.text, options.id, is_named=options.named)
        if table.sample:
            yield from _choice_notices(table, choice, options)
            text_columns |= dict.fromkeys(choice.text or table.distinct_names)
            id_column = id_column or choice.id
        for event in _read_rows(file, table, choice, options, remarks):
            if isinstance(event, TableSummary):
                blank += event.blank_rows
                continue
            failures += isinstance(event, RowFailure)
            if failures <= _FAILURES_LISTED or not isinstance(event, RowFailure):
                yield event
    yield from (Notice(sentence) for _, sentence in remarks[:_REMARKS_LISTED])
    if others := ", ".join(dict.fromkeys(f'"{column}"' for column, _ in remarks[_REMARKS_LISTED:])):
        yield Notice(f'"{file.name}": these columns also have text, which no range matches: {others:.1000}')
    if failures > _FAILURES_LISTED:
        yield RowFailure(f'"{file.name}": {failures:,} rows in all cannot be read; the first are listed')
    if text_columns:
        is_chosen = not options.text or (options.id is None and id_column)
        yield TableSummary((list(text_columns), id_column) if is_chosen else None, blank)


def holds_rows(file: File, options: ReadOptions) -> bool:
    """Return whether a JSON file is rows of text. In a folder, most are settings or a single record instead."""
    names = [*options.text, *TEXT_NAMES]
    try:
        table = read_table(file, names)
    except InputError:
        return False
    if table.is_excerpt and not table.find(options.text):
        return False
    return bool(table.find(names) if len(table.sample) > 1 else table.find([*options.text, "text"]))


def _checked(tables: Iterator[Table], options: ReadOptions) -> Iterator[Table]:
    """Return the tables of a named file, once one of them has the columns that were asked for, or obvious ones."""
    seen, errors = [], []
    for table in tables:
        seen.append(table)
        if table.sample:
            try:
                choose_strictly(table, options.text, options.id)
            except InputError as error:
                errors.append(error)
            else:
                return chain(seen, tables)
    if errors:
        raise errors[0]
    return iter(seen)


def _with_shared_samples(tables: Iterator[Table]) -> Iterator[Table]:
    """Give one sample to sheets that continue a table, so that a column has the same type in all of them."""
    for _, group in groupby(tables, lambda table: table.columns):
        sheets = list(group)
        share = SAMPLE_ROWS // len(sheets) + 1
        sample = [row for sheet in sheets for row in sheet.sample[:share]]
        yield from (replace(sheet, sample=sample) for sheet in sheets)


def _choice_notices(table: Table, choice: ColumnChoice, options: ReadOptions) -> Iterator[Notice]:
    searched = ", ".join(choice.text) or "all its columns"
    if missing := [f'"{name}"' for name in (*options.text, options.id) if name and not table.lookup(name)]:
        yield Notice(f"{table.title} has no column {' or '.join(missing)}; it is searched by {searched}")
    elif not choice.text:
        yield Notice(f"{table.title} has no clear text column, so it is searched by {searched}; --text picks some")


def _read_rows(
    file: File, table: Table, choice: ColumnChoice, options: ReadOptions, remarks: list[tuple[str, str]]
) -> Iterator[ReadEvent]:
    """Yield a table's events, and add the remarks on its columns to the list."""
    reader, vectors, blank = RowReader(table, choice), VectorReader(is_named=options.named), 0
    if reader.is_undecided:  # in a log that is sorted by date, the first day past the 12th can come late
        table = table.with_sample(_LARGE_SAMPLE_ROWS)
        reader = RowReader(table, choice)
    for event in table.events:
        if isinstance(event, Notice | RowFailure):
            yield event
            continue
        line, cells = event
        try:
            vector, vector_model = vectors.take(cells)
            document = reader.read(cells)
        except InputError as error:
            yield RowFailure(f"{table.place(line)}: {error}")
            continue
        is_blank = vector is None and not document.text.strip()
        blank += is_blank
        if document.id or not is_blank:
            yield Record(document, vector, line, table.place(line), file.bytes_read, vector_model)
    remarks += reader.remarks()
    if vectors.ignored:
        yield Notice(
            f'{table.title}: the "vector" field is left out, since its model is unknown; '
            "name the file itself to index its vectors"
        )
    yield TableSummary(None, blank)
