"""Reads what a transformer's folder says about it. Nothing in the folder is imported or run."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from semsearch.encoding.cache import file_digest
from semsearch.encoding.model.architectures import ARCHITECTURES, has_graph
from semsearch.encoding.model.files import (
    VOCABULARY_PATTERNS,
    Location,
    Module,
    matching,
    read_json,
    read_modules,
    reading_model,
    weight_files,
)
from semsearch.encoding.model.hub import locate
from semsearch.encoding.model.pooling import Dense, Head, pooling_modes
from semsearch.encoding.model.settings import SETTINGS_FILE, check_similarity, read_prompts
from semsearch.errors import ModelError, require_torch
from semsearch.types import ModelInfo, Role

# The Transformer module's settings are in sentence_NAME_config.json. All names but the first are from old versions.
_SETTINGS_NAMES = ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
# These change what sentence-transformers computes, in ways that semsearch does not follow.
_UNSUPPORTED_SETTINGS = ("query_expansion", "processing_kwargs", "config_args", "config_kwargs")
_USUAL_LENGTH = 512


@dataclass(frozen=True)
class ModelConfig:
    """All that decides a transformer's vectors, but for its weights and vocabulary.

    Attributes:
        location: Where the whole model is.
        folder: The folder of its Transformer module.
        transformer: The content of config.json.
        tokenizer_config: The content of tokenizer_config.json.
        max_length: The most tokens that it reads of a passage.
        other_lengths: The limits of the roles that have another.
        lower_case: Whether texts are lower-cased before the tokenizer sees them.
        prompts: The text that goes before each text, by role.
        pools_prompt: Whether the prompt's tokens count in pooling.
        head: The steps from token states to a vector.
        reads_pairs: Whether it is a cross-encoder. The second text's ids are then raised by the vocabulary's size.
    """

    location: Location
    folder: Path
    transformer: Mapping[str, Any]
    tokenizer_config: Mapping[str, Any]
    max_length: int
    other_lengths: Mapping[Role | None, int]
    lower_case: bool
    prompts: Mapping[Role | None, str]
    pools_prompt: bool
    head: Head
    reads_pairs: bool = False

    @property
    def width(self) -> int:
        """The size of a token's state."""
        key = next(filter(self.transformer.__contains__, ("hidden_size", "dim", "d_model", "n_embd")), "hidden_size")
        return int(self.transformer[key])

    def identify(self) -> ModelInfo:
        """Fingerprint all that decides a stored vector. Indexes store the result, so the recipe must not change."""
        vocabulary = matching(self.folder, ["tokenizer.json"]) or matching(self.folder, VOCABULARY_PATTERNS)
        files = [self.folder / "config.json", *weight_files(self.folder), *vocabulary]
        with reading_model(self.location.name):
            dimension = self.head.dimension(self.width)
            recipe = {
                "files": [file_digest(file) for file in files],
                "dense": [[file_digest(layer.file), layer.activation] for layer in self.head.dense],
                "pooling": [self.head.pooling, self.pools_prompt],
                "prompts": [self.prompts["query"], self.prompts["passage"]],
                "tokens": [self.max_length, self.lower_case, self.tokenizer_config.get("do_lower_case")],
            } | ({"dimension": dimension} if self.head.truncate_dim else {})
        return ModelInfo(self.location.name, fingerprint(recipe), dimension, self.location.revision)


def fingerprint(recipe: object) -> str:
    """Return a model's fingerprint: a digest of JSON values."""
    return hashlib.sha256(json.dumps(recipe).encode()).hexdigest()[:32]


def load_config(name: str, revision: str | None = None, *, reads_pairs: bool = False) -> ModelConfig:
    """Find or download a transformer, and read its settings. One that cannot run is refused before its weights come."""
    location = locate(name, revision, partial(read_settings, reads_pairs=reads_pairs))
    return read_config(location, reads_pairs=reads_pairs)


def read_config(location: Location, stored: ModelInfo | None = None, *, reads_pairs: bool = False) -> ModelConfig:
    """Read the settings of a model that is on disk, and check that its weights are there."""
    config = read_settings(location, stored, reads_pairs=reads_pairs)
    if not weight_files(config.folder):
        raise _not_a_model(location)
    return config


def read_settings(location: Location, stored: ModelInfo | None = None, *, reads_pairs: bool = False) -> ModelConfig:
    """Read a model's settings, and refuse those that semsearch cannot follow. It needs no weights.

    An index of version 0.2 was built without some settings. If `stored` is such an index's model, they are left out
    again, so that new vectors match the stored ones.
    """
    with reading_model(location.name):
        modules = read_modules(location.folder)
        _check_modules(location, modules, reads_pairs=reads_pairs)
        files = [modules[0].folder / f"sentence_{name}_config.json" for name in _SETTINGS_NAMES]
        module_settings: Mapping[str, Any] = next(filter(None, map(read_json, files)), {})
        settings = read_json(location.folder / SETTINGS_FILE)
        config = _assemble(location, modules, module_settings, settings)
        if stored and weight_files(config.folder) and config.identify().fingerprint != stored.fingerprint:
            with suppress(ModelError):
                earlier = _as_version_0_2(config, modules, read_json(files[0]))
                config = earlier if earlier.identify().fingerprint == stored.fingerprint else config
        if not stored:
            _check_supported(config, module_settings, is_bare=len(modules) == 1)
            check_similarity(location.name, settings, normalizes=reads_pairs or config.head.gives_unit_vectors)
        _check_needs_no_code(config)
        return replace(config, reads_pairs=reads_pairs)


