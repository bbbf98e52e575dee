"""The CPU back end: runs a model's graph, in float32 or int8, which is built once and cached."""

import hashlib
import json
import platform
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime

from semsearch._utils.threads import in_parallel
from semsearch.encoding.backends.onnx.batches import TokenIds, batches
from semsearch.encoding.backends.onnx.sessions import SessionPool, pack
from semsearch.encoding.backends.protocol import Deliver
from semsearch.encoding.cache import FolderState, cached_folder, folder_state
from semsearch.encoding.model.config import ModelConfig
from semsearch.encoding.model.tokenizer import Tokenizer
from semsearch.errors import ModelError
from semsearch.types import ModelInfo, Role, Vectors

_GRAPH_VERSION = 4  # raise it when the graph or its calibration changes
_GRAPH = "graph.onnx"
_VERDICT = "verdict.json"
_ATTEMPTS = 3


class _VerifiedGraph(NamedTuple):
    """A cached graph that matched its checksums while its files were in this state."""

    folder: Path
    state: FolderState
    was_reread: bool
    sessions: SessionPool

    def is_unchanged(self) -> bool:
        return folder_state(self.folder) == self.state


class OnnxBackend:
    """Runs one model on ONNX Runtime. Threads may share it. It holds no lock, so a fork cannot leave one held."""

    def __init__(
        self, config: ModelConfig, model: ModelInfo, tokenizer: Tokenizer, cores: int, *, in_int8: bool
    ) -> None:
        self._config, self._model, self._tokenizer, self._cores = config, model, tokenizer, cores
        self._in_int8 = in_int8
        self._graph: _VerifiedGraph | None = None

    def run(self, texts: Sequence[str], role: Role | None, deliver: Deliver) -> None:
        """Encode the texts, and deliver each batch's vectors with their positions."""
        head, skip = self._config.head, self._tokenizer.unpooled(role)
        rows = self._tokenizer.ids(texts, role)
        self.run_ids(rows, lambda positions, states: deliver(positions, head(states, skip)), reread=role != "query")

    def run_ids(
        self, rows: Sequence[Sequence[int]], take: Callable[[list[int], Vectors], None], *, reread: bool
    ) -> None:
        """Run the graph on rows of token ids, and hand each batch's positions and output to `take`.

        `reread` is for output that may be stored. The first such job reads the whole graph against its checksums,
        even if the files seem untouched.
        """
        work = list(batches(rows))
        if work:
            self._verified_graph(reread)  # once, and not in each thread
        in_parallel(lambda batch: take(batch[0], self._run_batch(batch[1], len(work), reread)), work, self._cores)

    @property
    def verdict(self) -> dict[str, Any]:
        """The result of an int8 graph's fidelity check: `faithful`, the `mean` cosine and the `speedup`."""
        return dict(json.loads((self._verified_graph(reread=False).folder / _VERDICT).read_bytes()))

    def _run_batch(self, ids: TokenIds, batch_count: int, reread: bool) -> Vectors:
        # Sessions map the weights' file, so damage to it reaches those that are already open.
        for _ in range(_ATTEMPTS):
            graph = self._verified_graph(reread)
            try:
                with graph.sessions.borrow(batch_count) as session:
                    output: Vectors = session.run(None, {"ids": ids})[0]
                if graph.is_unchanged():
                    return output
            except Exception as error:  # the runtime's errors share no class
                if self._verified_graph(reread=True).state == graph.state:
                    reason = str(error).partition("\n")[0]
                    raise ModelError(
                        f'model "{self._model.name}" does not run ({reason}); '
                        "free some memory, or save or download the model again"
                    ) from error
        raise ModelError(f'the graph in "{graph.folder}" keeps changing; set SEMSEARCH_CACHE to another folder')

    def _verified_graph(self, reread: bool) -> _VerifiedGraph:
        known = self._graph
        if known and (known.was_reread or not reread) and known.is_unchanged():
            return known
        try:
            folder = cached_folder(self._cache_name(), self._build, reread=reread)
        except OSError as error:
            raise ModelError(
                f"the model's graph could not be cached ({error}); free some space, or set SEMSEARCH_CACHE"
            ) from error
        state = folder_state(folder)
        sessions = known.sessions if known and known.state == state else SessionPool(folder / _GRAPH, self._cores)
        self._graph = graph = _VerifiedGraph(folder, state, reread, sessions)
        return graph

    def _cache_name(self) -> str:
        # A graph is laid out for, and checked on, one kind of CPU and one runtime. Several may share a cache.
        machine = platform.machine(), np.show_config("dicts")["SIMD Extensions"], onnxruntime.__version__
        kind = "int8" if self._in_int8 else "pairs" if self._config.reads_pairs else "float32"
        digest = hashlib.sha256(repr((machine, _GRAPH_VERSION)).encode()).hexdigest()[:8]
        return f"{self._model.fingerprint}-{kind}-{digest}"

    def _build(self, folder: Path) -> None:
        from semsearch.encoding.backends.onnx.calibration import write_int8_graph
        from semsearch.encoding.backends.onnx.families import read_network
        from semsearch.encoding.backends.onnx.products import Float32
        from semsearch.encoding.backends.onnx.transformer import write_graph

        draft, network = folder / "draft.onnx", read_network(self._config)
        if self._in_int8:
            verdict = write_int8_graph(draft, self._config, network, self._tokenizer)
            (folder / _VERDICT).write_text(json.dumps(verdict))
        else:
            write_graph(draft, self._config, network, Float32())
        del network  # packing loads the weights once more
        pack(draft, folder / _GRAPH)
        if self._config.identify() != self._model:  # the folder is named for the weights as they were
            raise ModelError(f'model "{self._model.name}" was changed after it was loaded; load it again')
