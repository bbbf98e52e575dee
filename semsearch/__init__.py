"""Semantic search with Sentence-BERT, FAISS and SQLite."""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from semsearch.encoding.encoder import Encoder
    from semsearch.errors import SemsearchError
    from semsearch.evaluation.retrieval import evaluate_index, evaluate_retrieval
    from semsearch.evaluation.sts import evaluate_sts
    from semsearch.index import Index
    from semsearch.training.run import train
    from semsearch.types import Document, Hit

__all__ = [
    "Document",
    "Encoder",
    "Hit",
    "Index",
    "SemsearchError",
    "evaluate_index",
    "evaluate_retrieval",
    "evaluate_sts",
    "train",
]

_HOMES = {
    "Document": "types",
    "Encoder": "encoding.encoder",
    "Hit": "types",
    "Index": "index",
    "SemsearchError": "errors",
    "evaluate_index": "evaluation.retrieval",
    "evaluate_retrieval": "evaluation.retrieval",
    "evaluate_sts": "evaluation.sts",
    "train": "training.run",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `semsearch --help` loads neither NumPy nor FAISS."""
    if name not in _HOMES:
        raise AttributeError(f"module 'semsearch' has no attribute {name!r}")
    return getattr(import_module(f"semsearch.{_HOMES[name]}"), name)
