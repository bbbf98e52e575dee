"""Which of this machine's runtimes does a job. Each is set up when it is first needed."""

from __future__ import annotations

import shutil
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from semsearch.encoding.backends.protocol import Backend
from semsearch.encoding.model.architectures import ARCHITECTURES
from semsearch.encoding.model.config import ModelConfig
from semsearch.encoding.model.hub import weight_files
from semsearch.encoding.model.tokenizer import Tokenizer
from semsearch.errors import ModelError, require_torch
from semsearch.types import ModelInfo, Precision

if TYPE_CHECKING:
    from semsearch.encoding.backends.onnx.backend import OnnxBackend
    from semsearch.encoding.backends.torch import TorchBackend

_WORTHWHILE_SPEEDUP = 1.1


class BackendSelector:
    def __init__(
        self, description: ModelConfig, model: ModelInfo, precision: Precision, device: str, cores: int
    ) -> None:
        self.precision, self.device = precision, device
        self._description, self._model, self._cores = description, model, cores

    def for_job(self, bulk: bool) -> Backend:
        may_be_rough = self.precision == "auto" and bulk
        if self.precision == "int8":
            return self._checked_int8()
        if self.device not in ("auto", "cpu") or (self.device == "auto" and bulk and self._has_gpu):
            return self._gpu_in_half if may_be_rough else self._gpu
        if may_be_rough and self._has_graph:
            verdict = self._int8.verdict
            if verdict["faithful"] and verdict["speedup"] >= _WORTHWHILE_SPEEDUP:
                return self._int8
        return self._float32

    def _checked_int8(self) -> Backend:
        if not self._has_graph:
            raise ModelError(
                f'model "{self._model.name}" cannot run in int8, which needs a BERT-family model in '
                'safetensors; use the precision "float32"'
            )
        if not self._int8.verdict["faithful"]:
            raise ModelError(
                f'model "{self._model.name}" is not faithful in int8 on this CPU '
                f'(mean cosine {self._int8.verdict["mean"]:.4f}); use the precision "float32"'
            )
        return self._int8

    @cached_property
    def tokens(self) -> Tokenizer:
        return Tokenizer(self._description)

    @cached_property
    def _has_graph(self) -> bool:
        config = self._description.config
        architecture = ARCHITECTURES.get(config.get("model_type", ""))
        in_safetensors = weight_files(self._description.folder)[0].suffix == ".safetensors"
        return bool(architecture and architecture.covers(config) and in_safetensors and find_spec("onnxruntime"))

    @cached_property
    def _has_gpu(self) -> bool:
        # Importing torch takes seconds, so look for the driver first.
        if not (shutil.which("nvidia-smi") and find_spec("torch") and find_spec("transformers")):
            return False
        from semsearch.encoding.model.network import has_device

        return has_device("cuda")

    @cached_property
    def _gpu(self) -> TorchBackend:
        device = "cuda" if self.device == "auto" else self.device
        return self._in_torch(device, f'the device "{device}" was asked for')

    @cached_property
    def _gpu_in_half(self) -> Backend:
        return self._gpu.in_half_precision()

    @cached_property
    def _float32(self) -> Backend:
        if not self._has_graph:
            return self._in_torch("cpu", f'model "{self._model.name}" runs only through transformers')
        return self._as_graph(in_int8=False)

    @cached_property
    def _int8(self) -> OnnxBackend:
        return self._as_graph(in_int8=True)

    def _as_graph(self, *, in_int8: bool) -> OnnxBackend:
        from semsearch.encoding.backends.onnx.backend import OnnxBackend

        return OnnxBackend(self._description, self._model, self.tokens, self._cores, in_int8=in_int8)

    def _in_torch(self, device: str, reason: str) -> TorchBackend:
        require_torch(reason)
        from semsearch.encoding.backends.torch import TorchBackend

        return TorchBackend(self._description, self.tokens, device)
