"""Builds a model's int8 graph, and checks on this CPU that it is faithful and fast."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from semsearch._utils.blas import one_blas_thread
from semsearch._utils.threads import core_count
from semsearch.encoding.backends.fidelity import compare, sample_texts
from semsearch.encoding.backends.onnx.batches import TokenIds, batches
from semsearch.encoding.backends.onnx.graph import Graph
from semsearch.encoding.backends.onnx.network import Network
from semsearch.encoding.backends.onnx.products import Float32, Product
from semsearch.encoding.backends.onnx.quantize import InputStatistics, Int8, expected_error
from semsearch.encoding.backends.onnx.sessions import open_session
from semsearch.encoding.backends.onnx.transformer import write_graph
from semsearch.encoding.model.config import ModelConfig
from semsearch.encoding.model.tokenizer import Tokenizer
from semsearch.types import Vectors

# Safer and safer schemes: the share of products, least faithful first, that stay in float32.
_FLOAT_SHARES = (0, 1 / 16, 1 / 8, 1 / 4, 3 / 8, 1 / 2, 3 / 4)


class _Observer(Float32):
    """The float32 scheme, with every product's input as an extra output."""

    def __init__(self) -> None:
        self.products: dict[str, Product] = {}
        self.extra_outputs: list[str] = []

    def multiply(self, graph: Graph, value: str, product: Product) -> list[str]:
        self.products[product.name] = product
        self.extra_outputs.append(value)
        return super().multiply(graph, value, product)


@one_blas_thread()
def write_int8_graph(file: Path, config: ModelConfig, network: Network, tokenizer: Tokenizer) -> dict[str, Any]:
    """Write the fastest scheme that passes the fidelity check, or else the safest, and return the check's verdict."""
    sentences, passages = sample_texts(held_out=False)
    calibration = [*_batches(tokenizer, sentences + passages), *_random_tokens(tokenizer)]
    checks = [_batches(tokenizer, texts) for texts in sample_texts(held_out=True)]

    write_graph(file, config, network, observer := _Observer())
    products, statistics = observer.products, _collect_statistics(file, observer, calibration)
    exact, float_seconds = _encode(file, config, checks)
    worst_first = sorted(products, key=lambda name: -expected_error(products[name], statistics[name]))
    for share in _FLOAT_SHARES:
        in_float32 = worst_first[: round(share * len(products))]
        scheme = Int8(products, {name: statistics[name] for name in products if name not in in_float32})
        write_graph(file, config, network, scheme)
        approximate, seconds = _encode(file, config, checks)
        if (fidelity := compare(exact, approximate)).faithful:
            break
    return fidelity._asdict() | {"speedup": float_seconds / seconds, "float32": in_float32}


def _batches(tokenizer: Tokenizer, texts: Sequence[str]) -> list[TokenIds]:
    return [ids for _, ids in batches(tokenizer.ids(texts, "passage"))]


def _random_tokens(tokenizer: Tokenizer) -> list[TokenIds]:
    """Return texts of random tokens, which widen the ranges to cover scripts and jargon that the samples lack."""
    generator = np.random.default_rng(0)
    noise = []
    for words in (4, 10, 10, 22, 62):
        ids = np.array(tokenizer.ids(["a " * words] * (256 // words), None))
        ids[:, 1:-1] = generator.integers(tokenizer.vocabulary_size, size=ids[:, 1:-1].shape)
        noise.append(ids)
    return noise


def _collect_statistics(file: Path, observer: _Observer, calibration: Sequence[TokenIds]) -> dict[str, InputStatistics]:
    session = open_session(file, threads=core_count())
    summaries: dict[str, list[tuple[Any, ...]]] = {name: [] for name in observer.products}
    for ids in calibration:
        for name, rows in zip(summaries, session.run(observer.extra_outputs, {"ids": ids}), strict=True):
            summaries[name].append(
                (rows.min(axis=0), rows.max(axis=0), rows.sum(axis=0), len(rows), rows[1::23].copy())
            )
    statistics = {}
    for name, by_batch in summaries.items():
        lows, highs, sums, counts, samples = zip(*by_batch, strict=True)
        mean = np.sum(sums, 0) / sum(counts)
        statistics[name] = InputStatistics(np.min(lows, 0), np.max(highs, 0), mean, np.vstack(samples))
    return statistics


def _encode(file: Path, config: ModelConfig, checks: Sequence[Sequence[TokenIds]]) -> tuple[list[Vectors], float]:
    """Return each check's vectors, and the time taken in CPU seconds, which other programs do not disturb."""
    session = open_session(file, threads=1)
    states = [session.get_outputs()[0].name]
    started = time.thread_time()
    vectors = [np.vstack([config.head(session.run(states, {"ids": ids})[0]) for ids in check]) for check in checks]
    return vectors, time.thread_time() - started
