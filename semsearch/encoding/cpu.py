"""The CPU runtime: a model's graph, built once and cached, in float32 or int8."""

import hashlib
import json
import os
import platform
import shutil
import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from semsearch.cores import core_count
from semsearch.encoding.batches import TokenIds
from semsearch.encoding.cache import cached_folder
from semsearch.encoding.description import Description
from semsearch.encoding.sessions import open_session
from semsearch.encoding.tokens import Tokens
from semsearch.errors import ModelError
from semsearch.records import Model, Vectors

_GRAPH_VERSION = 1  # raise it when the graph or its calibration changes
_LATENCY_THREADS = 4  # one short text has too little work for more


class GraphRuntime:
    batch_tokens = 512

    def __init__(self, name: str, build: Callable[[Path], None]) -> None:
        self.workers = core_count()
        self._name = f"{name}-v{_GRAPH_VERSION}"
        self._build = build
        self._sessions: dict[tuple[int, int], onnxruntime.InferenceSession] = {}
        self._opening: dict[tuple[int, int], threading.Lock] = {}

    def states(self, ids: TokenIds, *, alone: bool) -> Vectors:
        states: Vectors = self._session(alone).run(None, {"ids": ids})[0]
        return states

    def _session(self, alone: bool) -> onnxruntime.InferenceSession:
        threads = min(self.workers, _LATENCY_THREADS) if alone else 1
        key = threads, os.getpid()  # a session's threads do not survive a fork
        with self._opening.setdefault(key, threading.Lock()):
            if key not in self._sessions:
                self._sessions[key] = self._open(threads)
        return self._sessions[key]

    @cached_property
    def verdict(self) -> dict[str, Any]:
        """What the fidelity check found, for an int8 graph."""
        return dict(json.loads((self._folder() / "verdict.json").read_bytes()))

    def _folder(self) -> Path:
        try:
            return cached_folder(self._name, self._build)
        except OSError as error:
            raise ModelError(
                f"the model's graph could not be cached ({error}); free some space, or set SEMSEARCH_CACHE"
            ) from error

    def _open(self, threads: int) -> onnxruntime.InferenceSession:
        folder = self._folder()
        try:
            return open_session(folder, threads=threads)
        except Exception:  # the runtime's errors share no class; a damaged graph is built again
            shutil.rmtree(folder, ignore_errors=True)
            return open_session(self._folder(), threads=threads)


def float32_runtime(description: Description, model: Model) -> GraphRuntime:
    def build(folder: Path) -> None:
        from semsearch.encoding.graph import Transformer

        Transformer(description).write(folder)
        _check_unchanged(description, model)

    return GraphRuntime(f"{model.fingerprint}-{'pairs' if description.reads_pairs else 'float32'}", build)


def int8_runtime(description: Description, model: Model, tokens: Tokens) -> GraphRuntime:
    def build(folder: Path) -> None:
        from semsearch.encoding.calibration import build_int8

        build_int8(folder, description, tokens)
        _check_unchanged(description, model)

    # A verdict holds for one kind of CPU and one runtime, and a cache can be shared among several.
    machine = platform.machine(), np.show_config("dicts")["SIMD Extensions"], onnxruntime.__version__
    return GraphRuntime(f"{model.fingerprint}-int8-{hashlib.sha256(repr(machine).encode()).hexdigest()[:8]}", build)


def _check_unchanged(description: Description, model: Model) -> None:
    """A graph is cached under the fingerprint taken at loading, and must not hold other weights."""
    if description.identify() != model:
        raise ModelError(f'model "{model.name}" was changed after it was loaded; load it again')
