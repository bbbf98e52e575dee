"""Queries, and which documents answer them: a BEIR folder, or two files of the user's."""

import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from semsearch.errors import InputError
from semsearch.reading.files import open_file, suffix_of
from semsearch.reading.tables.choice import ID_NAMES, ColumnChoice
from semsearch.reading.tables.grids import from_grid
from semsearch.reading.tables.opening import read_table
from semsearch.reading.tables.rows import RowReader
from semsearch.reading.tables.table import Table, is_blank
from semsearch.types import PathLike

_QUERY_IDS = ("query_id", "qid", "query", "topic")
_DOCUMENT_IDS = ("corpus_id", "doc_id", "document_id", "docno", "document", "doc", "pid", "id")
_GRADES = ("score", "relevance", "grade", "rel", "label")
_QUERY_TEXTS = ("text", "query", "question")


class Qrels(NamedTuple):
    """The queries that have a relevant document, and their relevance judgments.

    Attributes:
        queries: Each query's text, by its id.
        grades: For each query's id, the grades of documents by their ids. A grade above 0 means relevant.
    """

    queries: dict[str, str]
    grades: dict[str, dict[str, int]]


def read_qrels(queries: PathLike, judgments: PathLike) -> Qrels:
    """Read a table of queries, and a table or TREC file of judgments."""
    texts = _texts_by_id(queries, is_corpus=False)
    judged = _read_grades(os.fspath(judgments))
    grades = {query: by_document for query, by_document in judged.items() if max(by_document.values()) > 0}
    if not grades:
        raise InputError(f'"{judgments}" marks no document as relevant; give each query at least one')
    if missing := [query for query in grades if query not in texts]:
        raise InputError(f'"{judgments}" judges the query "{missing[0]}", which "{queries}" lacks; add it there')
    return Qrels({query: texts[query] for query in grades}, grades)


def read_beir(folder: PathLike, split: str) -> tuple[dict[str, str], Qrels]:
    """Return a BEIR folder's corpus, with each title before its text, and the queries of one split."""
    judged = read_qrels(_beir_file(folder, "queries.jsonl"), _beir_file(folder, f"qrels/{split}.tsv"))
    return _texts_by_id(_beir_file(folder, "corpus.jsonl"), is_corpus=True), judged


def _beir_file(folder: PathLike, name: str) -> Path:
    for path in (Path(folder, name), Path(folder, f"{name}.gz")):
        if path.is_file():
            return path
    raise InputError(f'"{folder}" has no {name}; a BEIR folder holds corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv')


def _texts_by_id(path: PathLike, *, is_corpus: bool) -> dict[str, str]:
    with open_file(os.fspath(path)) as file:
        table = read_table(file, [*_QUERY_TEXTS, *ID_NAMES])
        id = table.find([*_QUERY_IDS[:2], *ID_NAMES]) if table.has_header else "1"
        text = table.find(_QUERY_TEXTS) if table.has_header else "2"
        if not (id and text):
            raise InputError(f'"{table.name}" needs the columns id and text, but {table.describe_columns()}')
        title = table.find(["title"]) if is_corpus else None
        reader = RowReader(table, ColumnChoice([title, text] if title else [table.column(text)], id))
        texts: dict[str, str] = {}
        for line, cells in table.rows():
            document = reader.read(cells)
            if not document.id or texts.setdefault(document.id, document.text) != document.text:
                raise InputError(f"{table.place(line)} has no id, or that of another row; give it its own")
    return texts


def _read_grades(name: str) -> dict[str, dict[str, int]]:
    grades: dict[str, dict[str, int]] = defaultdict(dict)
    with open_file(name) as file:
        if suffix_of(name) in ("", ".txt", ".qrels", ".trec"):  # TREC's layout has spaces between the cells
            grid = ((number, line.split("\t" if "\t" in line else None)) for number, line in file.filled_lines())
            table = from_grid(Table(name, [], iter(())), grid, (), ragged=False)
        else:
            table = read_table(file, [*_QUERY_IDS, *_DOCUMENT_IDS])
        columns = _grade_columns(table)
        for line, cells in table.rows():
            query, document, grade = (cells.get(column) if column else 1 for column in columns)
            number = str(grade).strip().removesuffix(".0")
            if is_blank(query) or is_blank(document) or not number.removeprefix("-").isdecimal():
                raise InputError(f"{table.place(line)} needs a query's id, a document's id and a whole number")
            grades[str(query).strip()][str(document).strip()] = int(number)
    return grades


def _grade_columns(table: Table) -> tuple[str | None, ...]:
    """Return the columns of the query, the document and the grade. With no grades, every row is relevant."""
    by_width = {2: ("1", "2", None), 3: ("1", "2", "3"), 4: ("1", "3", "4")}
    if not table.has_header and len(table.columns) in by_width:
        return by_width[len(table.columns)]
    query, document, grade = (table.find(names) for names in (_QUERY_IDS, _DOCUMENT_IDS, _GRADES))
    if not (query and document and (grade or len(table.columns) == 2)):
        raise InputError(
            f'"{table.name}" needs the columns query-id, corpus-id and score, but {table.describe_columns()}'
        )
    return query, document, grade
