"""Writes a trained network in the older dialect of sentence-transformers' folders, which every version reads."""

import json
import shutil
from pathlib import Path
from typing import Any

from safetensors.torch import save_model

from semsearch.encoding.model.config import POOLING_FLAGS
from semsearch.encoding.model.network import quiet
from semsearch.training.network import Network

_TOKENIZER_FILES = ("tokenizer*", "vocab*", "merges.txt", "*.model", "special_tokens_map.json", "added_tokens.json")


def save_network(network: Network, folder: Path) -> None:
    description, head = network.description, network.description.head
    with quiet():
        network.transformer.save_pretrained(folder)
    for pattern in _TOKENIZER_FILES:
        for file in description.folder.glob(pattern):
            shutil.copyfile(file, folder / file.name)
    settings = {"max_seq_length": description.max_length, "do_lower_case": description.lower_case}
    _write(folder / "sentence_bert_config.json", settings)

    prompts = {"query": description.prompts["query"], "document": description.prompts["passage"]}
    default = {"default": description.prompts[None]} if description.prompts[None] else {}
    prompting = {"prompts": prompts | default, "default_prompt_name": "default" if default else None}
    _write(folder / "config_sentence_transformers.json", prompting)

    kinds = ["Transformer", "Pooling", *["Dense"] * len(head.dense), *["Normalize"] * head.normalizes]
    paths = ["", *(f"{number}_{kind}" for number, kind in enumerate(kinds) if number)]
    flags = {flag: mode in head.pooling for flag, mode in POOLING_FLAGS.items()}
    pooling = {"word_embedding_dimension": description.width, **flags, "include_prompt": description.pools_prompt}
    _write(folder / paths[1] / "config.json", pooling)
    for path, layer in zip(paths[2:], network.dense, strict=False):
        linear, activation = layer.linear, type(layer.activation)
        sizes = {"in_features": linear.in_features, "out_features": linear.out_features}
        function = {"activation_function": f"{activation.__module__}.{activation.__name__}"}
        _write(folder / path / "config.json", sizes | function | {"bias": linear.bias is not None})
        save_model(layer, str(folder / path / "model.safetensors"))
    modules = [
        {"idx": number, "name": str(number), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for number, (kind, path) in enumerate(zip(kinds, paths, strict=True))
    ]
    _write(folder / "modules.json", modules)


def _write(file: Path, content: Any) -> None:
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(content, indent=2) + "\n")
