"""What `add` takes besides strings and documents."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from semsearch import Document, SemsearchError

ROWS = [
    {"id": 1, "text": "A cheetah runs.", "year": 2020, "tags": ["fast", "cat"]},
    {"id": 2, "text": "Stocks fell.", "year": None, "tags": None},
]
DOCUMENTS = [Document("A cheetah runs.", "1", {"year": 2020, "tags": ["fast", "cat"]}), Document("Stocks fell.", "2")]


@pytest.mark.parametrize(
    "given",
    [
        ROWS,
        iter(ROWS),
        pd.DataFrame(ROWS),
        pd.DataFrame(ROWS).convert_dtypes(),
        pd.DataFrame(ROWS).set_index("id"),
        pa.Table.from_pylist(ROWS),
        pa.Table.from_pylist(ROWS).to_pandas(),
        pa.RecordBatch.from_pylist(ROWS),
    ],
    ids=lambda given: type(given).__name__,
)
def test_rows_become_documents_without_their_missing_values(index, given):
    index.add(given)
    assert list(index.documents()) == DOCUMENTS


def test_one_mapping_is_one_document(index):
    index.add({"text": "A cheetah runs.", "id": "7", "metadata": {"kind": "animal"}, "score": np.nan})
    assert list(index.documents()) == [Document("A cheetah runs.", "7", {"kind": "animal"})]


def test_a_table_takes_dates_and_ready_vectors(bare):
    bare.add(pd.DataFrame({"text": ["a", "b"], "day": pd.to_datetime(["2024-03-01", None])}), vectors=np.eye(2))
    assert [hit.text for hit in bare.search([0, 1], where={"day": "2024-03-01"})] == ["a"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"title": "A cheetah runs."}, 'no "text", only title'),
        (pd.DataFrame({"body": ["A cheetah runs."]}), 'no "text", only body'),
        (pd.DataFrame([["a", "b"]], columns=["text", "text"]), "same name"),
        ({"text": ["One.", "Two."]}, "must be a string"),
        ({"text": "One.", "vector": [1, 0]}, "vectors="),
        (Path("corpus.txt"), "sync reads files"),
        (b"bytes", "not a bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_document_is_refused(index, given, message):
    with pytest.raises(SemsearchError, match=message):
        index.add(given)
    assert len(index) == 0


def test_ragged_vectors_are_refused(bare):
    with pytest.raises(SemsearchError, match="nested unevenly"):
        bare.add(["One."], vectors=[[1, [2, 3]]])
