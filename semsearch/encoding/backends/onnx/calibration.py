"""Builds a model's int8 graph, and checks on this CPU that it is faithful and fast."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from semsearch._utils.threads import core_count
from semsearch.encoding.backends.fidelity import compare, sample_texts
from semsearch.encoding.backends.onnx.batches import TokenIds, batches
from semsearch.encoding.backends.onnx.graph import Graph
from semsearch.encoding.backends.onnx.quantize import Int8, Observed, expected_error
from semsearch.encoding.backends.onnx.sessions import open_session
from semsearch.encoding.backends.onnx.transformer import Float32, Product, Transformer
from semsearch.encoding.model.config import ModelConfig
from semsearch.encoding.model.tokenizer import Tokenizer
from semsearch.types import Vectors

# Safer and safer schemes: the share of products, least faithful first, that stay in float32.
_FLOAT_SHARES = (0, 1 / 16, 1 / 8, 1 / 4, 3 / 8, 1 / 2, 3 / 4)


class _Watched(Float32):
    """With every product's input as an extra output."""

    def __init__(self) -> None:
        self.products: dict[str, Product] = {}
        self.also_output: list[str] = []

    def multiply(self, graph: Graph, value: str, product: Product) -> list[str]:
        self.products[product.name] = product
        self.also_output.append(value)
        return super().multiply(graph, value, product)


def build_int8(graph_file: Path, description: ModelConfig, tokens: Tokenizer) -> None:
    """Write the fastest scheme that passes the fidelity check, and a verdict on it."""
    transformer = Transformer(description)
    lines, passages = sample_texts(held_out=False)
    calibration = [*_batches(tokens, lines + passages), *_random_tokens(tokens)]
    checks = [_batches(tokens, texts) for texts in sample_texts(held_out=True)]

    products, seen = _observe(graph_file, transformer, calibration)
    exact, float_seconds = _run(graph_file, description, checks)
    worst_first = sorted(products, key=lambda name: -expected_error(products[name], seen[name]))
    for share in _FLOAT_SHARES:
        kept = worst_first[: round(share * len(products))]
        transformer.write(graph_file, Int8(products, {name: seen[name] for name in products if name not in kept}))
        rough, seconds = _run(graph_file, description, checks)
        if (fidelity := compare(exact, rough)).faithful:
            break
    verdict = fidelity._asdict() | {"speedup": float_seconds / seconds, "float32": kept}
    graph_file.with_name("verdict.json").write_text(json.dumps(verdict))


def _batches(tokens: Tokenizer, texts: Sequence[str]) -> list[TokenIds]:
    return [ids for _, ids in batches(tokens.ids(texts, "passage"))]


def _random_tokens(tokens: Tokenizer) -> list[TokenIds]:
    """Words from the whole vocabulary widen the ranges to cover scripts and jargon that the lines lack."""
    generator = np.random.default_rng(0)
    noise = []
    for words in (4, 10, 10, 22, 62):
        ids = np.array(tokens.ids(["a " * words] * (256 // words), None))
        ids[:, 1:-1] = generator.integers(tokens.vocabulary_size, size=ids[:, 1:-1].shape)
        noise.append(ids)
    return noise


def _observe(
    graph_file: Path, transformer: Transformer, calibration: Sequence[TokenIds]
) -> tuple[dict[str, Product], dict[str, Observed]]:
    transformer.write(graph_file, watched := _Watched())
    products, inputs = watched.products, watched.also_output
    session = open_session(graph_file, threads=core_count())
    parts: dict[str, list[tuple[Any, ...]]] = {name: [] for name in products}
    for ids in calibration:
        for name, rows in zip(products, session.run(inputs, {"ids": ids}), strict=True):
            parts[name].append((rows.min(axis=0), rows.max(axis=0), rows.sum(axis=0), rows[1::23].copy()))
    count = sum(ids.size for ids in calibration)
    seen = {}
    for name in products:
        lows, highs, sums, samples = zip(*parts[name], strict=True)
        seen[name] = Observed(np.min(lows, 0), np.max(highs, 0), np.sum(sums, 0) / count, np.vstack(samples))
    return products, seen


def _run(
    graph_file: Path, description: ModelConfig, checks: Sequence[Sequence[TokenIds]]
) -> tuple[list[Vectors], float]:
    """Each check's vectors, and the time taken in CPU seconds, which other programs do not disturb."""
    session = open_session(graph_file, threads=1)
    states = [session.get_outputs()[0].name]
    started = time.thread_time()
    vectors = [
        (np.vstack([description.head(session.run(states, {"ids": ids})[0]) for ids in check])) for check in checks
    ]
    return vectors, time.thread_time() - started
