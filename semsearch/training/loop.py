"""The training loop: steps, dev evaluations, checkpoints, and the best model kept."""

import time
from collections.abc import Sequence
from itertools import islice

from semsearch.reading.pairs import Dataset, Pair
from semsearch.training.dev import dev_score
from semsearch.training.examples import batch_count, shuffled_batches
from semsearch.training.objectives import Objective
from semsearch.training.optimizer import Optimizer
from semsearch.training.saving import save_network
from semsearch.training.settings import Evaluation, OnEvaluation, Settings
from semsearch.training.workspace import Workspace
from semsearch.types import Progress, ProgressCallback

EVALUATIONS = 5  # besides the one before the first step
CHECKPOINT_SECONDS = 120


class TrainingLoop:
    """One run's steps, starting from the workspace's checkpoint if it has one."""

    def __init__(
        self,
        objective: Objective,
        examples: Sequence[Pair],
        dev: Dataset | None,
        settings: Settings,
        workspace: Workspace,
    ) -> None:
        assert settings.batch_size and settings.epochs
        self._network, self._dev, self._workspace = objective.network, dev, workspace
        self._batches = shuffled_batches(examples, settings.batch_size, settings.epochs, settings.seed)
        self._examples = len(examples) * settings.epochs
        self.steps = batch_count(len(examples), settings.batch_size) * settings.epochs
        self._optimizer = Optimizer(objective, settings, self.steps)
        self.history: list[Evaluation] = []
        self.resumed_at = 0
        if checkpoint := workspace.load():
            tensors, notes = checkpoint
            self._optimizer.restore(tensors)
            self.resumed_at, self.history = notes["step"], [Evaluation(*entry) for entry in notes["history"]]

    @property
    def best(self) -> Evaluation | None:
        """Return the best evaluation after training began, and the later of two equals."""
        return max(self.history[:0:-1], key=lambda evaluation: evaluation.score, default=None)

    def run(self, on_progress: ProgressCallback | None, on_evaluation: OnEvaluation | None) -> int:
        """Train to the end, and return the step of the model that is kept."""
        due = {self.steps * number // EVALUATIONS for number in range(EVALUATIONS + 1)} if self._dev else set()
        if self._dev and not self.history:
            self._evaluate(self._dev, 0, on_evaluation)
        saved_at = time.monotonic()
        for step, batch in islice(enumerate(self._batches, 1), self.resumed_at, None):
            self._optimizer.step(batch, step)
            if self._dev and step in due:
                self._evaluate(self._dev, step, on_evaluation)
            if step < self.steps and (step in due or time.monotonic() - saved_at > CHECKPOINT_SECONDS):
                notes = {"step": step, "history": self.history}
                self._workspace.save(self._optimizer.tensors(), notes, self.best.step if self.best else 0)
                saved_at = time.monotonic()
            if on_progress:
                on_progress(Progress(self._examples * step // self.steps, step / self.steps))
        if not self.best:
            self._save_model(self.steps)
        return self.best.step if self.best else self.steps

    def _evaluate(self, dev: Dataset, step: int, on_evaluation: OnEvaluation | None) -> None:
        self.history.append(Evaluation(step, self.steps, *dev_score(self._network, dev)))
        if self.best and self.best.step == step:
            self._save_model(step)
        if on_evaluation:
            on_evaluation(self.history[-1])

    def _save_model(self, step: int) -> None:
        self._workspace.keep_model(step, lambda folder: save_network(self._network, folder))
