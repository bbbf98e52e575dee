"""The public sets that have judgments: their indexes, their two halves, and the score of a query's hits."""

import json
import os
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from common import WORK, data

from semsearch import Document, Encoder, Index
from semsearch.evaluation.metrics import measure
from semsearch.reading.qrels import read_beir

MAX_CHARACTERS = 5400  # of the five passages that may hold an answer


class Question(NamedTuple):
    text: str
    answer: object
    half: str  # "tuning" or "held out"
    is_published: bool = True  # whether it counts in the figure that others report


def half_of(position):
    return "held out" if position % 2 else "tuning"


class Beir:
    """A set in BEIR's layout. Its train queries are the tuning half, or else every other query is."""

    options = {"k": 10}  # noqa: RUF012

    def __init__(self, name, model=None):
        self.name, self.model, self.folder = name, model, data(name)

    @cached_property
    def index(self):
        """The index that a user gets with no flags. It is kept between runs; delete it after a change to chunking."""
        folder = WORK / "quality" / (self.model or "default").rpartition("/")[2] / self.name
        index = Index.open(folder, create=True, model=self.model)
        self.fill(index)
        return index

    def fill(self, index):
        index.add([Document(text, id) for id, text in read_beir(self.folder, "test")[0].items()])

    def defer(self, index):
        if not (file := WORK / "quality" / f"{self.name}.jsonl").exists():
            file.write_text("\n".join(self.index.export()), encoding="utf-8")
        index.sync(file, defer=True)

    @contextmanager
    def unencoded(self):
        """Yield a deferred index that keeps no vector, and a list that gets the passages which searches encode.

        Their vectors are looked up in the complete index, which spares hours.
        """
        encoded, complete = [], self.index._store

        def look_up(encoder, texts, **options):
            encoded.extend(texts)
            vectors = complete.known_vectors(texts, encoder.model)
            return np.array([vectors[text] for text in texts])

        with Index.open(WORK / "quality" / "deferred" / self.name, create=True) as index:
            self.defer(index)
            with patch.object(Encoder, "encode", look_up), patch.object(type(index._store), "writable", False):
                yield index, encoded

    @cached_property
    def questions(self):
        test = self._split("test")
        if (self.folder / "qrels" / "train.tsv").exists():
            tuning = [Question(*pair, "tuning", is_published=False) for pair in self._split("train")]
            return tuning + [Question(*pair, "held out") for pair in test]
        return [Question(*pair, half_of(position)) for position, pair in enumerate(test)]

    def score(self, question, hits):
        """A file counts once, at its first hit."""
        ids = list(map(self.judged_id, hits))
        return measure([id if id not in ids[:rank] else "" for rank, id in enumerate(ids)], question.answer)["ndcg@10"]

    def judged_id(self, hit):
        return hit.id

    def _split(self, name):
        queries, grades = read_beir(self.folder, name)[1]
        return [(text, grades[id]) for id, text in queries.items()]


class Repository(Beir):
    """A folder of source code. Every other repository, in alphabetical order, is held out whole."""

    def fill(self, index):
        index.sync(self.folder / "files")

    def defer(self, index):
        index.sync(self.folder / "files", defer=True)

    @cached_property
    def questions(self):
        half = half_of(sorted(self.folder.parent.iterdir()).index(self.folder))
        rows = json.loads((self.folder / "questions.json").read_text(encoding="utf-8"))["questions"]
        return [Question(row["query"], dict.fromkeys(row["files"], 1), half) for row in rows]

    def judged_id(self, hit):
        return os.path.relpath(hit.path, (self.folder / "files").resolve()).replace(os.sep, "/")


class LongDocuments(Repository):
    """A few long files, scored by the share of an answer's characters that lie in the best five passages."""

    options = {"k": 5, "passages": True}  # noqa: RUF012

    @cached_property
    def questions(self):
        rows = map(json.loads, (self.folder / "questions.jsonl").read_text(encoding="utf-8").splitlines())
        return [Question(row["query"], row, half_of(position)) for position, row in enumerate(rows)]

    def score(self, question, hits):
        """Text past the limit does not count, so that longer passages gain nothing."""
        wanted = {offset for start, end in question.answer["spans"] for offset in range(start, end)}
        shown, room = set(), MAX_CHARACTERS
        for hit in hits:
            if self.judged_id(hit) == question.answer["file"]:
                shown.update(range(hit.start, min(hit.end, hit.start + room)))
            room = max(room - len(hit.text), 0)
        return len(wanted & shown) / len(wanted)


def repositories(model=None):
    return [Repository(f"code/{folder.name}", model) for folder in sorted(data("code").iterdir())]
