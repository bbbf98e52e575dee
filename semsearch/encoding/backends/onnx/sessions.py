"""Opens a written graph in ONNX Runtime."""

import ctypes
import os
import weakref
from pathlib import Path

import onnxruntime

_FATAL_ONLY = 4
_threaded: weakref.WeakSet[onnxruntime.InferenceSession] = weakref.WeakSet()


def open_session(graph: Path, *, threads: int) -> onnxruntime.InferenceSession:
    """With one thread, a session runs in its caller's, and any number of callers may share it."""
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


def _keep_forever() -> None:
    """Freeing a session joins its threads, which a forked child does not have."""
    for session in _threaded:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_forever)
