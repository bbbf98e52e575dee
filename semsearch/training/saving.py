"""Writes a trained network in the older dialect of sentence-transformers' folders, which every version reads."""

import json
import shutil
from pathlib import Path
from typing import Any

from safetensors.torch import save_model

from semsearch.encoding.model.files import tokenizer_files
from semsearch.encoding.model.pooling import POOLING_FLAGS
from semsearch.training.network import Network


def save_network(network: Network, folder: Path) -> None:
    """Write the network into an empty folder."""
    config, head = network.config, network.config.head
    network.transformer.save_pretrained(folder)
    for file in tokenizer_files(config.folder):
        shutil.copyfile(file, folder / file.name)
    settings = {"max_seq_length": config.max_length, "do_lower_case": config.lower_case}
    _write(folder / "sentence_bert_config.json", settings)

    prompts = {"query": config.prompts["query"], "document": config.prompts["passage"]}
    default = {"default": config.prompts[None]} if config.prompts[None] else {}
    prompting = {"prompts": prompts | default, "default_prompt_name": "default" if default else None}
    truncation = {"truncate_dim": head.truncate_dim} if head.truncate_dim else {}
    _write(folder / "config_sentence_transformers.json", prompting | truncation)

    kinds = ["Transformer", "Pooling", *["Dense"] * len(head.dense), *["Normalize"] * head.normalizes]
    paths = ["", *(f"{number}_{kind}" for number, kind in enumerate(kinds) if number)]
    flags = {flag: mode in head.pooling for flag, mode in POOLING_FLAGS.items()}
    pooling = {"word_embedding_dimension": config.width, **flags, "include_prompt": config.pools_prompt}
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
