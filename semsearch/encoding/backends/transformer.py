"""The back end for transformers. It gives each job to a runtime: the CPU graph, torch, or Dask's workers."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from semsearch._utils.batching import batched
from semsearch._utils.threads import core_count
from semsearch.encoding.backends.protocol import Backend, Deliver, OnDone, Runtime, RuntimeOptions
from semsearch.encoding.model.architectures import has_graph
from semsearch.encoding.model.config import ModelConfig, read_config, read_settings
from semsearch.encoding.model.files import Location, weight_files
from semsearch.encoding.model.tokenizer import Tokenizer
from semsearch.errors import ModelError, require_torch
from semsearch.types import ModelInfo, Role, Span, Vectors

if TYPE_CHECKING:
    from semsearch.encoding.backends.dask import DaskRuntime
    from semsearch.encoding.backends.onnx.backend import OnnxBackend
    from semsearch.encoding.backends.torch import TorchRuntime

_TEXTS_AT_ONCE = 16384  # bounds the memory that token ids take
_MIN_INT8_SPEEDUP = 1.1


def check(location: Location, stored: ModelInfo | None) -> None:
    """Refuse a model whose settings cannot be followed."""
    read_settings(location, stored)


def load(location: Location, options: RuntimeOptions, stored: ModelInfo | None) -> TransformerBackend:
    """Return the back end for the model in a folder."""
    return TransformerBackend(read_config(location, stored), options)


class TransformerBackend(Backend):
    """A transformer and its tokenizer. Each runtime is set up when a job first needs it."""

    def __init__(self, config: ModelConfig, options: RuntimeOptions, cores: int | None = None) -> None:
        self.model, self.max_length = config.identify(), config.max_length
        self._config, self._options, self._cores = config, options, cores or core_count()

    def encode(self, texts: list[str], *, role: Role | None, bulk: bool, on_done: OnDone) -> Vectors:
        run = partial(self._dask.run, bulk=bulk) if self._options.client else self.runtime(bulk=bulk).run
        vectors = np.empty((len(texts), self.model.dimension), np.float32)
        for rows in batched(range(len(texts)), _TEXTS_AT_ONCE):
            rows_by_text: dict[str, list[int]] = defaultdict(list)  # a repeated text is encoded once
            for row in rows:
                rows_by_text[texts[row]].append(row)
            run(list(rows_by_text), role, _filler(vectors, list(rows_by_text.values()), on_done))
        return vectors

    def split(self, texts: list[str], max_tokens: int) -> list[list[Span]]:
        return self.tokenizer.chunker.split(texts, max_tokens)

    def count_tokens(self, texts: list[str]) -> int:
        return sum(map(len, self.tokenizer.ids(texts, None)))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self._config)

    def runtime(self, *, bulk: bool) -> Runtime:
        """Return the runtime on this machine for a large job or a small one."""
        precision, device, _ = self._options
        may_round = precision == "auto" and bulk
        if precision == "int8":
            return self._checked_int8()
        if device not in ("auto", "cpu") or (device == "auto" and bulk and self._has_gpu):
            return self._gpu_in_half if may_round else self._gpu
        if may_round and self._has_graph:
            verdict = self._int8.verdict
            if verdict["faithful"] and verdict["speedup"] >= _MIN_INT8_SPEEDUP:
                return self._int8
        return self._float32

    def _checked_int8(self) -> Runtime:
        if not self._has_graph:
            raise ModelError(
                f'model "{self.model.name}" cannot run in int8, which needs a BERT-family model in '
                'safetensors; use the precision "float32"'
            )
        if not self._int8.verdict["faithful"]:
            raise ModelError(
                f'model "{self.model.name}" is not faithful in int8 on this CPU '
                f'(mean cosine {self._int8.verdict["mean"]:.4f}); use the precision "float32"'
            )
        return self._int8

    @cached_property
    def _has_graph(self) -> bool:
        in_safetensors = weight_files(self._config.folder)[0].suffix == ".safetensors"
        return has_graph(self._config.transformer) and in_safetensors and bool(find_spec("onnxruntime"))

    @cached_property
    def _has_gpu(self) -> bool:
        # Importing torch takes seconds, so look for the driver first.
        if not (shutil.which("nvidia-smi") and find_spec("torch") and find_spec("transformers")):
            return False
        from semsearch.encoding.model.network import has_device

        return has_device("cuda")

    @cached_property
    def _gpu(self) -> TorchRuntime:
        device = "cuda" if self._options.device == "auto" else self._options.device
        return self._in_torch(device, f'the device "{device}" was asked for')

    @cached_property
    def _gpu_in_half(self) -> Runtime:
        return self._gpu.in_half_precision()

    @cached_property
    def _float32(self) -> Runtime:
        if not self._has_graph:
            return self._in_torch("cpu", f'model "{self.model.name}" runs only through transformers')
        return self._as_graph(in_int8=False)

    @cached_property
    def _int8(self) -> OnnxBackend:
        return self._as_graph(in_int8=True)

    @cached_property
    def _dask(self) -> DaskRuntime:
        from semsearch.encoding.backends.dask import DaskRuntime

        return DaskRuntime(self._options.client, self._config.location, self.model, self._options)

    def _as_graph(self, *, in_int8: bool) -> OnnxBackend:
        from semsearch.encoding.backends.onnx.backend import OnnxBackend

        return OnnxBackend(self._config, self.model, self.tokenizer, self._cores, in_int8=in_int8)

    def _in_torch(self, device: str, reason: str) -> TorchRuntime:
        require_torch(reason)
        from semsearch.encoding.backends.torch import TorchRuntime

        return TorchRuntime(self._config, self.tokenizer, device)


def _filler(vectors: Vectors, rows_of_text: Sequence[list[int]], on_done: OnDone) -> Deliver:
    """Return a function that copies each distinct text's vector to all the rows that hold that text."""

    def deliver(positions: Sequence[int], done: Vectors) -> None:
        groups = [rows_of_text[position] for position in positions]
        rows = [row for group in groups for row in group]
        vectors[rows] = done[[number for number, group in enumerate(groups) for _ in group]]
        on_done(len(rows))

    return deliver
