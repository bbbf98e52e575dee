"""AdamW with warm-up, linear decay and clipping, one batch at a time."""

from collections.abc import Sequence

import torch
from torch import Tensor

from semsearch.errors import ModelError
from semsearch.reading.pairs import Pair
from semsearch.training.objectives import Objective
from semsearch.training.settings import Settings

_WEIGHT_DECAY = 0.01
MAX_GRAD_NORM = 1.0


class Optimizer:
    """The optimizer and the learning-rate schedule of one run."""

    def __init__(self, objective: Objective, settings: Settings, steps: int) -> None:
        self._objective, self._settings, self._steps = objective, settings, steps
        self._weights = {name: weight for name, weight in objective.named_parameters() if weight.requires_grad}
        groups = [
            {"params": [weight for weight in self._weights.values() if weight.ndim > 1], "weight_decay": _WEIGHT_DECAY},
            {"params": [weight for weight in self._weights.values() if weight.ndim <= 1], "weight_decay": 0},
        ]
        self._adam = torch.optim.AdamW(groups, fused=True)
        # The word table's gradient touches few rows. Adding those to one kept array beats filling a new one.
        words = objective.network.transformer.get_input_embeddings()
        words.sparse = objective.network.device == "cpu"
        self._words, self._word_gradient = words.weight, torch.zeros_like(words.weight)

    def step(self, batch: Sequence[Pair], number: int) -> None:
        """Take a step, counted from 1. Its number seeds the dropout, so a resumed run equals an unbroken one."""
        torch.manual_seed((self._settings.seed * 1_000_003 + number) % 2**63)
        self._words.grad = self._word_gradient.zero_()
        loss = self._objective.train()(batch)
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(self._weights.values(), MAX_GRAD_NORM)
        if not (loss.isfinite() and norm.isfinite()):
            raise ModelError(
                f"the loss or its gradient is not finite at step {number:,}, so training stopped; "
                "lower the learning rate, or use the precision float32"
            )
        for group in self._adam.param_groups:
            group["lr"] = (self._settings.learning_rate or 0) * self._share_of_peak(number)
        self._adam.step()
        self._adam.zero_grad()

    def tensors(self) -> dict[str, Tensor]:
        """Return the weights and Adam's moments, for a checkpoint."""
        moments = {
            f"{name}/{kind}": tensor
            for name, weight in self._weights.items()
            for kind, tensor in self._adam.state.get(weight, {}).items()
        }
        return {name: weight.detach() for name, weight in self._weights.items()} | moments

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """Load what `tensors` gave."""
        for key, tensor in tensors.items():
            name, _, kind = key.partition("/")
            weight = self._weights[name]
            if kind:
                self._adam.state[weight][kind] = tensor.to(weight.device, copy=True)
            else:
                weight.detach().copy_(tensor)

    def _share_of_peak(self, number: int) -> float:
        warm = max(1, round(self._settings.warmup * self._steps))
        return min(number / warm, (self._steps - number + 1) / (self._steps - warm + 1))


def half_type(device: str, precision: str) -> torch.dtype | None:
    """Return bfloat16 where the hardware has it. With float32's range, it needs no loss scaling."""
    if precision == "float32" or device == "mps":
        return None
    if device == "cpu":
        return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else None
