"""A cross-encoder, which reads a query and a passage together, on the CPU graph."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from safetensors import safe_open

from semsearch._utils.threads import core_count
from semsearch.encoding.model.config import describe
from semsearch.encoding.model.hub import locate, weight_files
from semsearch.encoding.model.tokenizer import Tokenizer
from semsearch.types import Vectors

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_HEAD = ("bert.pooler.dense.weight", "bert.pooler.dense.bias", "classifier.weight", "classifier.bias")


class Reranker:
    def __init__(self) -> None:
        from semsearch.encoding.backends.onnx.backend import OnnxBackend

        description = replace(describe(locate(RERANKER)), reads_pairs=True)
        with safe_open(weight_files(description.folder)[0], "numpy") as weights:
            self._head = [weights.get_tensor(key) for key in _HEAD]
        self._tokens = Tokenizer(description)
        self._runtime = OnnxBackend(description, description.identify(), self._tokens, core_count(), in_int8=False)

    def score(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        """A logit for each query and passage: above 0, the passage more likely answers than not."""
        pool, pool_bias, classifier, bias = self._head
        scores = np.empty(len(pairs), np.float32)

        def take(positions: list[int], states: Vectors) -> None:
            scores[positions] = (np.tanh(states[:, :1] @ pool.T + pool_bias) @ classifier.T + bias).ravel()

        self._runtime.each_batch(self._tokens.pair_ids(pairs), take)
        return scores
