"""Scores a query and a passage together with a cross-encoder, on the CPU graph."""

import os
from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np

from semsearch._utils.threads import core_count
from semsearch.encoding.model.architectures import MODEL_TYPES, has_graph
from semsearch.encoding.model.config import ModelConfig, load_config
from semsearch.encoding.model.tokenizer import Tokenizer
from semsearch.errors import ModelError
from semsearch.types import Vectors

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


class Reranker:
    """A cross-encoder. It is safe to share among threads.

    Args:
        model: The Hugging Face name or the folder of a sequence classifier with one output.

    Raises:
        ModelError: The model cannot be found, is no such classifier, or has an architecture that the graph lacks.
    """

    def __init__(self, model: str | os.PathLike[str] = RERANKER) -> None:
        config = load_config(os.fspath(model), reads_pairs=True)
        _check_cross_encoder(config)
        from semsearch.encoding.backends.onnx.backend import OnnxBackend

        self._name, self._tokenizer = config.location.name, Tokenizer(config)
        self._backend = OnnxBackend(config, config.identify(), self._tokenizer, core_count(), in_int8=False)

    def score(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        """Return the model's logit for each pair of a query and a passage. A higher one means a better answer."""
        scores = np.empty(len(pairs), np.float32)
        self._backend.run_ids(self._tokenizer.pair_ids(pairs), scores.put, reread=False)
        if not np.isfinite(scores).all():
            raise ModelError(f'model "{self._name}" gives scores that are not finite; check its weights')
        return scores


def _check_cross_encoder(config: ModelConfig) -> None:
    settings = config.transformer
    classes = settings.get("architectures") or ["model of no stated class"]
    labels = len(settings.get("id2label") or ()) or settings.get("num_labels", 2)
    if not any(name.endswith("ForSequenceClassification") for name in classes):
        problem = f"it is a {classes[0]}, not a cross-encoder"
    elif labels != 1:
        problem = f"it gives {labels} scores for each pair, and ranking needs one"
    elif (model_type := settings.get("model_type")) not in MODEL_TYPES:
        problem = f"semsearch lacks its architecture, {model_type}, and has {', '.join(MODEL_TYPES)}"
    elif not has_graph(settings):
        problem = f"semsearch lacks its variant of {model_type}"
    elif config.prompts[None]:
        problem = "it needs a prompt"
    else:
        problem = ""
    if problem:
        raise ModelError(f'model "{config.location.name}" cannot rerank: {problem}; try "{RERANKER}"')
    if not find_spec("onnxruntime"):
        raise ModelError("reranking needs onnxruntime, which is not installed; search without reranking")
