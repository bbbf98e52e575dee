"""What runs on a Dask worker: it unpacks a model, loads it once, and encodes."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from distributed import WorkerPlugin

from semsearch.encoding.backends.protocol import RuntimeOptions
from semsearch.encoding.backends.transformer import TransformerBackend
from semsearch.encoding.cache import cached_folder
from semsearch.encoding.model.config import read_config
from semsearch.encoding.model.files import Location
from semsearch.errors import ModelError
from semsearch.types import ModelInfo, Role, Vectors

_loading = threading.Lock()


class Job(NamedTuple):
    """What all of a job's tasks share: the name of the plugin that brought the model, and how to run it."""

    plugin: str
    model: ModelInfo
    options: RuntimeOptions


class ModelPlugin(WorkerPlugin):
    """Brings a model's files to a worker, which then needs no shared disk and no access to the hub."""

    idempotent = True

    def __init__(self, name: str, files: dict[str, bytes]) -> None:
        self.name, self._files = name, files

    def setup(self, worker: Any) -> None:
        cached_folder(self.name, self._unpack)
        self._files = {}

    def _unpack(self, folder: Path) -> None:
        for name, content in self._files.items():
            if ".." in Path(name).parts:
                raise ModelError(f'the model\'s file "{name}" lies outside its folder; save the model again')
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


@dataclass(frozen=True)
class Task:
    """Encodes some texts. It is a class because Dask would search a plain list for the names of other tasks."""

    job: Job
    bulk: bool
    texts: list[str]
    role: Role | None

    def __call__(self) -> Vectors:
        with _loading:
            runtime = _load_backend(self.job).runtime(bulk=self.bulk)
        vectors = np.empty((len(self.texts), self.job.model.dimension), np.float32)
        runtime.run(self.texts, self.role, vectors.__setitem__)
        return vectors


@lru_cache(maxsize=2)
def _load_backend(job: Job) -> TransformerBackend:
    folder, model = cached_folder(job.plugin, _missing), job.model
    config = read_config(Location(model.name, folder, model.revision), model)
    # Dask runs a task on each of the worker's threads, so a task takes one core.
    backend = TransformerBackend(config, job.options, cores=1)
    if backend.model != model:
        raise ModelError(
            f'a worker\'s copy of model "{model.name}" has another fingerprint; delete "{folder}" there and restart it'
        )
    return backend


def _missing(draft: Path) -> None:
    raise ModelError(f'a worker\'s copy of the model in "{draft.parent}" is missing or damaged; restart that worker')
