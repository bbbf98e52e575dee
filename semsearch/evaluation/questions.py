"""A user's questions: two tables of queries and judgments, or one table that has each query beside its answers."""

import os

from semsearch.errors import InputError
from semsearch.reading.files import open_file
from semsearch.reading.qrels import Qrels, read_qrels
from semsearch.reading.tables.opening import read_table
from semsearch.reading.tables.table import is_blank
from semsearch.types import PathLike

_QUERY_NAMES = ("query", "question", "text")
_ANSWER_NAMES = ("files", "file", "paths", "path", "relevant", "documents", "document", "doc_id", "corpus_id")


def read_questions(queries: PathLike, judgments: PathLike | None) -> Qrels:
    """Return the queries with their judgments. Without a table of those, each row names its own relevant documents."""
    if judgments is not None:
        return read_qrels(queries, judgments)
    ids_by_text: dict[str, str] = {}
    grades: dict[str, dict[str, int]] = {}
    with open_file(os.fspath(queries)) as file:
        table = read_table(file, [*_QUERY_NAMES, *_ANSWER_NAMES])
        query_column, answer_column = table.find(_QUERY_NAMES), table.find(_ANSWER_NAMES)
        if not (query_column and answer_column):
            raise InputError(
                f'"{table.name}" needs the columns query and file, or a table of judgments beside it (--qrels), '
                f"but {table.describe_columns()}"
            )
        for line, cells in table.rows():
            query, cell = cells.get(query_column), cells.get(answer_column)
            answers = cell if isinstance(cell, list) else [cell]
            if is_blank(query) or not answers or any(map(is_blank, answers)):
                raise InputError(f"{table.place(line)} needs a query, and the path or id of a document that answers it")
            id = ids_by_text.setdefault(str(query), str(len(ids_by_text) + 1))
            grades.setdefault(id, {}).update({str(answer).strip(): 1 for answer in answers})
    if not grades:
        raise InputError(f'"{table.name}" has no rows; give each query with a document that answers it')
    return Qrels({id: text for text, id in ids_by_text.items()}, grades)
