"""Loads a model as a torch network, through transformers."""

import torch
import transformers

from semsearch.encoding.model.config import ModelConfig
from semsearch.errors import ModelError


def require_device(device: str) -> str:
    """Return the device, or raise a `ModelError` if this machine lacks it."""
    if not has_device(device):
        raise ModelError(f'torch finds no device "{device}" on this machine; use the device "cpu"')
    return device


def has_device(device: str) -> bool:
    """Return whether torch finds a device such as "cuda:1"."""
    kind, _, number = device.partition(":")
    return bool(getattr(torch, kind).is_available() and int(number or 0) < getattr(torch, kind).device_count())


def is_out_of_memory(error: RuntimeError) -> bool:
    """Return whether torch ran out of memory. Only CUDA has an error class for that; MPS raises a plain one."""
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)


def load_transformer(config: ModelConfig) -> torch.nn.Module:
    """Return the model's transformer in float32, without running any code from its folder."""
    name = config.location.name
    encoder_only = config.transformer.get("is_encoder_decoder")
    loader = transformers.AutoModelForTextEncoding if encoder_only else transformers.AutoModel
    try:
        network, report = loader.from_pretrained(
            config.folder,
            dtype=torch.float32,
            trust_remote_code=False,
            weights_only=True,
            local_files_only=True,
            output_loading_info=True,
        )
    except Exception as error:  # transformers has no error class of its own
        reason = str(error).partition("\n")[0]
        raise ModelError(f'transformers cannot load model "{name}" ({reason}); choose another model') from error
    # transformers fills in missing weights at random.
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ModelError(f'model "{name}" lacks the weight {missing[0]}; save or download it again')
    network.config.use_cache = False  # a decoder would keep every layer's keys and values, for a next token
    return network
