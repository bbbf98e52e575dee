"""Sends requests to one collection: within Milvus's limits, strongly consistent, and with clear errors."""

import base64
import json
import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import grpc
import numpy as np
from pymilvus import MilvusClient, MilvusException
from pymilvus.client.types import LoadState
from pymilvus.exceptions import ErrorCode

from semsearch._utils.addresses import TOKEN_VARIABLE, Address
from semsearch._utils.batching import batched, batched_by_weight
from semsearch._utils.threads import in_parallel
from semsearch.errors import NotFoundError, StorageError
from semsearch.store.milvus.schema import FORMAT_VERSION, Entity, listed, schema
from semsearch.store.serialization import model_from_json, model_to_json
from semsearch.types import ModelInfo, Vectors

REQUEST_BYTES = 24 << 20  # Milvus takes 64 MB each way
WHOLE_ROWS = 256  # in one reply, of rows that may have every column full
_PROPERTY = "semsearch"
_ANSWER_SECONDS = 4  # for a request that needs no work, with which every operation begins
_WORK_SECONDS = 60
_LOAD_SECONDS = 600
_REQUESTS_AT_ONCE = 4
_PAGE_ROWS = 8192
_LEAST_EFFORT = 256  # HNSW's ef
_VECTOR_INDEX = {"index_type": "AUTOINDEX", "metric_type": "IP"}
_WORD_INDEX = {"index_type": "SPARSE_INVERTED_INDEX", "metric_type": "BM25"}
# gRPC would share the socket of an idle client, which a server may have dropped for its pings.
_CHANNEL = {"grpc.use_local_subchannel_pool": 1}
_READING = {"consistency_level": "Strong", "timeout": _WORK_SECONDS}  # the default may miss recent writes


class Layout(NamedTuple):
    """What a collection's property records. Its dimension is fixed, so until the first write an empty one stands in."""

    model: ModelInfo | None
    dimension: int | None
    is_made: bool
    settings: Mapping[str, Any]
    version: int
    has_words: bool  # a full-text index, which format 1 and servers before 2.5 lack
    sample: Sequence[int] = (0, 0, 0)  # the documents, characters and files of one batch, which stand for all


