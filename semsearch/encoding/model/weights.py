"""Reads weights as float32, without torch wherever the files are safetensors."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import safetensors

from semsearch.errors import ModelError, require_torch
from semsearch.types import Vectors

_FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2"}


def read_weights(files: Iterable[Path]) -> dict[str, Vectors]:
    """Return the tensors of a checkpoint's files by name."""
    weights: dict[str, Vectors] = {}
    for file in files:
        weights |= _read_safetensors(file) if file.suffix == ".safetensors" else _read_pickled(file)
    return weights


def _read_safetensors(file: Path) -> dict[str, Vectors]:
    try:
        tensors = safetensors.deserialize(file.read_bytes())  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise ModelError(f'"{file}" is damaged ({error}); save or download the model again') from error
    weights = {}
    for name, tensor in tensors:
        if tensor["dtype"] == "BF16":  # NumPy lacks the type, which is the top half of a float32
            values = (np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16).view(np.float32)
        elif tensor["dtype"] in _FLOATS:
            values = np.frombuffer(tensor["data"], _FLOATS[tensor["dtype"]]).astype(np.float32, copy=False)
        else:
            continue
        weights[name] = values.reshape(tensor["shape"])
    return weights


def _read_pickled(file: Path) -> dict[str, Vectors]:
    require_torch(f'"{file}" is in torch\'s format')
    import torch

    try:
        tensors = torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # torch reports a refused or damaged pickle in many ways
        raise ModelError(f'"{file}" does not hold plain tensors; save the model as safetensors') from error
    return {name: tensor.float().numpy() for name, tensor in tensors.items()}
