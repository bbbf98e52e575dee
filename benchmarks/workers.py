"""Each rival behind the same few methods. `common.Worker` runs one and calls it through its pipes."""

import json
import sys
import time
from functools import partial
from itertools import batched

import numpy as np
from common import MODEL, WORK, peak_megabytes, seconds
from training import TheirTrainer  # noqa: F401 - a worker too

FIELDS = ["text", "rank", "topic"]


class Encoding:
    def bulk(self, texts):
        return seconds(self.encode, texts)

    def vectors(self, texts):
        return self.encode(texts).tolist()

    def singly(self, texts):
        return [seconds(self.encode, [text]) for text in texts]


class SentenceTransformers(Encoding):
    def __init__(self):
        from sentence_transformers import SentenceTransformer

        self.encode = SentenceTransformer(MODEL, device="cpu").encode


class OpenVinoInt8(Encoding):
    """sentence-transformers on the model that quantize_peer.py wrote."""

    def __init__(self, folder):
        from sentence_transformers import SentenceTransformer

        def load(config):
            options = {"file_name": "openvino/openvino_model_qint8_quantized.xml", "ov_config": config}
            return SentenceTransformer(folder, backend="openvino", device="cpu", model_kwargs=options)

        self._models = {"default": load({}), "f32": load({"INFERENCE_PRECISION_HINT": "f32"})}
        self.choose("default", 32)

    def choose(self, hint, batch_size):
        self.encode = partial(self._models[hint].encode, batch_size=batch_size)


class Float32(Encoding):
    def __init__(self, model=MODEL):
        from semsearch import Encoder

        self.encode = Encoder.load(model).encode


class AsIndexed(Encoding):
    def __init__(self, model=MODEL):
        from semsearch import Encoder

        self.encode = partial(Encoder.load(model, precision="auto").encode, role="passage", bulk=True)


class CrossEncoder(Encoding):
    def __init__(self):
        from sentence_transformers import CrossEncoder

        self.encode = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2", device="cpu").predict


class Reranker(Encoding):
    def __init__(self):
        from semsearch.encoding.reranker import Reranker

        self._reranker = Reranker()

    def encode(self, pairs):
        self._reranker.score([tuple(pair) for pair in pairs])


class Store:
    """Rows have an id, a text, and the fields `rank` and `topic`, and a hit brings them all.

    A filter is (field, low, high). `effort` is the rival's own setting for a search by vector.
    """

    def build(self, folder):
        """Return the seconds from rows in memory until the approximate index serves."""
        rows = json.loads((WORK / "rows.json").read_text())
        vectors = np.load(WORK / "vectors.npy")[: len(rows[0])]
        return seconds(self._build, folder, vectors, *rows)

    def run(self, vectors, filters, effort):
        """Return the seconds and the ids of each search by vector."""
        times, ids = [], []
        for vector, bounds in zip(np.array(vectors, np.float32), filters, strict=True):
            started = time.perf_counter()
            hits = self._search(vector, bounds, effort)
            times.append(time.perf_counter() - started)
            ids.append([int(id) for id in hits])
        return times, ids

    def keywords(self, texts):
        """Return the seconds of each keyword search."""
        return [seconds(self._keywords, text) for text in texts]

    def hybrid(self, texts, vectors, effort):
        """Return the seconds of each hybrid search, whose vector is given."""
        pairs = zip(texts, np.array(vectors, np.float32), strict=True)
        return [seconds(self._hybrid, text, vector, effort) for text, vector in pairs]

    def megabytes(self):
        return peak_megabytes()


class Semsearch(Store):
    def __init__(self):
        from semsearch import Document, Index

        self._document, self._open = Document, Index.open

    def _build(self, folder, vectors, texts, ranks, topics):
        rows = enumerate(zip(texts, ranks, topics, strict=True))
        documents = (self._document(text, str(id), {"rank": rank, "topic": topic}) for id, (text, rank, topic) in rows)
        with self._open(folder, create=True) as index:
            index.add(documents, vectors=vectors)

    def open(self, folder):
        self._index = self._open(folder)

    def _search(self, vector, bounds, effort):
        where = bounds and {bounds[0]: {"$gte": bounds[1], "$lt": bounds[2]}}
        return [hit.id for hit in self._index.search(vector, k=10, where=where)]

    def _keywords(self, text):
        return self._index.search(text, k=10, mode="keyword")

    def _hybrid(self, text, vector, effort):
        return self._index.search(text, k=10, mode="hybrid", vector=vector)