class Collection:
    """A connection to one collection."""

    def __init__(self, address: Address) -> None:
        self.address, self._name, self._stand_in = address, address.collection, f"{address.collection}__unwritten"
        self._process = os.getpid()
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        self._is_open, self._is_loaded, self._loading = True, False, threading.Lock()
        with self._translated_errors():
            settings = {"db_name": address.database, "token": self._token, "timeout": _ANSWER_SECONDS}
            self._client = MilvusClient(address.server, dedicated=True, grpc_options=_CHANNEL, **settings)

    def layout(self) -> Layout:
        """Return the layout, and see that the collection is loaded."""
        with self._translated_errors():
            # The real one is asked for again, since another writer may just have put it in the stand-in's place.
            for name in (self._name, self._stand_in, self._name):
                if layout := self._describe(name):
                    with self._loading:
                        if layout.is_made and not self._is_loaded:
                            self._load(layout)
                    return layout
        raise NotFoundError(f'no index at "{self.address.text}"; make one with `semsearch index`, or create=True')

    def reserve(self) -> None:
        """Create the stand-in."""
        self._create(self._stand_in, Layout(None, None, False, {}, FORMAT_VERSION, self._server_is_at_least(2, 5)))

    def make(self, layout: Layout) -> None:
        """Create the collection in its stand-in's place."""
        self._create(self._name, layout._replace(is_made=True, has_words=self._server_is_at_least(2, 5)))
        with suppress(StorageError), self._translated_errors():  # a writer may lack the privilege, and it does no harm
            if self._describe(self._stand_in):
                self._client.drop_collection(self._stand_in, timeout=_WORK_SECONDS)

    def save_layout(self, layout: Layout) -> None:
        """Record this model and these settings, under the current format version."""
        name = self._name if layout.is_made else self._stand_in
        with self._translated_errors():
            self._client.alter_collection_properties(name, _properties(layout), timeout=_WORK_SECONDS)

    def get(self, keys: Sequence[str], columns: Sequence[str]) -> dict[str, Entity]:
        """Return those of these rows that exist. Requests that are sent together wait for the same time tick."""

        def query(batch: Sequence[str]) -> list[Entity]:
            return list(self._client.query(self._name, f"key in {listed(batch)}", ["key", *columns], **_READING))

        batches = list(batched(keys, WHOLE_ROWS if {"body", "vector"} & set(columns) else _PAGE_ROWS))
        with self._translated_errors():
            return {row["key"]: row for rows in in_parallel(query, batches, _REQUESTS_AT_ONCE) for row in rows}

    def scan(self, expression: str, columns: Sequence[str], row_bytes: int = 1) -> Iterator[list[Entity]]:
        """Yield pages of rows as of one moment. A plain query stops at 16,384 rows."""
        size = max(1, min(_PAGE_ROWS, REQUEST_BYTES // row_bytes))
        with self._translated_errors():
            # An iterator takes several requests, each of which waits for the server's clock. Most scans need but one.
            rows = self._client.query(self._name, expression, ["key", *columns], limit=size, **_READING)
            if len(rows) < size:
                yield from [list(rows)] * bool(rows)
                return
            pages = self._client.query_iterator(
                self._name,
                batch_size=size,
                filter=expression,
                output_fields=["key", *columns],
                reduce_stop_for_best=False,  # or else a reply grows with the number of segments, and passes the limit
                **_READING,
            )
            try:
                while page := pages.next():
                    yield list(page)
            finally:
                pages.close()

    def count(self, expression: str) -> int:
        """Return the number of rows that match."""
        with self._translated_errors():
            return int(self._client.query(self._name, expression, ["count(*)"], **_READING)[0]["count(*)"])

    def search(self, queries: Vectors, expression: str, limit: int, columns: Sequence[str]) -> list[list[Entity]]:
        """Return each query's nearest rows among those that match."""
        effort = {"metric_type": "IP", "params": {"ef": max(limit, _LEAST_EFFORT)}}
        with self._translated_errors():
            results = self._client.search(
                self._name,
                queries.tolist(),
                expression,
                limit,
                ["key", *columns],
                effort,
                anns_field="vector",
                **_READING,
            )
            return [[dict(hit["entity"]) for hit in hits] for hits in results]

    def search_words(self, words: str, expression: str, limit: int) -> dict[str, float]:
        """Return the BM25 of the best rows among those that match, by key and best first."""
        settings = {"anns_field": "terms", "search_params": {"metric_type": "BM25"}, **_READING}
        with self._translated_errors():
            [hits] = self._client.search(self._name, [words], expression, limit, ["key"], **settings)
            # Some releases of Milvus Lite give the score as a distance, below zero.
            return {hit["entity"]["key"]: abs(hit["distance"]) for hit in hits if hit["distance"]}

    def upsert(self, rows: Sequence[Entity], layout: Layout) -> None:
        """Write rows. One with no passage needs a vector too, and gets a random one: equal ones clog the graph."""
        generator, dimension = np.random.default_rng(), layout.dimension or 0
        rows = [{"words": ""} | row for row in rows] if layout.has_words else rows
        with self._translated_errors():
            for batch in batched_by_weight(rows, lambda row: _size(row) + 4 * dimension, REQUEST_BYTES):
                whole = [row if "vector" in row else row | {"vector": _noise(generator, dimension)} for row in batch]
                self._client.upsert(self._name, whole, timeout=_WORK_SECONDS)

    def delete(self, keys: Sequence[str]) -> None:
        """Delete these rows."""
        with self._translated_errors():
            for batch in batched(keys, _PAGE_ROWS):
                self._client.delete(self._name, filter=f"key in {listed(batch)}", timeout=_WORK_SECONDS)

    def close(self) -> None:
        """Close the connection, unless it is the parent's of a fork."""
        if self._is_open and self._process == os.getpid():
            self._is_open = False
            self._client.close()

    def _create(self, name: str, layout: Layout) -> None:
        columns = schema(layout.dimension or 2, with_words=layout.is_made and layout.has_words)
        with self._translated_errors():
            try:
                self._client.create_collection(name, schema=columns, properties=_properties(layout), **_READING)
            except MilvusException:
                if not self._describe(name):  # else another writer came first
                    raise

    def _server_is_at_least(self, *version: int) -> bool:
        with self._translated_errors():
            numbers = re.findall(r"\d+", self._client.get_server_version(timeout=_ANSWER_SECONDS))
        return tuple(map(int, numbers[:2])) >= version

    def _load(self, layout: Layout) -> None:
        """Create any missing index, which a killed writer may have left undone, and load the collection."""
        # Loading needs a privilege that readers may lack, and can reset the number of replicas.
        if self._client.get_load_state(self._name, timeout=_WORK_SECONDS)["state"] != LoadState.Loaded:
            by_digest = {"index_type": "INVERTED" if self._server_is_at_least(2, 4) else "Trie"}
            self._ensure_index("digest", by_digest)
            self._ensure_index("vector", _VECTOR_INDEX)
            if layout.has_words:
                self._ensure_index("terms", _WORD_INDEX)
            self._client.load_collection(self._name, timeout=_LOAD_SECONDS)
        self._is_loaded = True

    def _ensure_index(self, column: str, kind: Mapping[str, str]) -> None:
        existing = partial(self._client.list_indexes, self._name, field_name=column, timeout=_ANSWER_SECONDS)
        if not existing():
            index = self._client.prepare_index_params(column, **kind)
            try:
                self._client.create_index(self._name, index, sync=False, timeout=_WORK_SECONDS)
            except MilvusException:
                if not existing():  # else another reader came first
                    raise

    def _describe(self, name: str) -> Layout | None:
        try:
            # pymilvus logs a traceback for describing a missing collection. One that is loaded is known to exist.
            if not self._is_loaded and not self._client.has_collection(name, timeout=_ANSWER_SECONDS):
                return None
            description = self._client.describe_collection(name, timeout=_ANSWER_SECONDS)
        except MilvusException as error:
            if error.code == ErrorCode.COLLECTION_NOT_FOUND:
                return None
            raise
        try:
            notes = json.loads(description["properties"][_PROPERTY])
            version = int(notes["format"])
        except ValueError, TypeError, KeyError:
            raise StorageError(f'the collection "{name}" was not made by semsearch; name a new one') from None
        if version > FORMAT_VERSION:
            raise StorageError(
                f'the index "{self.address.text}" has format version {version}, newer than this release\'s '
                f"{FORMAT_VERSION}; upgrade semsearch"
            )
        model = model_from_json(notes["model"])
        dimension = model.dimension if model else notes["dimension"]
        rest = notes.get("settings", {}), version, notes.get("words", False), notes.get("sample", (0, 0, 0))
        return Layout(model, dimension, bool(notes["dimension"]), *rest)

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        if not self._is_open:
            raise StorageError(f'the index "{self.address.text}" is closed; open it again')
        if self._process != os.getpid():
            raise StorageError('a connection to Milvus does not survive a fork; start processes with "spawn"')
        try:
            yield
        except (MilvusException, grpc.RpcError) as error:
            self._is_loaded = False  # a restarted server may have let go of it
            reason = str(error.message if isinstance(error, MilvusException) else error.details())
            for secret in filter(None, (base64.b64encode(self._token.encode()).decode(), self._token)):
                reason = reason.replace(secret, "...")
            # The cause is left out, since its text could hold the token.
            raise StorageError(
                f'Milvus at "{self.address.text}" did not answer, or refused ({" ".join(reason.split()):.300}); '
                f"check that it is running and, if it asks for a login, the token in {TOKEN_VARIABLE}"
            ) from None


def _properties(layout: Layout) -> dict[str, str]:
    notes = {
        "format": FORMAT_VERSION,
        "model": model_to_json(layout.model),
        "dimension": layout.dimension if layout.is_made else None,
        "settings": dict(layout.settings),
        "words": layout.has_words,
        "sample": layout.sample,
    }
    return {_PROPERTY: json.dumps(notes)}


def _size(row: Entity) -> int:
    """Return an upper bound on a row's bytes, without its vector."""
    text = 4 * len(row["body"]) + len(row.get("words", ""))
    return 300 + text + 10 * (len(row["facts"]) + len(row["holders"])) + 50 * len(row["ordinals"])


def _noise(generator: np.random.Generator, dimension: int) -> Vectors:
    return np.asarray(generator.standard_normal(dimension, np.float32) / np.float32(dimension**0.5))
