"""Finds a model's folder: on disk, in the Hugging Face cache, or by downloading it."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from semsearch.encoding.cache import cache_root
from semsearch.encoding.model.files import (
    WEIGHT_PATTERNS,
    Location,
    read_json,
    read_modules,
    reading_model,
    weight_files,
)
from semsearch.errors import ModelError

_SETTING_SUFFIXES = {".json", ".txt", ".model", ".jinja"}
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_TIMEOUT_SECONDS = 15
_MAX_TIMEOUT_SECONDS = 86_400


def locate(name: str, revision: str | None = None, check: Callable[[Location], object] | None = None) -> Location:
    """Resolve a folder, a hub name or a bare name. A cached model needs no network.

    In a download, `check` sees the model's settings first, and can refuse it before the weights are fetched.
    """
    folder = Path(name).expanduser()
    if name and revision is None and folder.is_dir():
        return Location(str(folder.resolve()), folder.resolve(), None)
    if not _HUB_NAME.fullmatch(name):
        raise ModelError(f'no model folder "{name}"; give an existing folder or a Hugging Face model name')
    repositories = [name] if "/" in name else [f"sentence-transformers/{name}", name]
    for repository in repositories:
        if location := _cached(repository, revision or "main"):
            return location
    for repository in repositories:
        if location := _download(repository, revision or "main", check):
            return location
    raise ModelError(
        f'unknown model "{name}": it is not a folder, and huggingface.co does not offer it; '
        "check the name, or set HF_TOKEN if it is private"
    )


def _cached(repository: str, revision: str) -> Location | None:
    # Only the constants: the rest of huggingface_hub takes longer to import than a query takes to run.
    from huggingface_hub import constants

    root = Path(constants.HF_HUB_CACHE) / f"models--{repository.replace('/', '--')}"
    reference = root / "refs" / revision
    commit = reference.read_text().strip() if reference.is_file() else revision
    location = Location(repository, root / "snapshots" / commit, commit)
    with reading_model(repository):
        return location if _is_complete(location) else None


def _is_complete(location: Location) -> bool:
    """Return whether the cache holds the whole model. Other programs cache only the files that they need."""
    for kind, folder in read_modules(location.folder):
        if kind in ("Transformer", "Pooling", "Dense") and not (folder / "config.json").is_file():
            return False
        if kind in ("Transformer", "StaticEmbedding", "Dense") and not weight_files(folder):
            return False
        if kind in ("Transformer", "StaticEmbedding") and not any(folder.glob("tokenizer*.json")):
            return False
    return (location.folder / "modules.json").is_file() or _has_no_modules(location)


def _has_no_modules(location: Location) -> bool:
    """Return whether the repository is known to have no modules.json, which would say how to pool."""
    architectures = read_json(location.folder / "config.json").get("architectures") or [""]
    note = cache_root() / "plain-models" / location.folder.name  # it spares the import below
    if architectures[0].endswith("ForSequenceClassification") or note.exists():
        return True
    import huggingface_hub as hub
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    try:
        files = hub.get_cached_repo_tree(location.name, revision=location.revision)
        is_plain = all(file.path != "modules.json" for file in files)
    except CachedRepoTreeNotFoundError:  # older clients keep no listing, but remember a file that was not there
        is_plain = hub.try_to_load_from_cache(location.name, "modules.json", revision=location.revision) is not None
    if is_plain:
        with suppress(OSError):
            note.mkdir(parents=True)
    return is_plain


def _download(repository: str, revision: str, check: Callable[[Location], object] | None) -> Location | None:
    import huggingface_hub as hub
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError
    from huggingface_hub.utils.tqdm import tqdm

    class Silent(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs | {"disable": True})  # type: ignore[no-untyped-call]

    def fetch(files: Sequence[Path]) -> Location:
        names = [file.as_posix() for file in files]
        folder = Path(hub.snapshot_download(repository, revision=revision, allow_patterns=names, tqdm_class=Silent))
        return Location(repository, folder, folder.name)

    # A huge HF_HUB_ETAG_TIMEOUT is the way to say "never", but it overflows the client's call of poll().
    hub.constants.HF_HUB_ETAG_TIMEOUT = min(hub.constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    try:
        listing = hub.model_info(repository, revision=revision, timeout=_TIMEOUT_SECONDS)
        files = [path for file in listing.siblings or [] if _is_in_a_module(path := Path(file.rfilename))]
        # Weights come last, so that an interrupted download never looks complete.
        location = fetch([file for file in files if file.suffix in _SETTING_SUFFIXES])
        if check:
            check(location)
        return fetch(weights) if (weights := _best_weights(files)) else location
    except HFValidationError:
        return None
    except ModelError:
        raise
    except Exception as error:  # the hub's client lets its transport's exceptions through
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            return None
        raise ModelError(
            f'model "{repository}" is not cached and could not be downloaded ({error}); '
            "connect to the network once, or give a model folder"
        ) from error


def _is_in_a_module(file: Path) -> bool:
    """Return False for exports to other runtimes, which sit in folders such as onnx/."""
    return len(file.parts) == 1 or file.parts[0][0].isdigit()


def _best_weights(files: Sequence[Path]) -> list[Path]:
    safe, pickled = ([file for file in files if file.match(pattern)] for pattern in WEIGHT_PATTERNS)
    return safe + [file for file in pickled if all(file.parent != other.parent for other in safe)]
