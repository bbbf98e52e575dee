"""A model's record as stored. The keys are part of the format, whatever the fields come to be called."""

from collections.abc import Mapping
from typing import Any

from semsearch.types import ModelInfo


def model_to_json(model: ModelInfo | None) -> dict[str, Any] | None:
    """Return the JSON object for a model."""
    if model is None:
        return None
    record = {
        "name": model.name,
        "fingerprint": model.fingerprint,
        "dimension": model.dimension,
        "revision": model.revision,
    }
    return record | ({"probe": model.probe} if model.probe else {})


def model_from_json(record: Mapping[str, Any] | None) -> ModelInfo | None:
    """Return the model that a JSON object describes."""
    if record is None:
        return None
    return ModelInfo(
        name=record["name"],
        fingerprint=record["fingerprint"],
        dimension=record["dimension"],
        revision=record["revision"],
        probe=record.get("probe"),
    )
