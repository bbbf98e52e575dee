"""A model as a torch module, from texts to vectors, with no work spent on padding."""

import inspect
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from semsearch._utils.batching import batched
from semsearch.encoding.model.architectures import ARCHITECTURES
from semsearch.encoding.model.config import ModelConfig
from semsearch.encoding.model.network import load_transformer
from semsearch.encoding.model.pooling import Dense, pool_tensor
from semsearch.encoding.model.tokenizer import Tokenizer
from semsearch.encoding.model.weights import read_weights
from semsearch.errors import ModelError
from semsearch.training.settings import POOLINGS
from semsearch.types import Role, Vectors

_TEXTS_AT_ONCE = 64


class Network(nn.Module):
    """A transformer with its pooling and Dense layers, for training."""

    def __init__(self, config: ModelConfig, device: str, half: torch.dtype | None) -> None:
        """With `half`, the transformer's products run in that type. The weights stay in float32."""
        super().__init__()
        if len(config.head.pooling) > 1 or config.head.pooling[0] not in POOLINGS:
            raise ModelError(f"the pooling {'+'.join(config.head.pooling)} cannot be trained; give --pooling")
        self.config, self.tokenizer = config, Tokenizer(config)
        self.device, self.half_type = device, half
        self.transformer = load_transformer(config)
        if isinstance(pooler := getattr(self.transformer, "pooler", None), nn.Module):
            pooler.requires_grad_(False)
        self.dense = nn.Sequential(*map(_DenseLayer, config.head.dense))
        architecture = ARCHITECTURES.get(config.transformer.get("model_type", ""))
        packs = architecture and architecture.covers(config.transformer)
        self._first_position = architecture.first_position(config.transformer) if architecture and packs else None
        self.to(device)

    def forward(self, *groups: tuple[Sequence[str], Role | None]) -> tuple[Tensor, ...]:
        """Return the vectors of each group of texts, all from one pass."""
        rows = [row for texts, role in groups for row in self.tokenizer.ids(texts, role)]
        prompts = [self.tokenizer.unpooled(role) for _, role in groups]
        skips = [skip for skip, (texts, _) in zip(prompts, groups, strict=True) for _ in texts]
        states, starts = self._states(rows)
        lengths = [len(row) for row in rows]
        vectors = self.dense(pool_tensor(states.float(), self.config.head.pooling[0], starts, lengths, skips))
        return tuple(vectors.split([len(texts) for texts, _ in groups]))

    @torch.no_grad()
    def encode(self, texts: Sequence[str], role: Role | None = None) -> Vectors:
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        self.eval()
        with self._autocast():  # one context, so that the weights are converted once
            vectors = torch.cat(
                [self(([texts[row] for row in rows], role))[0].cpu() for rows in batched(order, _TEXTS_AT_ONCE)]
            )
        encoded: Vectors = vectors[torch.tensor(order).argsort()].float().numpy()
        return encoded

    def _states(self, rows: Sequence[Sequence[int]]) -> tuple[Tensor, list[int]]:
        """Return every token's state, and where each text starts among them.

        Several texts are packed into each row of the batch, and a block mask keeps them from attending to each other.
        """
        lengths = [len(row) for row in rows]
        if self._first_position is None:
            width, starts = max(lengths), [max(lengths) * number for number in range(len(rows))]
        else:
            width, starts = pack(lengths)
        size = (max(starts) // width + 1) * width
        ids, positions, owners = [0] * size, [0] * size, [-1] * size
        for number, (start, row) in enumerate(zip(starts, rows, strict=True)):
            span = slice(start, start + len(row))
            ids[span], positions[span], owners[span] = row, range(len(row)), [number] * len(row)
        tokens, position_ids, texts = torch.tensor([ids, positions, owners], device=self.device).view(3, -1, width)
        inputs = {"input_ids": tokens, "attention_mask": texts >= 0}
        if self._first_position is not None:
            apart = texts[:, None, :, None] != texts[:, None, None, :]
            inputs |= {"attention_mask": apart * -1e4, "position_ids": position_ids + self._first_position}
            if "token_type_ids" in inspect.signature(self.transformer.forward).parameters:
                inputs["token_type_ids"] = torch.zeros_like(tokens)
        with self._autocast():
            return self.transformer(**inputs).last_hidden_state.flatten(0, 1), starts

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.partition(":")[0], self.half_type, enabled=self.half_type is not None)


def pack(lengths: Sequence[int]) -> tuple[int, list[int]]:
    """Pack texts into rows by first fit. Return the rows' width and each text's offset, for the least padding."""

    def first_fit(width: int) -> tuple[int, list[int]]:
        filled: list[int] = []
        starts = [0] * len(lengths)
        for text in longest_first:
            line = next((line for line, used in enumerate(filled) if used + lengths[text] <= width), len(filled))
            if line == len(filled):
                filled.append(0)
            starts[text] = line * width + filled[line]
            filled[line] += lengths[text]
        return width, starts

    longest_first = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    tries = map(first_fit, range(max(lengths), max(lengths) + 8))
    return min(tries, key=lambda tried: (max(tried[1]) // tried[0] + 1) * tried[0])


class _DenseLayer(nn.Module):
    def __init__(self, layer: Dense) -> None:
        super().__init__()
        weights = read_weights([layer.file])
        self.linear = nn.Linear(*weights["linear.weight"].shape[::-1], bias="linear.bias" in weights)
        self.activation = getattr(nn, layer.activation)()
        self.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})

    def forward(self, vectors: Tensor) -> Tensor:
        return self.activation(self.linear(vectors))