def _assemble(
    location: Location, modules: Sequence[Module], module_settings: Mapping[str, Any], settings: Mapping[str, Any]
) -> ModelConfig:
    folder = modules[0].folder
    transformer, tokenizer = read_json(folder / "config.json"), read_json(folder / "tokenizer_config.json")
    pooling = read_json(modules[1].folder / "config.json", required=True) if len(modules) > 1 else {}
    is_causal = (transformer.get("architectures") or [""])[0].endswith("ForCausalLM")
    if len(modules) == 1 and is_causal and transformer.get("is_causal", True):
        pooling = {"pooling_mode": "lasttoken"}
    usual = module_settings.get("max_seq_length") or tokenizer.get("model_max_length")
    lengths: dict[Role | None, int] = {
        None: _max_length(usual, transformer),
        "query": _max_length(module_settings.get("query_length") or usual, transformer),
        "passage": _max_length(module_settings.get("document_length") or usual, transformer),
    }
    return ModelConfig(
        location=location,
        folder=folder,
        transformer=transformer,
        tokenizer_config=tokenizer,
        max_length=lengths["passage"],
        other_lengths={role: length for role, length in lengths.items() if length != lengths["passage"]},
        lower_case=bool(module_settings.get("do_lower_case")),
        prompts=read_prompts(location, settings, transformer.get("_name_or_path", "")),
        pools_prompt=pooling.get("include_prompt", True),
        head=Head(
            pooling=pooling_modes(pooling),
            dense=tuple(Dense.read(path) for kind, path in modules if kind == "Dense"),
            normalizes=modules[-1].kind == "Normalize",
            truncate_dim=settings.get("truncate_dim"),
        ),
    )


def _as_version_0_2(config: ModelConfig, modules: Sequence[Module], module_settings: Mapping[str, Any]) -> ModelConfig:
    known = {key: module_settings.get(key) for key in ("max_seq_length", "do_lower_case")}
    earlier = _assemble(config.location, modules, known, {})
    return replace(
        earlier,
        prompts={role: prompt or config.prompts[None] for role, prompt in config.prompts.items()},
        head=earlier.head if len(modules) > 1 else replace(earlier.head, pooling=("mean",)),
    )


def _max_length(stated: int | None, transformer: Mapping[str, Any]) -> int:
    positions = transformer.get("max_position_embeddings") or 0
    if architecture := ARCHITECTURES.get(transformer.get("model_type", "")):
        positions -= architecture.first_position(transformer)
    # Tokenizers with no limit state an enormous one.
    return int(min((limit for limit in (stated or 0, positions) if 0 < limit < 1e9), default=_USUAL_LENGTH))


def _check_modules(location: Location, modules: Sequence[Module], *, reads_pairs: bool) -> None:
    kinds = " ".join(module.kind for module in modules)
    is_bare = kinds == "Transformer" and (reads_pairs or not (location.folder / "modules.json").exists())
    if not is_bare and (reads_pairs or not re.fullmatch("Transformer Pooling( Dense)*( Normalize)?", kinds)):
        expected = "a lone Transformer" if reads_pairs else "Transformer and Pooling, then any Dense, then Normalize"
        raise ModelError(f'model "{location.name}" has the modules {kinds}; here semsearch runs {expected}')
    if not (modules[0].folder / "config.json").is_file():
        raise _not_a_model(location)


def _check_supported(config: ModelConfig, module_settings: Mapping[str, Any], *, is_bare: bool) -> None:
    unsupported = [key for key in _UNSUPPORTED_SETTINGS if module_settings.get(key)]
    has_template = config.tokenizer_config.get("chat_template") or (config.folder / "chat_template.jinja").exists()
    if "message" in module_settings.get("modality_config", {}) or (is_bare and has_template):
        unsupported.append("a chat template")
    if config.tokenizer_config.get("truncation_side") == "left":
        unsupported.append('truncation_side "left"')
    if unsupported:
        raise ModelError(
            f'model "{config.location.name}" uses {unsupported[0]}, which semsearch does not apply; choose another '
            "model, or pass a SentenceTransformer as `model=` in Python"
        )


def _check_needs_no_code(config: ModelConfig) -> None:
    """Accept a model that ships code only if its architecture is built in, here or in transformers."""
    name, kind = config.location.name, config.transformer.get("model_type", "")
    if "auto_map" not in config.transformer or has_graph(config.transformer):
        return
    if kind not in ARCHITECTURES:  # a BERT that the graph does not cover is a changed one
        require_torch(f'model "{name}" runs only through transformers')
        import transformers

        if kind in transformers.CONFIG_MAPPING:
            return
    raise ModelError(f'model "{name}" needs code of its own (auto_map), which semsearch never runs; choose another')


def _not_a_model(location: Location) -> ModelError:
    return ModelError(
        f'"{location.name}" holds no config.json with weights beside it; '
        "give a sentence-transformers, model2vec or Hugging Face encoder"
    )
