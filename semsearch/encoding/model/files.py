"""The files that make up a model's folder."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from semsearch.errors import ModelError

WEIGHT_PATTERNS = ("model*.safetensors", "pytorch_model*.bin")  # in order of preference
VOCABULARY_PATTERNS = ("vocab.txt", "vocab.json", "merges.txt", "*.model")  # for a model with no tokenizer.json
_TOKENIZER_PATTERNS = ("tokenizer*.json", "special_tokens_map.json", "added_tokens.json", *VOCABULARY_PATTERNS)
_SETTING_PATTERNS = (
    *("modules.json", "config*.json", "sentence_*_config.json", "*.index.json"),
    *("chat_template.jinja", "README.md"),
)


class Location(NamedTuple):
    """Where a model is: its hub name or path, its folder on disk, and its hub commit."""

    name: str
    folder: Path
    revision: str | None


class Module(NamedTuple):
    """One step of a sentence-transformers model, such as "Transformer" or "Pooling", and its folder."""

    kind: str
    folder: Path


def read_json(file: Path, *, required: bool = False) -> Any:
    """Return a JSON file's content, or an empty dictionary for an optional file that is missing."""
    return json.loads(file.read_bytes()) if required or file.is_file() else {}


def read_modules(folder: Path) -> list[Module]:
    """Return the steps that modules.json lists. A folder without that file holds a single step."""
    if listed := read_json(folder / "modules.json"):
        return [Module(module["type"].rpartition(".")[2], folder / module["path"]) for module in listed]
    is_static = (folder / "config.json").is_file() and (
        read_json(folder / "config.json").get("model_type", "model2vec") == "model2vec"
    )
    return [Module("StaticEmbedding" if is_static else "Transformer", folder)]


def weight_files(folder: Path) -> list[Path]:
    """Return a folder's weights in the best format that it has."""
    return next(filter(None, (matching(folder, [pattern]) for pattern in WEIGHT_PATTERNS)), [])


def tokenizer_files(folder: Path) -> list[Path]:
    """Return the files that describe a folder's tokenizer."""
    return matching(folder, _TOKENIZER_PATTERNS)


def model_files(root: Path) -> dict[str, Path]:
    """Return all that a copy of the model needs, by relative path. Training data beside it is left out."""
    files = [
        file
        for folder in {root, *(module.folder for module in read_modules(root))}
        for file in (*matching(folder, _SETTING_PATTERNS), *tokenizer_files(folder), *weight_files(folder))
    ]
    return {Path(os.path.relpath(file, root)).as_posix(): file for file in sorted(files)}


def matching(folder: Path, patterns: Iterable[str]) -> list[Path]:
    """Return a folder's files that match, pattern by pattern."""
    return [file for pattern in patterns for file in sorted(folder.glob(pattern)) if file.is_file()]


@contextmanager
def reading_model(name: str) -> Iterator[None]:
    """Report a missing or malformed file as a `ModelError`."""
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ModelError(
            f'model "{name}" has a missing or malformed file ({error!r:.200}); save or download it again'
        ) from error
