"""A transformer encoder as plain records. Each model family is read into these, and one writer makes their graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from semsearch.types import Vectors


class Linear(NamedTuple):
    """An affine layer, or the scale and shift of a layer norm."""

    weight: Vectors  # (outputs, inputs); for a norm, (outputs,)
    bias: Vectors


@dataclass(frozen=True)
class Block:
    """Half of a layer: a norm, projections, attention or an activation, an output projection, and a residual sum.

    BERT applies each norm after a sum. That is the same as applying it at the start of the next block and
    adding the normalized value back, which is what `normalizes_residual` says.
    """

    norm: Linear
    projections: Sequence[Linear]  # query, key and value; or the activation's input, and its gate if it has one
    output: Linear
    normalizes_residual: bool


@dataclass(frozen=True)
class Layer:
    """One transformer layer."""

    attention: Block
    feed_forward: Block
    window: int | None = None  # how many tokens to each side a token attends to; None for all
    rope_theta: float | None = None  # the base of the rotary position embedding, if there is one


@dataclass(frozen=True)
class Embeddings:
    """The tables whose rows are summed to give the first token states."""

    words: Vectors
    positions: Vectors | None = None
    token_types: Vectors | None = None
    padding_id: int | None = None  # RoBERTa counts positions from this id, and skips tokens that have it


@dataclass(frozen=True)
class Classifier:
    """A cross-encoder's head, from the token states to one logit."""

    dense: Linear
    activation: str
    output: Linear
    norm: Linear | None = None
    pools_mean: bool = False  # otherwise it reads the first token


@dataclass(frozen=True)
class Network:
    """All that a model's forward pass needs."""

    embeddings: Embeddings
    layers: Sequence[Layer]
    final_norm: Linear
    heads: int
    activation: str
    epsilon: float
    classifier: Classifier | None
    relative_bias: Vectors | None = None  # MPNet's attention bias, (distance buckets, heads)
