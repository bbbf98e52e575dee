"""What a training run is asked to do, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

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
    """The hyperparameters of a training run. None stands for the default of the task and its loss.

    Attributes:
        loss: "ranking" or "softmax" for NLI, "cosent" or "cosine" for STS, and "ranking" for pairs.
        epochs: The number of passes over the data.
        batch_size: The number of pairs in a step.
        learning_rate: The peak learning rate.
        pooling: "mean", "cls" or "max", in place of the base's own.
        concatenation: The softmax classifier's inputs: any of u, v, |u-v| and u*v, between commas.
        warmup: The share of the steps over which the learning rate rises.
        max_length: A lower limit on a text's tokens, which the trained model keeps.
        limit: Use only this many rows, chosen at random.
        seed: The same seed gives the same model.
        precision: "auto" mixes in bfloat16 where the hardware has it, and "float32" does not.
    """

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

    def completed(self, task: PairKind) -> Settings:
        """Return these settings with the task's defaults filled in, having checked them.

        Args:
            task: What is trained on: "sts", "nli" or "pairs".
        """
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
    """One score on the dev data.

    Attributes:
        step: The number of steps taken so far.
        steps: The number of steps in the whole run.
        metric: "Spearman" or "MRR".
        score: The metric's value.
    """

    step: int
    steps: int
    metric: str
    score: float


type OnEvaluation = Callable[[Evaluation], None]


@dataclass(frozen=True)
class Trained:
    """What a training run did.

    Attributes:
        output: The folder of the saved model.
        examples: The number of pairs trained on.
        steps: The number of steps.
        resumed_at: The step that the run carried on from, or 0.
        base: The evaluation before the first step, if there was dev data.
        best: The evaluation of the saved model, if there was dev data.
    """

    output: str
    examples: int
    steps: int
    resumed_at: int
    base: Evaluation | None
    best: Evaluation | None

    @property
    def is_worse(self) -> bool:
        """Return whether the saved model does worse on dev than its base."""
        return bool(self.base and self.best and self.best.score < self.base.score)


def _check_choice(value: str, what: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f'unknown {what} "{value}"; use one of {", ".join(choices)}')
