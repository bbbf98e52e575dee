"""The BERT family, as the differences of each member from BERT."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Architecture:
    # Names of weights.
    layer: str = "encoder.layer.{}."
    query_key_value: tuple[str, ...] = ("attention.self.query", "attention.self.key", "attention.self.value")
    attention_output: str = "attention.output.dense"
    attention_norm: str = "attention.output.LayerNorm"
    expand: str = "intermediate.dense"
    contract: str = "output.dense"
    output_norm: str = "output.LayerNorm"
    relative_bias: str | None = None
    # Keys of config.json.
    layers_key: str = "num_hidden_layers"
    heads_key: str = "num_attention_heads"
    activation_key: str = "hidden_act"
    # RoBERTa numbers its positions from one past the padding token's id.
    counts_from_padding: bool = False

    def first_position(self, config: Mapping[str, Any]) -> int:
        return int(config.get("pad_token_id", 1)) + 1 if self.counts_from_padding else 0

    def covers(self, config: Mapping[str, Any]) -> bool:
        return (
            config.get(self.activation_key, "gelu") in ACTIVATIONS
            and config.get("position_embedding_type", "absolute") == "absolute"
            and not config.get("is_decoder")
        )


# config.json's name for an activation, and ONNX's operator with its attributes.
ACTIVATIONS: dict[str, tuple[str, dict[str, str]]] = {
    "gelu": ("Gelu", {}),
    "gelu_new": ("Gelu", {"approximate": "tanh"}),
    "gelu_pytorch_tanh": ("Gelu", {"approximate": "tanh"}),
    "relu": ("Relu", {}),
}

ARCHITECTURES = {
    "bert": Architecture(),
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