class Lance(Store):
    def __init__(self):
        import lancedb.index
        import pyarrow

        self._connect, self._kinds, self._arrow = lancedb.connect, lancedb.index, pyarrow

    def _build(self, folder, vectors, texts, ranks, topics):
        column = self._arrow.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        ids = [str(id) for id in range(len(texts))]
        rows = self._arrow.table({"id": ids, "text": texts, "rank": ranks, "topic": topics, "vector": column})
        table = self._connect(folder).create_table("rows", rows)
        table.create_index("vector", config=self._kinds.IvfRq(distance_type="cosine"))
        for field in ("rank", "topic"):
            table.create_index(field, config=self._kinds.BTree())

    def open(self, folder):
        self._table = self._connect(folder).open_table("rows")

    def index_words(self):
        self._table.create_index("text", config=self._kinds.FTS(), replace=True)

    def _search(self, vector, bounds, effort):
        search = self._table.search(vector).distance_type("cosine").nprobes(effort[0]).refine_factor(effort[1])
        if bounds:
            search = search.where(_condition(*bounds), prefilter=True)
        return search.select(["id", *FIELDS, "_distance"]).limit(10).to_arrow()["id"].to_pylist()

    def _hybrid(self, text, vector, effort):
        search = self._table.search(query_type="hybrid").vector(vector).text(text).distance_type("cosine")
        return search.nprobes(effort[0]).refine_factor(effort[1]).select(["id", *FIELDS]).limit(10).to_arrow()


class Zvec(Store):
    """An HNSW graph over int8 vectors, whose hits are scored again in float32."""

    _BATCH = 1024  # the most that one insert takes

    def __init__(self):
        import zvec

        self._zvec = zvec

    def _build(self, folder, vectors, texts, ranks, topics):
        zvec, kinds = self._zvec, self._zvec.DataType
        graph = zvec.HnswIndexParam(zvec.MetricType.IP, 16, 100, zvec.QuantizeType.INT8)
        inverted = zvec.InvertIndexParam(enable_range_optimization=True)
        fields = [zvec.FieldSchema(name, kinds.INT32, index_param=inverted) for name in ("rank", "topic")]
        schema = zvec.CollectionSchema(
            name="rows",
            fields=[zvec.FieldSchema("text", kinds.STRING), *fields],
            vectors=zvec.VectorSchema("vector", kinds.VECTOR_FP32, vectors.shape[1], graph),
        )
        collection = zvec.create_and_open(folder, schema)
        documents = (
            zvec.Doc(str(id), vectors={"vector": vector}, fields=dict(zip(FIELDS, values, strict=True)))
            for id, (vector, *values) in enumerate(zip(vectors, texts, ranks, topics, strict=True))
        )
        for batch in batched(documents, self._BATCH, strict=False):
            collection.insert(list(batch))
        collection.optimize()
        collection.flush()

    def open(self, folder):
        self._collection = self._zvec.open(folder, self._zvec.CollectionOption(read_only=True))

    def _search(self, vector, bounds, effort):
        settings = self._zvec.HnswQueryParam(ef=effort[0], is_using_refiner=True, scale_factor=effort[1])
        query = self._zvec.Query("vector", vector=vector, param=settings)
        hits = self._collection.query(query, topk=10, filter=bounds and _condition(*bounds), output_fields=FIELDS)
        return [hit.id for hit in hits]


class Bm25s(Store):
    """bm25s in memory, on its Numba backend, with English stems and stop words."""

    def __init__(self):
        import bm25s
        import Stemmer

        self._texts = json.loads((WORK / "rows.json").read_text())[0]
        self._tokenizer = bm25s.tokenization.Tokenizer(stemmer=Stemmer.Stemmer("english"))
        self._index = bm25s.BM25(backend="numba")
        self._index.index(
            self._tokenizer.tokenize(self._texts, return_as="tuple", show_progress=False), show_progress=False
        )

    def _keywords(self, text):
        terms = self._tokenizer.tokenize([text], update_vocab=False, show_progress=False)
        [rows], _ = self._index.retrieve(terms, k=10, n_threads=1, show_progress=False)
        return [self._texts[row] for row in rows]


def _condition(field, low, high):
    return f"{field} = {low}" if high == low + 1 else f"{field} >= {low} AND {field} < {high}"


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr
    rival = globals()[sys.argv[1]](*sys.argv[2:])
    for line in sys.stdin:
        method, arguments = json.loads(line)
        print(json.dumps(getattr(rival, method)(*arguments)), file=answers, flush=True)
