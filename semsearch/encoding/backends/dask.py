"""The Dask runtime: it cuts a job into tasks and bounds those in flight. Dask reruns the tasks of a lost worker."""

import hashlib
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

import distributed
import numpy as np
from distributed import Client

from semsearch._utils.batching import by_length
from semsearch.encoding.backends.dask_worker import Job, ModelPlugin, Task
from semsearch.encoding.backends.protocol import Deliver, RuntimeOptions
from semsearch.encoding.cache import file_digest
from semsearch.encoding.model.files import Location, model_files
from semsearch.errors import ClusterError, SemsearchError
from semsearch.types import ModelInfo, Role

WAIT_SECONDS = 60  # for a first worker, or for a new one after the last is lost
_CONNECT_SECONDS = 5
_TASKS_PER_THREAD = 2  # in flight: one to work on, and one at hand
_TASK_CHARACTERS = 4000, 60_000  # the least and the most


def connect(address: str) -> Client:
    """Return a client for the scheduler at this address."""
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ClusterError(
            f'no Dask scheduler answers at "{address}"; start one with `dask scheduler`, and give tcp://host:port'
        ) from error


class DaskRuntime:
    """Runs a transformer on a Dask cluster, whose scheduler hands the model's files to every worker, late ones too."""

    def __init__(self, client: Client, location: Location, model: ModelInfo, options: RuntimeOptions) -> None:
        self._client = client
        files = model_files(location.folder)
        digest = hashlib.sha256(repr({name: file_digest(file) for name, file in files.items()}).encode())
        self._job = Job(f"semsearch-{digest.hexdigest()[:32]}", model, options._replace(client=None))
        with _translated_errors():
            contents = {name: file.read_bytes() for name, file in files.items()}
            self._client.register_plugin(ModelPlugin(self._job.plugin, contents))

    def run(self, texts: Sequence[str], role: Role | None, deliver: Deliver, *, bulk: bool) -> None:
        """Hand over the vectors as the workers finish them, with their texts' positions."""
        in_flight: dict[Any, list[int]] = {}
        done: SimpleQueue[Any] = SimpleQueue()
        # Delivering nothing lets the caller stop a job that waits.
        on_wait = partial(deliver, [], np.empty((0, self._job.model.dimension), np.float32))
        with _translated_errors():
            try:
                limit = _TASKS_PER_THREAD * self._threads(on_wait)
                tasks = _tasks(texts, limit)
                while True:
                    for rows in islice(tasks, limit - len(in_flight)):
                        task = Task(self._job, bulk, [texts[row] for row in rows], role)
                        future = self._client.submit(task, key=f"encode-{uuid.uuid4().hex}")
                        future.add_done_callback(done.put)
                        in_flight[future] = rows
                    if not in_flight:
                        return
                    future = self._next_done(done, on_wait)
                    deliver(in_flight.pop(future), future.result())
            finally:
                for future in in_flight:
                    future.release()

    def _next_done(self, done: SimpleQueue[Any], on_wait: Callable[[], None]) -> Any:
        while True:
            try:
                return done.get(timeout=2)
            except Empty:
                on_wait()
                self._threads(on_wait)  # Dask itself would wait for a worker for ever

    def _threads(self, on_wait: Callable[[], None]) -> int:
        """Return the number of the workers' threads, once there is one."""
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
