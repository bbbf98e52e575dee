"""What a training run is asked to do, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from semsearch._utils.validation import check_count
from semsearch.errors import InputError
from semsearch.reading.pairs import PairKind

POOLINGS = ("mean", "cls", "max")
CONCATENATION_PARTS = ("u", "v", "|u-v|", "u*v")
LOSSES: dict[PairKind, tuple[str, ...]] = {  # the first is the default
    "nli": ("ranking", "softmax"),
    "sts": ("cosent", "cosine"),
    "pairs": ("ranking",),
}
_BY_LOSS: dict[str, dict[str, Any]] = {
    "ranking": {"epochs": 1, "batch_size": 64, "learning_rate": 5e-5},
    "softmax": {"epochs": 1, "batch_size": 32, "learning_rate": 5e-5},
    "cosine": {"epochs": 3, "batch_size": 32, "learning_rate": 5e-5},
    "cosent": {"epochs": 3, "batch_size": 32, "learning_rate": 5e-5},
}
_FOR_PAIRS = {"batch_size": 32, "learning_rate": 2e-5}  # passages are long, and the base is usually tuned already


@dataclass(frozen=True)
class Settings:
    """None stands for the default of the task and its loss."""

    loss: str | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    pooling: str | None = None
    concatenation: str = "u,v,|u-v|"
    warmup: float = 0.1
    max_length: int | None = None
    limit: int | None = None
    seed: int = 0
    precision: Literal["auto", "float32"] = "auto"

    def completed(self, task: PairKind) -> "Settings":
        _check_choice(task, "task", tuple(LOSSES))
        loss = self.loss or LOSSES[task][0]
        _check_choice(loss, f"loss for {task}", LOSSES[task])
        defaults = _BY_LOSS[loss] | (_FOR_PAIRS if task == "pairs" else {})
        missing: dict[str, Any] = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        settings = replace(self, loss=loss, **missing)
        settings._check()
        return settings

    def _check(self) -> None:
        for name, least in (("epochs", 1), ("batch_size", 2), ("max_length", 8), ("limit", 2), ("seed", 0)):
            if getattr(self, name) is not None:
                check_count(getattr(self, name), f"the {name.replace('_', ' ')}", least)
        if not 0 < (self.learning_rate or 0) < float("inf"):
            raise InputError(f"the learning rate is {self.learning_rate}; give a small positive one, such as 2e-5")
        if not 0 <= self.warmup <= 1:
            raise InputError(f"the warm-up is {self.warmup}; give a share of the steps, from 0 to 1")
        _check_choice(self.pooling or "mean", "pooling", POOLINGS)
        _check_choice(self.precision, "precision", ("auto", "float32"))
        for part in self.concatenation.split(","):
            _check_choice(part, "part of the concatenation", CONCATENATION_PARTS)


class Evaluation(NamedTuple):
    step: int
    steps: int
    metric: str
    score: float


OnEvaluation: TypeAlias = Callable[[Evaluation], None]


@dataclass(frozen=True)
class Trained:
    """`base` is the dev result before the first step, and `best` that of the saved model, if there was dev data."""

    output: str
    examples: int
    steps: int
    resumed_at: int
    base: Evaluation | None
    best: Evaluation | None

    @property
    def is_worse(self) -> bool:
        return bool(self.base and self.best and self.best.score < self.base.score)


def _check_choice(value: str, what: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f'unknown {what} "{value}"; use one of {", ".join(choices)}')
