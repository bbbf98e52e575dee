"""The training losses."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from semsearch.reading.pairs import NLI_LABELS, Pair, PairKind
from semsearch.training.network import Network
from semsearch.training.settings import Settings
from semsearch.types import Role

SCALE = 20  # turns cosines into logits
_FIRST_SLOPE = 2.2  # of a logit against distance, in units of the typical distance
_TYPICAL_PAIRS = 64
_PARTS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "u": lambda u, v: u,
    "v": lambda u, v: v,
    "|u-v|": lambda u, v: (u - v).abs(),
    "u*v": lambda u, v: u * v,
}


class Objective(nn.Module):
    """A loss over a network. Calling it on a batch of pairs gives one number."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def _encode_pairs(self, batch: Sequence[Pair]) -> tuple[Tensor, Tensor, Tensor]:
        u, v = self.network(([pair.first for pair in batch], None), ([pair.second for pair in batch], None))
        return u, v, torch.tensor([pair.value for pair in batch], dtype=u.dtype, device=u.device)


class SoftmaxLoss(Objective):
    """Sentence-BERT's classifier (Reimers and Gurevych 2019). Only the encoder under it is kept."""

    def __init__(self, network: Network, concatenation: str, examples: Sequence[Pair]) -> None:
        super().__init__(network)
        names, width = concatenation.split(","), network.config.head.dimension(network.config.width)
        self._parts = [_PARTS[name] for name in names]
        self.classifier = nn.Linear(len(names) * width, len(NLI_LABELS)).to(network.device)
        if "|u-v|" in names:
            self._start_from_distance(names.index("|u-v|") * width, width, examples[:_TYPICAL_PAIRS])

    @torch.no_grad()
    def _start_from_distance(self, first: int, width: int, pairs: Sequence[Pair]) -> None:
        """Near means entailment and far contradiction. From a random start, it takes far more pairs to learn."""
        u, v, _ = self.eval()._encode_pairs(pairs)
        typical = (u - v).abs().sum(dim=1).mean().clamp(min=1e-6)
        self.classifier.weight.zero_()
        self.classifier.bias.zero_()
        for label, sign in (("entailment", -1), ("contradiction", 1)):
            self.classifier.weight[NLI_LABELS.index(label), first : first + width] = sign * _FIRST_SLOPE / typical
            self.classifier.bias[NLI_LABELS.index(label)] = -sign * _FIRST_SLOPE

    def forward(self, batch: Sequence[Pair]) -> Tensor:
        u, v, labels = self._encode_pairs(batch)
        features = torch.cat([part(u, v) for part in self._parts], dim=1)
        return functional.cross_entropy(self.classifier(features), labels.long())


class CosineSimilarityLoss(Objective):
    """The squared error between each pair's cosine and its score."""

    def forward(self, batch: Sequence[Pair]) -> Tensor:
        u, v, scores = self._encode_pairs(batch)
        return functional.mse_loss(functional.cosine_similarity(u, v), scores)


class CoSENTLoss(Objective):
    """CoSENT (Su 2022): every pair's cosine should exceed those of the pairs that score lower."""

    def forward(self, batch: Sequence[Pair]) -> Tensor:
        u, v, scores = self._encode_pairs(batch)
        logits = SCALE * functional.cosine_similarity(u, v)
        excess = (logits[:, None] - logits[None, :])[scores[:, None] < scores[None, :]]
        return torch.logsumexp(functional.pad(excess, (1, 0)), dim=0)


class MultipleNegativesRankingLoss(Objective):
    """Each first text must pick its second among all in the batch, leaving out its other right answers."""

    def __init__(self, network: Network, examples: Sequence[Pair], roles: tuple[Role | None, Role | None]) -> None:
        super().__init__(network)
        self._roles = roles
        self._answers: dict[str, set[str]] = defaultdict(set)
        for pair in examples:
            self._answers[pair.first] |= {pair.first, pair.second}

    def forward(self, batch: Sequence[Pair]) -> Tensor:
        offered = [*(pair.second for pair in batch), *(pair.negative for pair in batch if pair.negative)]
        candidates = list(dict.fromkeys(offered))
        firsts, seconds = self.network(([pair.first for pair in batch], self._roles[0]), (candidates, self._roles[1]))
        logits = SCALE * functional.normalize(firsts) @ functional.normalize(seconds).T
        also_right = [[text != p.second and text in self._answers[p.first] for text in candidates] for p in batch]
        logits = logits.masked_fill(torch.tensor(also_right, device=logits.device), -torch.inf)
        targets = torch.tensor([candidates.index(pair.second) for pair in batch], device=logits.device)
        return functional.cross_entropy(logits, targets)


def objective_for(task: PairKind, settings: Settings, network: Network, examples: Sequence[Pair]) -> Objective:
    """Return the loss that the settings name."""
    if settings.loss == "ranking":
        return MultipleNegativesRankingLoss(
            network, examples, ("query", "passage") if task == "pairs" else (None, None)
        )
    if settings.loss == "softmax":
        return SoftmaxLoss(network, settings.concatenation, examples)
    return CosineSimilarityLoss(network) if settings.loss == "cosine" else CoSENTLoss(network)
