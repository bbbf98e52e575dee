"""Reads the weights of each model family into a `Network`."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from semsearch.encoding.backends.onnx.network import Block, Classifier, Embeddings, Layer, Linear, Network
from semsearch.encoding.model.architectures import ARCHITECTURES, MODERNBERT
from semsearch.encoding.model.config import ModelConfig
from semsearch.encoding.model.files import weight_files
from semsearch.encoding.model.weights import read_weights
from semsearch.errors import ModelError
from semsearch.types import Vectors

_BASE_MODEL_PREFIX = re.compile(r"^(bert|distilbert|electra|model|mpnet|roberta)\.")


def read_network(config: ModelConfig) -> Network:
    """Return the network of a model that `has_graph` accepts. A cross-encoder's includes its classifier."""
    read = _read_modernbert if config.transformer["model_type"] == MODERNBERT else _read_bert
    return read(config.transformer, _Checkpoint(config), config.reads_pairs)


class _Checkpoint:
    """A model's weights by name."""

    def __init__(self, config: ModelConfig) -> None:
        self._model_name = config.location.name
        # Checkpoints saved with a task head prefix their names, and old ones say gamma and beta.
        self.weights = {
            _BASE_MODEL_PREFIX.sub("", name).replace(".gamma", ".weight").replace(".beta", ".bias"): weight
            for name, weight in read_weights(weight_files(config.folder)).items()
        }

    def __getitem__(self, name: str) -> Vectors:
        if name not in self.weights:
            raise ModelError(f'model "{self._model_name}" lacks the weight {name}; save or download it again')
        return self.weights[name]

    def linear(self, name: str, has_bias: bool = True) -> Linear:
        weight = self[f"{name}.weight"]
        return Linear(weight, self[f"{name}.bias"] if has_bias else np.zeros(len(weight), np.float32))


def _read_bert(settings: Mapping[str, Any], checkpoint: _Checkpoint, reads_pairs: bool) -> Network:
    names, linear = ARCHITECTURES[settings["model_type"]], checkpoint.linear
    layers, norm = [], linear("embeddings.LayerNorm")
    for prefix in map(names.layer.format, range(settings[names.layers_key])):
        projections = [linear(prefix + name) for name in names.query_key_value]
        attention = Block(norm, projections, linear(prefix + names.attention_output), normalizes_residual=True)
        norm, expand = linear(prefix + names.attention_norm), linear(prefix + names.expand)
        feed_forward = Block(norm, [expand], linear(prefix + names.contract), normalizes_residual=True)
        layers.append(Layer(attention, feed_forward))
        norm = linear(prefix + names.output_norm)
    head = names.classifier
    return Network(
        embeddings=Embeddings(
            words=checkpoint["embeddings.word_embeddings.weight"],
            positions=checkpoint["embeddings.position_embeddings.weight"],
            token_types=checkpoint.weights.get("embeddings.token_type_embeddings.weight"),
            padding_id=names.first_position(settings) - 1 if names.counts_from_padding else None,
        ),
        layers=layers,
        final_norm=norm,
        heads=settings[names.heads_key],
        activation=settings.get(names.activation_key, "gelu"),
        epsilon=settings.get("layer_norm_eps", 1e-12),
        classifier=Classifier(linear(head.dense), head.activation, linear(head.output)) if reads_pairs else None,
        relative_bias=checkpoint[names.relative_bias] if names.relative_bias else None,
    )


def _read_modernbert(settings: Mapping[str, Any], checkpoint: _Checkpoint, reads_pairs: bool) -> Network:
    def linear(name: str, kind: str) -> Linear:
        return checkpoint.linear(name, settings.get(f"{kind}_bias", False))

    def block(norm: str, fused: str, parts: int, output: str, kind: str) -> Block:
        projections = [*map(Linear, *(np.split(array, parts) for array in linear(fused, kind)), strict=True)]
        return Block(linear(norm, "norm"), projections, linear(output, kind), norm == "embeddings.norm")

    layers = []
    for number in range(settings["num_hidden_layers"]):
        prefix = f"layers.{number}."
        norm = f"{prefix}attn_norm" if number else "embeddings.norm"
        attention = block(norm, f"{prefix}attn.Wqkv", 3, f"{prefix}attn.Wo", "attention")
        feed_forward = block(f"{prefix}mlp_norm", f"{prefix}mlp.Wi", 2, f"{prefix}mlp.Wo", "mlp")
        layers.append(Layer(attention, feed_forward, *_window_and_theta(settings, number)))
    classifier = None
    if reads_pairs:
        classifier = Classifier(
            dense=linear("head.dense", "classifier"),
            activation=settings.get("classifier_activation", "gelu"),
            output=checkpoint.linear("classifier"),
            norm=linear("head.norm", "norm"),
            pools_mean=settings.get("classifier_pooling") == "mean",
        )
    return Network(
        embeddings=Embeddings(checkpoint["embeddings.tok_embeddings.weight"]),
        layers=layers,
        final_norm=linear("final_norm", "norm"),
        heads=settings["num_attention_heads"],
        activation=settings.get("hidden_activation", "gelu"),
        epsilon=settings.get("norm_eps", 1e-5),
        classifier=classifier,
    )


def _window_and_theta(settings: Mapping[str, Any], layer: int) -> tuple[int | None, float]:
    """Return a ModernBERT layer's attention settings, under the keys of transformers 5 or those of transformers 4."""
    if layer_types := settings.get("layer_types"):
        is_local = layer_types[layer] == "sliding_attention"
    else:
        is_local = layer % settings.get("global_attn_every_n_layers", 3) != 0
    theta = settings.get("global_rope_theta", 160_000.0)
    if is_local:
        theta = settings.get("local_rope_theta", 10_000.0) or theta  # null means the global one
    rotary = (settings.get("rope_parameters") or {}).get("sliding_attention" if is_local else "full_attention", {})
    return settings.get("local_attention", 128) // 2 if is_local else None, rotary.get("rope_theta", theta)
