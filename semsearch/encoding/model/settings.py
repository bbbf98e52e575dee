"""The settings in config_sentence_transformers.json, which apply to every kind of model: prompts and similarity."""

import re
from collections.abc import Mapping
from typing import Any

from semsearch.encoding.model.files import Location
from semsearch.errors import ModelError
from semsearch.types import Role

SETTINGS_FILE = "config_sentence_transformers.json"
PROMPT_NAMES: dict[Role, tuple[str, ...]] = {"query": ("query",), "passage": ("document", "passage", "corpus")}
_E5_NAME = re.compile(r"(^|[/_-])e5-(small|base|large)(?!-instruct)", re.IGNORECASE)


def read_prompts(location: Location, settings: Mapping[str, Any], base_name: str = "") -> dict[Role | None, str]:
    """Return the text that goes before a query, a passage and a text with no role.

    As in sentence-transformers, the default prompt is only for a text with no role.
    """
    stated = {name: prompt for name, prompt in (settings.get("prompts") or {}).items() if prompt}
    if not stated and _is_e5(location, base_name):
        stated = {"query": "query: ", "passage": "passage: "}
    prompts: dict[Role | None, str] = {None: stated.get(settings.get("default_prompt_name"), "")}
    for role, names in PROMPT_NAMES.items():
        prompts[role] = next((stated[name] for name in names if name in stated), "")
    return prompts


def check_similarity(name: str, settings: Mapping[str, Any], *, normalizes: bool) -> None:
    """Refuse a model whose similarity ranks texts otherwise than the cosine does."""
    similarity = settings.get("similarity_fn_name") or "cosine"
    if similarity != "cosine" and not (normalizes and similarity in ("dot", "dot_product", "euclidean")):
        raise ModelError(
            f'model "{name}" sets similarity_fn_name to "{similarity}", which ranks its vectors otherwise than the '
            "cosine that semsearch uses; choose a model that was trained for the cosine"
        )


def _is_e5(location: Location, base_name: str) -> bool:
    """Return whether this is an e5 model. They were trained with prefixes that only their model cards mention."""
    card = location.folder / "README.md"
    return any(map(_E5_NAME.search, [location.name, base_name])) or (
        card.is_file() and b'start with "query: " or "passage: "' in card.read_bytes()
    )
