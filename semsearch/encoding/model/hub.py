"""Finds a model's folder: on disk, in the Hugging Face cache, or by downloading it."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from semsearch.errors import ModelError

WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")  # in order of preference
_SETTING_SUFFIXES = {".json", ".txt", ".model"}
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_TIMEOUT_SECONDS = 15


class Location(NamedTuple):
    name: str
    folder: Path
    revision: str | None


def locate(name: str, revision: str | None = None) -> Location:
    """Resolve a folder, a hub name or a bare name. A cached model needs no network."""
    folder = Path(name).expanduser()
    if name and revision is None and folder.is_dir():
        return Location(str(folder.resolve()), folder.resolve(), None)
    if not _HUB_NAME.fullmatch(name):
        raise ModelError(f'no model folder "{name}"; give an existing folder or a Hugging Face model name')
    repositories = [name] if "/" in name else [f"sentence-transformers/{name}", name]
    for find in (_cached, _download):
        for repository in repositories:
            if found := find(repository, revision or "main"):
                return Location(repository, found, found.name)
    raise ModelError(
        f'unknown model "{name}": it is not a folder, and huggingface.co does not offer it; '
        "check the name, or set HF_TOKEN if it is private"
    )


def weight_files(folder: Path) -> list[Path]:
    return next(filter(None, (sorted(folder.glob(pattern)) for pattern in WEIGHT_FILES)), [])


def _cache_folder(repository: str) -> Path:
    # Only the constants: the rest of huggingface_hub takes longer to import than a query takes to run.
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE) / f"models--{repository.replace('/', '--')}"


def _plain_encoder_mark(snapshot: Path) -> Path:
    return snapshot.parents[1] / ".no_exist" / snapshot.name / "modules.json"


def _cached(repository: str, revision: str) -> Path | None:
    root = _cache_folder(repository)
    reference = root / "refs" / revision
    snapshot = root / "snapshots" / (reference.read_text().strip() if reference.is_file() else revision)
    return snapshot if _is_complete(snapshot) else None


def _is_complete(snapshot: Path) -> bool:
    """Other programs cache parts of a model, and a part must not pass for a plain encoder."""
    if (snapshot / "modules.json").is_file():
        modules = json.loads((snapshot / "modules.json").read_bytes())
    elif _plain_encoder_mark(snapshot).exists():
        modules = [{"type": "Transformer", "path": ""}]
    else:
        return False
    for module in modules:
        kind, folder = module["type"].rpartition(".")[2], snapshot / module["path"]
        if kind in ("Transformer", "Pooling", "Dense") and not (folder / "config.json").is_file():
            return False
        if kind in ("Transformer", "Dense") and not weight_files(folder):
            return False
        if kind == "Transformer" and not any(folder.glob("tokenizer*.json")):
            return False
    return True


def _download(repository: str, revision: str) -> Path | None:
    import huggingface_hub as hub
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError
    from huggingface_hub.utils.tqdm import tqdm

    class Silent(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs | {"disable": True})  # type: ignore[no-untyped-call]

    try:
        listing = hub.model_info(repository, revision=revision, timeout=_TIMEOUT_SECONDS)
        files = [Path(file.rfilename) for file in listing.siblings or []]
        # Weights come last, so that an interrupted download never looks complete.
        for wanted in (_settings(files), _weights(files)):
            names = [file.as_posix() for file in wanted]
            folder = hub.snapshot_download(repository, revision=revision, allow_patterns=names, tqdm_class=Silent)
    except HFValidationError:
        return None
    except Exception as error:  # the hub's client lets its transport's own exceptions through
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            return None
        raise ModelError(
            f'model "{repository}" is not cached and could not be downloaded ({error}); '
            "connect to the network once, or give a model folder"
        ) from error
    snapshot = Path(folder)
    if Path("modules.json") not in files:
        _plain_encoder_mark(snapshot).parent.mkdir(parents=True, exist_ok=True)
        _plain_encoder_mark(snapshot).touch()
    return snapshot


def _in_a_module(files: Iterable[Path]) -> list[Path]:
    """Leave out exports for other runtimes, which sit in folders such as onnx/."""
    return [file for file in files if len(file.parts) == 1 or file.parts[0][0].isdigit()]


def _settings(files: Iterable[Path]) -> list[Path]:
    return [file for file in _in_a_module(files) if file.suffix in _SETTING_SUFFIXES]


def _weights(files: Iterable[Path]) -> list[Path]:
    safe, pickled = ([file for file in _in_a_module(files) if file.match(kind)] for kind in WEIGHT_FILES)
    return safe + [file for file in pickled if all(file.parent != other.parent for other in safe)]
