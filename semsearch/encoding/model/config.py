"""Reads what a model's folder says about it. Nothing in the folder is imported or run."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from semsearch.encoding.cache import file_digest
from semsearch.encoding.model.architectures import ARCHITECTURES
from semsearch.encoding.model.hub import Location, weight_files
from semsearch.encoding.model.pooling import POOLING, Dense, Head
from semsearch.errors import ModelError
from semsearch.types import ModelInfo, Role

# Folders written before sentence-transformers 5.4 have one flag for each pooling mode.
POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_PROMPT_NAMES: dict[Role, tuple[str, ...]] = {"query": ("query",), "passage": ("document", "passage", "corpus")}
_E5_NAME = re.compile(r"(^|[/_-])e5-(small|base|large)(?!-instruct)", re.IGNORECASE)
_VOCABULARY_FILES = ("vocab.txt", "vocab.json", "merges.txt", "*.model")
_USUAL_LENGTH = 512


@dataclass(frozen=True)
class ModelConfig:
    location: Location
    folder: Path  # the transformer's own
    config: Mapping[str, Any]
    tokenizer_config: Mapping[str, Any]
    max_length: int
    lower_case: bool
    prompts: Mapping[Role | None, str]
    pools_prompt: bool
    head: Head
    reads_pairs: bool = False  # a cross-encoder: the second text's ids come raised by the vocabulary's size

    @property
    def width(self) -> int:
        """Of a token's state."""
        return int(next(self.config[key] for key in ("hidden_size", "dim", "d_model", "n_embd") if key in self.config))

    def identify(self) -> ModelInfo:
        """Fingerprint all that decides a vector. Indexes store it, so the recipe must not change."""
        vocabulary = [*self.folder.glob("tokenizer.json")] or [
            file for pattern in _VOCABULARY_FILES for file in sorted(self.folder.glob(pattern))
        ]
        files = [self.folder / "config.json", *weight_files(self.folder), *vocabulary]
        recipe = {
            "files": [file_digest(file) for file in files],
            "dense": [[file_digest(layer.file), layer.activation] for layer in self.head.dense],
            "pooling": [self.head.pooling, self.pools_prompt],
            "prompts": [self.prompts["query"], self.prompts["passage"]],
            "tokens": [self.max_length, self.lower_case, self.tokenizer_config.get("do_lower_case")],
        }
        fingerprint = hashlib.sha256(json.dumps(recipe).encode()).hexdigest()[:32]
        return ModelInfo(self.location.name, fingerprint, self.head.dimension(self.width), self.location.revision)


def describe(location: Location) -> ModelConfig:
    try:
        return _describe(location)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(
            f'model "{location.name}" has a missing or malformed file ({error!r}); save or download it again'
        ) from error


def _describe(location: Location) -> ModelConfig:
    modules = modules_of(location)
    folder = modules[0][1]
    if not (folder / "config.json").is_file() or not weight_files(folder):
        raise ModelError(
            f'"{location.name}" holds no config.json with weights beside it; '
            "give a sentence-transformers or Hugging Face encoder"
        )
    config = _read(folder / "config.json")
    if "auto_map" in config:
        raise ModelError(
            f'model "{location.name}" needs code of its own, which semsearch never runs; choose another model'
        )
    settings = _read(folder / "sentence_bert_config.json")
    tokenizer_config = _read(folder / "tokenizer_config.json")
    pooling: Mapping[str, Any] = next(
        (_read(path / "config.json", required=True) for kind, path in modules if kind == "Pooling"), {}
    )
    return ModelConfig(
        location=location,
        folder=folder,
        config=config,
        tokenizer_config=tokenizer_config,
        max_length=_max_length(settings, tokenizer_config, config),
        lower_case=bool(settings.get("do_lower_case")),
        prompts=_prompts(location, config),
        pools_prompt=pooling.get("include_prompt", True),
        head=Head(
            pooling=_pooling_modes(pooling),
            dense=tuple(_dense(path) for kind, path in modules if kind == "Dense"),
            normalizes=modules[-1][0] == "Normalize",
        ),
    )


def _read(file: Path, *, required: bool = False) -> Any:
    return json.loads(file.read_bytes()) if required or file.is_file() else {}


def modules_of(location: Location) -> list[tuple[str, Path]]:
    listed = _read(location.folder / "modules.json")
    if not listed:
        return [("Transformer", location.folder)]
    modules = [(module["type"].rpartition(".")[2], location.folder / module["path"]) for module in listed]
    kinds = " ".join(kind for kind, _ in modules)
    if not re.fullmatch("Transformer Pooling( Dense)*( Normalize)?", kinds):
        raise ModelError(
            f'model "{location.name}" has the modules {kinds}; '
            "semsearch runs Transformer and Pooling, then any Dense, then Normalize"
        )
    return modules


def _max_length(settings: Mapping[str, Any], tokenizer: Mapping[str, Any], config: Mapping[str, Any]) -> int:
    positions = config.get("max_position_embeddings", 0)
    if architecture := ARCHITECTURES.get(config.get("model_type", "")):
        positions -= architecture.first_position(config)
    stated = settings.get("max_seq_length") or tokenizer.get("model_max_length") or 0
    # Tokenizers with no limit state an enormous one.
    return int(min((limit for limit in (stated, positions) if 0 < limit < 1e9), default=_USUAL_LENGTH))


def _prompts(location: Location, config: Mapping[str, Any]) -> dict[Role | None, str]:
    settings = _read(location.folder / "config_sentence_transformers.json")
    stated = {name: prompt for name, prompt in (settings.get("prompts") or {}).items() if prompt}
    card = location.folder / "README.md"
    names = [location.name, config.get("_name_or_path", "")]
    # The e5 models were trained with prefixes that only their model cards mention.
    if not stated and (any(map(_E5_NAME.search, names)) or _asks_for_e5_prefixes(card)):
        stated = {"query": "query: ", "passage": "passage: "}
    default = stated.get(settings.get("default_prompt_name"), "")
    prompts: dict[Role | None, str] = {None: default}
    for role, candidates in _PROMPT_NAMES.items():
        prompts[role] = next((stated[name] for name in candidates if name in stated), default)
    return prompts


def _asks_for_e5_prefixes(card: Path) -> bool:
    return card.is_file() and b'start with "query: " or "passage: "' in card.read_bytes()


def _pooling_modes(config: Mapping[str, Any]) -> tuple[str, ...]:
    stated = config.get("pooling_mode") or [mode for flag, mode in POOLING_FLAGS.items() if config.get(flag)]
    modes = (stated,) if isinstance(stated, str) else tuple(stated) or ("mean",)
    if unknown := set(modes) - set(POOLING):
        raise ModelError(f"unknown pooling mode {min(unknown)!r}; semsearch has {', '.join(POOLING)}")
    return modes


def _dense(folder: Path) -> Dense:
    config = _read(folder / "config.json", required=True)
    if config.get("use_residual") or config.get("module_input_name", "sentence_embedding") != "sentence_embedding":
        raise ModelError(f'the Dense layer in "{folder}" is not a plain one; choose another model')
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    files = weight_files(folder) or [folder / "model.safetensors"]
    return Dense(files[0], config["out_features"], activation)
