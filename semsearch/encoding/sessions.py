"""Opens a written graph in ONNX Runtime."""

import ctypes
import os
import weakref
from pathlib import Path

import onnxruntime

from semsearch.cores import core_count

_FATAL_ONLY = 4
_threaded: weakref.WeakSet[onnxruntime.InferenceSession] = weakref.WeakSet()


def open_session(folder: Path, *, threads: int) -> onnxruntime.InferenceSession:
    """With one thread, a session runs in its caller's, and any number of callers share it. 0 means all."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or core_count()
    options.log_severity_level = _FATAL_ONLY
    # The graph is already as it should run; the runtime's rewrites slow both loading and encoding.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # it would keep a plan for every batch shape
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(folder / "graph.onnx", options, providers=["CPUExecutionProvider"])
    if threads != 1:
        _threaded.add(session)
    return session


def _keep_forever() -> None:
    """Freeing a session joins its threads, which a forked child does not have."""
    for session in _threaded:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_forever)
