"""Semantic search with Sentence-BERT, FAISS and SQLite. Start with `Index`."""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from semsearch.analysis.clusters import Cluster as Cluster
    from semsearch.analysis.duplicates import Duplicate as Duplicate
    from semsearch.analysis.duplicates import DuplicateGroup as DuplicateGroup
    from semsearch.encoding.encoder import Encoder as Encoder
    from semsearch.encoding.encoder import TextEncoder as TextEncoder
    from semsearch.errors import ClusterError as ClusterError
    from semsearch.errors import DimensionError as DimensionError
    from semsearch.errors import InputError as InputError
    from semsearch.errors import ModelError as ModelError
    from semsearch.errors import NotFoundError as NotFoundError
    from semsearch.errors import SemsearchError as SemsearchError
    from semsearch.errors import SemsearchWarning as SemsearchWarning
    from semsearch.errors import StorageError as StorageError
    from semsearch.errors import UnreadableQueryError as UnreadableQueryError
    from semsearch.errors import UnreadFilesError as UnreadFilesError
    from semsearch.evaluation.results import RetrievalResult as RetrievalResult
    from semsearch.evaluation.results import WorstQuery as WorstQuery
    from semsearch.evaluation.retrieval import evaluate_index as evaluate_index
    from semsearch.evaluation.retrieval import evaluate_retrieval as evaluate_retrieval
    from semsearch.evaluation.sts import Correlation as Correlation
    from semsearch.evaluation.sts import StsResult as StsResult
    from semsearch.evaluation.sts import evaluate_sts as evaluate_sts
    from semsearch.index import Index as Index
    from semsearch.plots import plot_clusters as plot_clusters
    from semsearch.plots import plot_sts as plot_sts
    from semsearch.projects import Project as Project
    from semsearch.projects import ProjectCache as ProjectCache
    from semsearch.projects import clear_caches as clear_caches
    from semsearch.projects import list_caches as list_caches
    from semsearch.reading.pairs import Columns as Columns
    from semsearch.training.run import train as train
    from semsearch.training.settings import Evaluation as Evaluation
    from semsearch.training.settings import Settings as Settings
    from semsearch.training.settings import Trained as Trained
    from semsearch.types import Document as Document
    from semsearch.types import FieldSummary as FieldSummary
    from semsearch.types import Hit as Hit
    from semsearch.types import Info as Info
    from semsearch.types import ModelInfo as ModelInfo
    from semsearch.types import Occurrence as Occurrence
    from semsearch.types import Progress as Progress
    from semsearch.types import Report as Report
    from semsearch.types import Span as Span
    from semsearch.types import Status as Status

    __version__: str

# The public names by module, in the order of the reference page.
_EXPORTS = {
    "index": "Index",
    "projects": "Project list_caches clear_caches ProjectCache",
    "types": "Document Hit Report Info Status ModelInfo FieldSummary Occurrence Progress Span",
    "encoding.encoder": "Encoder TextEncoder",
    "analysis.clusters": "Cluster",
    "analysis.duplicates": "DuplicateGroup Duplicate",
    "evaluation.sts": "evaluate_sts StsResult Correlation",
    "evaluation.retrieval": "evaluate_retrieval evaluate_index",
    "evaluation.results": "RetrievalResult WorstQuery",
    "reading.pairs": "Columns",
    "training.run": "train",
    "training.settings": "Settings Trained Evaluation",
    "plots": "plot_clusters plot_sts",
    "errors": "SemsearchError InputError DimensionError UnreadFilesError NotFoundError ModelError "
    "UnreadableQueryError StorageError ClusterError SemsearchWarning",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    """Import a public name on first use, so that `semsearch --help` loads neither NumPy nor FAISS."""
    if name == "__version__":
        return import_module("importlib.metadata").version("semsearch")
    if name not in _MODULES:
        raise AttributeError(f"module 'semsearch' has no attribute {name!r}")
    return getattr(import_module(f"semsearch.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*_MODULES, "__version__"]
