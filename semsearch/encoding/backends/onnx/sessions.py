"""Opens a written graph in ONNX Runtime, and shares its sessions among threads."""

import ctypes
import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnxruntime

onnxruntime.disable_telemetry_events()  # on Windows it ignores the environment's switch

_FATAL_ONLY = 4
_BATCHES_FOR_PRIVATE_SESSION = 3  # for each core; fewer do not repay opening one
_LATENCY_THREADS = 4  # one short text has too little work for more
_threaded: weakref.WeakSet[onnxruntime.InferenceSession] = weakref.WeakSet()


class SessionPool:
    """The sessions of one graph, opened on demand. Threads that race may open a spare one, so no lock is needed."""

    def __init__(self, graph: Path, cores: int) -> None:
        self._graph, self._cores = graph, cores
        self._shared: dict[tuple[int, int], onnxruntime.InferenceSession] = {}
        self._idle: list[onnxruntime.InferenceSession] = []

    @contextmanager
    def borrow(self, batch_count: int) -> Iterator[onnxruntime.InferenceSession]:
        """Lend a session for one batch of a job that has this many.

        In a large job each thread gets a private session. A shared one passes its buffers between the cores'
        caches, which costs a sixth of the speed.
        """
        if batch_count < _BATCHES_FOR_PRIVATE_SESSION * self._cores:
            threads = min(self._cores, _LATENCY_THREADS) if batch_count == 1 else 1
            key = threads, os.getpid()  # a session's threads do not survive a fork
            yield self._shared.get(key) or self._shared.setdefault(key, open_session(self._graph, threads=threads))
            return
        try:
            session = self._idle.pop()  # the last one in is most likely the one that this thread returned
        except IndexError:
            session = open_session(self._graph, threads=1)
        yield session
        self._idle.append(session)


def open_session(graph: Path, *, threads: int) -> onnxruntime.InferenceSession:
    """Open a graph. With one thread, the session runs in its caller's thread, and callers may share it."""
    session = onnxruntime.InferenceSession(graph, _options(threads), providers=["CPUExecutionProvider"])
    if threads != 1:
        _threaded.add(session)
    return session


def pack(graph: Path, packed: Path) -> None:
    """Replace a graph by one with its weights laid out for this CPU, which all sessions then map and share."""
    options = _options(1)
    options.optimized_model_filepath = str(packed)
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", f"{packed.stem}.bin")
    options.add_session_config_entry("session.save_external_prepacked_constant_initializers", "1")
    try:
        onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # the runtime's errors share no class
        raise OSError(str(error)) from error
    graph.unlink()
    graph.with_suffix(".bin").unlink()


def _options(threads: int) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _FATAL_ONLY
    # The graph is already as it should run; the runtime's rewrites slow both loading and encoding.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # it would keep a plan for every batch shape
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def _leak_threaded_sessions() -> None:
    """Keep a forked child from freeing a session, which would wait for threads that the child does not have."""
    for session in _threaded:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leak_threaded_sessions)
