"""The torch runtime: GPUs, and the architectures that the CPU graph lacks."""

import copy
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from semsearch._utils.batching import by_length
from semsearch._utils.threads import in_background
from semsearch.encoding.backends.fidelity import compare, sample_texts
from semsearch.encoding.backends.protocol import Deliver
from semsearch.encoding.model.config import ModelConfig
from semsearch.encoding.model.network import is_out_of_memory, load_transformer, require_device
from semsearch.encoding.model.pooling import pool_tensor
from semsearch.encoding.model.tokenizer import Tokenizer
from semsearch.errors import ModelError
from semsearch.types import Role, Vectors

_CPU_TOKENS, _GPU_TOKENS = 1024, 65_536  # in a batch, padding included
_CHUNK_CHARACTERS = 250_000  # tokenized while the chunk before is computed
_SHORTEST_SHARE = 0.75  # of a batch's longest text, which bounds the padding


class TorchRuntime:
    """Runs a transformer through torch, in padded batches of texts of similar length."""

    def __init__(self, config: ModelConfig, tokenizer: Tokenizer, device: str) -> None:
        self._config, self._tokenizer, self._device = config, tokenizer, require_device(device)
        self._batch_tokens = _CPU_TOKENS if device == "cpu" else _GPU_TOKENS
        self._exact: TorchRuntime | None = None
        try:
            self.network = load_transformer(config).to(device).eval()
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise self._out_of_memory() from error

    def in_half_precision(self) -> TorchRuntime:
        """Return a copy in the first 16-bit type that passes the fidelity check, or else this runtime."""
        checks = sample_texts(held_out=True)
        exact = [self._vectors(texts) for texts in checks]
        for kind in (torch.float16, torch.bfloat16):
            half = copy.copy(self)
            try:
                half.network = copy.deepcopy(self.network).to(kind)
                faithful = compare(exact, [half._vectors(texts) for texts in checks]).faithful
            except RuntimeError, TypeError:  # the device lacks the type, or the room
                continue
            if faithful:
                half._exact = self
                return half
        return self

    def run(self, texts: Sequence[str], role: Role | None, deliver: Deliver) -> None:
        chunks = list(by_length(texts, _CHUNK_CHARACTERS))
        skip = self._tokenizer.unpooled(role)
        chunk_texts = [[texts[row] for row in chunk] for chunk in chunks]
        tokenized = in_background(self._tokenizer.ids, chunk_texts[0], role)
        for chunk, following in zip(chunks, [*chunk_texts[1:], []], strict=True):
            rows, tokenized = tokenized.result(), in_background(self._tokenizer.ids, following, role)
            for batch in self._batches(rows):
                deliver([chunk[row] for row in batch], self._encode([rows[row] for row in batch], skip))

    def _vectors(self, texts: Sequence[str]) -> Vectors:
        vectors = np.empty((len(texts), self._config.head.dimension(self._config.width)), np.float32)
        self.run(texts, "passage", vectors.__setitem__)
        return vectors

    def _batches(self, rows: Sequence[Sequence[int]]) -> Iterator[list[int]]:
        batch: list[int] = []
        for row in sorted(range(len(rows)), key=lambda row: -len(rows[row])):
            width = len(rows[batch[0]]) if batch else 0
            if width * (len(batch) + 1) > self._batch_tokens or len(rows[row]) < _SHORTEST_SHARE * width:
                yield batch
                batch = []
            batch.append(row)
        yield batch

    def _encode(self, rows: Sequence[Sequence[int]], skip: int) -> Vectors:
        """Encode rows of token ids, longest first. A batch that runs out of memory is halved."""
        try:
            vectors: Vectors = self._pooled(rows, skip)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if len(rows) == 1:
                raise self._out_of_memory() from error
        else:
            overflowed = np.flatnonzero(~np.isfinite(vectors).all(axis=1)).tolist()
            if self._exact and overflowed:
                vectors[overflowed] = self._exact._encode([rows[row] for row in overflowed], skip)
            return vectors
        # Only here, outside the handler, has the failed batch let go of its memory.
        half = len(rows) // 2
        self._batch_tokens = min(self._batch_tokens, half * len(rows[0]))
        return np.concatenate([self._encode(rows[:half], skip), self._encode(rows[half:], skip)])

    @torch.inference_mode()
    def _pooled(self, rows: Sequence[Sequence[int]], skip: int) -> Vectors:
        """Run one batch. It is pooled on the device, since token states take longer to fetch than to compute."""
        lengths = [len(row) for row in rows]
        is_token = np.arange(lengths[0]) < np.array(lengths)[:, None]
        ids = np.full(is_token.shape, self._config.transformer.get("pad_token_id") or 0, np.int64)
        ids[is_token] = [id for row in rows for id in row]
        inputs = {"input_ids": ids, "attention_mask": is_token.astype(np.int64)}
        output = self.network(**{name: torch.from_numpy(array).to(self._device) for name, array in inputs.items()})
        states, head = output.last_hidden_state.float().flatten(0, 1), self._config.head
        starts, skips = [row * lengths[0] for row in range(len(rows))], [skip] * len(rows)
        pooled = [pool_tensor(states, mode, starts, lengths, skips) for mode in head.pooling]
        return head.after_pooling([vectors.cpu().numpy() for vectors in pooled])

    def _out_of_memory(self) -> ModelError:
        return ModelError(
            f'the device "{self._device}" has too little free memory for this model; use the device "cpu"'
        )
