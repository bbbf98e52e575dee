"""The Dask runtime. Dask schedules, and runs again what a lost worker had; this only cuts the work and bounds it."""

import hashlib
import os
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import distributed
import numpy as np
from distributed import Client

from semsearch._utils.batching import by_length
from semsearch.encoding.backends.dask_worker import Job, Parcel, Task
from semsearch.encoding.backends.protocol import Deliver
from semsearch.encoding.cache import file_digest
from semsearch.encoding.model.config import ModelConfig, modules_of
from semsearch.encoding.model.hub import weight_files
from semsearch.errors import ClusterError, SemsearchError
from semsearch.types import ModelInfo, Precision, Role

WAIT_SECONDS = 60  # for a first worker, or for a new one after the last is lost
_CONNECT_SECONDS = 5
_TASKS_PER_THREAD = 2  # in flight: one to work on, and one at hand
_TASK_CHARACTERS = 4000, 60_000  # the least and the most
# By name, since a model's folder may also hold its training data.
_MODEL_FILES = (
    *("modules.json", "config*.json", "sentence_bert_config.json", "*.index.json", "README.md"),
    *("tokenizer*.json", "special_tokens_map.json", "added_tokens.json", "vocab.*", "merges.txt", "*.model"),
)


def connect(address: str) -> Client:
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ClusterError(
            f'no Dask scheduler answers at "{address}"; start one with `dask scheduler`, and give tcp://host:port'
        ) from error


class DaskBackend:
    def __init__(
        self, client: Client, description: ModelConfig, model: ModelInfo, precision: Precision, device: str
    ) -> None:
        """The scheduler keeps the model's files, and hands them to every worker, those that join later too."""
        self._client = client
        files = _files(description)
        digest = hashlib.sha256(repr({name: file_digest(file) for name, file in files.items()}).encode())
        self._job = Job(f"semsearch-{digest.hexdigest()[:32]}", model, precision, device)
        with _translated_errors():
            client.register_plugin(Parcel(self._job.parcel, {name: file.read_bytes() for name, file in files.items()}))

    def run(self, texts: Sequence[str], role: Role | None, deliver: Deliver, *, bulk: bool) -> None:
        flying: dict[Any, list[int]] = {}
        done: SimpleQueue[Any] = SimpleQueue()
        # Delivering nothing lets the caller stop a job that waits.
        on_wait = partial(deliver, [], np.empty((0, self._job.model.dimension), np.float32))
        with _translated_errors():
            try:
                most = _TASKS_PER_THREAD * self._threads(on_wait)
                tasks = _tasks(texts, most)
                while True:
                    for rows in islice(tasks, most - len(flying)):
                        task = Task(self._job, bulk, [texts[row] for row in rows], role)
                        future = self._client.submit(task, key=f"encode-{uuid.uuid4().hex}")
                        future.add_done_callback(done.put)
                        flying[future] = rows
                    if not flying:
                        return
                    future = self._next_done(done, on_wait)
                    deliver(flying.pop(future), future.result())
            finally:
                for future in flying:
                    future.release()

    def _next_done(self, done: SimpleQueue[Any], on_wait: Callable[[], None]) -> Any:
        while True:
            try:
                return done.get(timeout=2)
            except Empty:
                on_wait()
                self._threads(on_wait)  # Dask itself would wait for a worker for ever

    def _threads(self, on_wait: Callable[[], None]) -> int:
        deadline = time.monotonic() + WAIT_SECONDS
        while not (threads := sum(self._client.nthreads().values())):
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"the Dask scheduler has had no worker for {WAIT_SECONDS} s; start one with `dask worker`"
                )
            on_wait()
            time.sleep(0.2)
        return int(threads)


def _tasks(texts: Sequence[str], at_once: int) -> Iterator[list[int]]:
    least, most = _TASK_CHARACTERS
    return by_length(texts, min(max(sum(map(len, texts)) / (4 * at_once), least), most))


def _files(description: ModelConfig) -> dict[str, Path]:
    root = description.location.folder
    folders = {root, *(folder for _, folder in modules_of(description.location))}
    found = [file for folder in folders for kind in _MODEL_FILES for file in folder.glob(kind) if file.is_file()]
    found += [file for folder in folders for file in weight_files(folder)]
    return {Path(os.path.relpath(file, root)).as_posix(): file for file in sorted(found)}


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except SemsearchError:
        raise
    except (OSError, RuntimeError, ImportError, CancelledError, distributed.KilledWorker) as error:
        reason = str(error).partition("\n")[0]
        raise ClusterError(
            f"the Dask cluster failed ({type(error).__name__}: {reason:.200}); check that it is running, with this "
            "version of semsearch on every machine, and run again: finished work is kept"
        ) from error
