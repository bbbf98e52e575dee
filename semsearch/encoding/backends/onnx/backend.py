"""The CPU runtime: a model's graph, built once and cached, in float32 or int8."""

import hashlib
import json
import os
import platform
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from semsearch._utils.threads import in_parallel
from semsearch.encoding.backends.onnx.batches import TokenIds, batches
from semsearch.encoding.backends.onnx.sessions import open_session, pack
from semsearch.encoding.backends.protocol import Deliver
from semsearch.encoding.cache import cached_folder
from semsearch.encoding.model.config import ModelConfig
from semsearch.encoding.model.tokenizer import Tokenizer
from semsearch.errors import ModelError
from semsearch.types import ModelInfo, Role, Vectors

_GRAPH_VERSION = 3  # raise it when the graph or its calibration changes
_GRAPH = "graph.onnx"
_BATCHES_FOR_OWN_SESSION = 3  # for each core; fewer do not repay opening one
_LATENCY_THREADS = 4  # one short text has too little work for more


class OnnxBackend:
    def __init__(
        self, description: ModelConfig, model: ModelInfo, tokens: Tokenizer, cores: int, *, in_int8: bool
    ) -> None:
        self._description, self._model, self._tokens, self._cores = description, model, tokens, cores
        self._in_int8 = in_int8
        self._shared: dict[tuple[int, int], onnxruntime.InferenceSession] = {}
        self._opening: dict[tuple[int, int], threading.Lock] = {}
        self._idle: list[onnxruntime.InferenceSession] = []

    def run(self, texts: Sequence[str], role: Role | None, deliver: Deliver) -> None:
        head, skip = self._description.head, self._tokens.unpooled(role)
        self.each_batch(self._tokens.ids(texts, role), lambda positions, states: deliver(positions, head(states, skip)))

    def each_batch(self, rows: Sequence[Sequence[int]], take: Callable[[list[int], Vectors], None]) -> None:
        """Hand over the last layer's token states, with their rows' positions."""
        work = list(batches(rows))

        def run(batch: tuple[list[int], TokenIds]) -> None:
            with self._session(len(work)) as session:
                [states] = session.run(None, {"ids": batch[1]})
            take(batch[0], states)

        in_parallel(run, work, self._cores)

    @cached_property
    def verdict(self) -> dict[str, Any]:
        """What the fidelity check found, for an int8 graph."""
        return dict(json.loads((self._folder() / "verdict.json").read_bytes()))

    @contextmanager
    def _session(self, batch_count: int) -> Iterator[onnxruntime.InferenceSession]:
        """Threads that share a session pass its buffers from one core's cache to another's, which costs a sixth."""
        if batch_count < _BATCHES_FOR_OWN_SESSION * self._cores:
            threads = min(self._cores, _LATENCY_THREADS) if batch_count == 1 else 1
            key = threads, os.getpid()  # a session's threads do not survive a fork
            with self._opening.setdefault(key, threading.Lock()):
                if key not in self._shared:
                    self._shared[key] = self._open(threads)
            yield self._shared[key]
            return
        try:
            session = self._idle.pop()  # the last one in is most likely this thread's own
        except IndexError:
            with self._opening.setdefault((1, os.getpid()), threading.Lock()):
                session = self._open(1)
        yield session
        self._idle.append(session)

    def _open(self, threads: int) -> onnxruntime.InferenceSession:
        for _ in range(2):  # a damaged graph is built again
            folder = self._folder()
            try:
                return open_session(folder / _GRAPH, threads=threads)
            except Exception as error:  # the runtime's errors share no class
                shutil.rmtree(folder, ignore_errors=True)
                reason = str(error).partition("\n")[0]
        raise ModelError(f"the model's graph does not load ({reason}); free some space, or set SEMSEARCH_CACHE")

    def _folder(self) -> Path:
        # A graph is laid out for, and checked on, one kind of CPU and one runtime. Several may share a cache.
        machine = platform.machine(), np.show_config("dicts")["SIMD Extensions"], onnxruntime.__version__
        kind = "int8" if self._in_int8 else "pairs" if self._description.reads_pairs else "float32"
        digest = hashlib.sha256(repr((machine, _GRAPH_VERSION)).encode()).hexdigest()[:8]
        try:
            return cached_folder(f"{self._model.fingerprint}-{kind}-{digest}", self._build)
        except OSError as error:
            raise ModelError(
                f"the model's graph could not be cached ({error}); free some space, or set SEMSEARCH_CACHE"
            ) from error

    def _build(self, folder: Path) -> None:
        from semsearch.encoding.backends.onnx.calibration import build_int8
        from semsearch.encoding.backends.onnx.transformer import Float32, Transformer

        draft = folder / "draft.onnx"
        if self._in_int8:
            build_int8(draft, self._description, self._tokens)
        else:
            Transformer(self._description).write(draft, Float32())
        pack(draft, folder / _GRAPH)
        if self._description.identify() != self._model:  # the folder is named for the weights as they were
            raise ModelError(f'model "{self._model.name}" was changed after it was loaded; load it again')
