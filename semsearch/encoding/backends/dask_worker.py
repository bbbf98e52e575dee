"""What runs on a Dask worker: it unpacks a model, loads it once, and encodes."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from distributed import WorkerPlugin

from semsearch.encoding.backends.selection import BackendSelector
from semsearch.encoding.cache import cached_folder
from semsearch.encoding.model.config import describe
from semsearch.encoding.model.hub import Location
from semsearch.errors import ModelError
from semsearch.types import ModelInfo, Precision, Role, Vectors

_loading = threading.Lock()


class Job(NamedTuple):
    parcel: str
    model: ModelInfo
    precision: Precision
    device: str


class Parcel(WorkerPlugin):
    """A model's files by their relative paths. Workers need no shared disk, and no way to the hub."""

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
    """Dask would search a plain list of texts for the names of other tasks."""

    job: Job
    bulk: bool
    texts: list[str]
    role: Role | None

    def __call__(self) -> Vectors:
        with _loading:
            runtime = _runtimes(self.job).for_job(self.bulk)
        vectors = np.empty((len(self.texts), self.job.model.dimension), np.float32)
        runtime.run(self.texts, self.role, vectors.__setitem__)
        return vectors


@lru_cache(maxsize=2)
def _runtimes(job: Job) -> BackendSelector:
    folder, model = cached_folder(job.parcel, _missing), job.model
    description = describe(Location(model.name, folder, model.revision))
    if description.identify() != model:
        raise ModelError(
            f'a worker\'s copy of model "{model.name}" has another fingerprint; delete "{folder}" there and restart it'
        )
    # Dask runs a task on each of the worker's threads, so a task takes one core.
    return BackendSelector(description, model, job.precision, job.device, cores=1)


def _missing(draft: Path) -> None:
    raise ModelError(f'a worker\'s copy of the model has gone from "{draft.parent}"; restart that worker')
