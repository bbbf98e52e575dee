"""The architectures that the CPU graph covers: the BERT family, as each member's differences, and ModernBERT."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

# The values of config.json that the graph has an operator for.
_BERT_ACTIVATIONS = ("gelu", "gelu_new", "gelu_pytorch_tanh", "relu")
_MODERNBERT_ACTIVATIONS = (*_BERT_ACTIVATIONS, "silu")


class ClassifierNames(NamedTuple):
    """A cross-encoder's head: the names of its two linear layers, and the activation between them."""

    dense: str = "classifier.dense"
    activation: str = "tanh"
    output: str = "classifier.out_proj"


@dataclass(frozen=True)
class Architecture:
    """One member of the BERT family."""

    # Names of weights.
    layer: str = "encoder.layer.{}."
    query_key_value: tuple[str, ...] = ("attention.self.query", "attention.self.key", "attention.self.value")
    attention_output: str = "attention.output.dense"
    attention_norm: str = "attention.output.LayerNorm"
    expand: str = "intermediate.dense"
    contract: str = "output.dense"
    output_norm: str = "output.LayerNorm"
    relative_bias: str | None = None
    classifier: ClassifierNames = ClassifierNames()  # noqa: RUF009 - a tuple is immutable
    # Keys of config.json.
    layers_key: str = "num_hidden_layers"
    heads_key: str = "num_attention_heads"
    activation_key: str = "hidden_act"
    # RoBERTa numbers its positions from one past the padding token's id.
    counts_from_padding: bool = False

    def first_position(self, config: Mapping[str, Any]) -> int:
        """Return the position id of a text's first token."""
        return int(config.get("pad_token_id", 1)) + 1 if self.counts_from_padding else 0

    def covers(self, config: Mapping[str, Any]) -> bool:
        """Return whether this config.json describes the plain architecture, with no variation that the graph lacks."""
        return (
            config.get(self.activation_key, "gelu") in _BERT_ACTIVATIONS
            and config.get("position_embedding_type", "absolute") == "absolute"
            and not config.get("is_decoder")
            and config.get("embedding_size") in (None, config.get("hidden_size"))
        )


ARCHITECTURES = {
    "bert": Architecture(classifier=ClassifierNames("pooler.dense", "tanh", "classifier")),
    "electra": Architecture(classifier=ClassifierNames(activation="gelu")),
    "roberta": Architecture(counts_from_padding=True),
    "xlm-roberta": Architecture(counts_from_padding=True),
    "distilbert": Architecture(
        layer="transformer.layer.{}.",
        query_key_value=("attention.q_lin", "attention.k_lin", "attention.v_lin"),
        attention_output="attention.out_lin",
        attention_norm="sa_layer_norm",
        expand="ffn.lin1",
        contract="ffn.lin2",
        output_norm="output_layer_norm",
        classifier=ClassifierNames("pre_classifier", "relu", "classifier"),
        layers_key="n_layers",
        heads_key="n_heads",
        activation_key="activation",
    ),
    "mpnet": Architecture(
        query_key_value=("attention.attn.q", "attention.attn.k", "attention.attn.v"),
        attention_output="attention.attn.o",
        attention_norm="attention.LayerNorm",
        relative_bias="encoder.relative_attention_bias.weight",
        counts_from_padding=True,
    ),
}
MODERNBERT = "modernbert"
MODEL_TYPES = (*ARCHITECTURES, MODERNBERT)


def has_graph(config: Mapping[str, Any]) -> bool:
    """Return whether the CPU graph can compute the model that this config.json describes."""
    model_type = config.get("model_type", "")
    if model_type == MODERNBERT:
        return _is_plain_modernbert(config)
    return model_type in ARCHITECTURES and ARCHITECTURES[model_type].covers(config)


def _is_plain_modernbert(config: Mapping[str, Any]) -> bool:
    rotary = (config.get("rope_parameters") or {}).values()
    return (
        all(
            config.get(key, "gelu") in _MODERNBERT_ACTIVATIONS for key in ("hidden_activation", "classifier_activation")
        )
        and all(isinstance(entry, Mapping) and entry.get("rope_type", "default") == "default" for entry in rotary)
        and not config.get("rope_scaling")
        and not config.get("is_causal")
    )
