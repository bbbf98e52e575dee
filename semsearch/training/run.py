"""One training run, from files to a model folder."""

import hashlib
import os
import random
from dataclasses import asdict, replace
from pathlib import Path

from semsearch._utils.validation import check_options
from semsearch.encoding.backends.protocol import RuntimeOptions
from semsearch.encoding.backends.transformer import TransformerBackend
from semsearch.encoding.encoder import Encoder
from semsearch.encoding.model.config import ModelConfig, load_config
from semsearch.encoding.resolver import refuse_unreadable
from semsearch.errors import InputError, ModelError, require_torch
from semsearch.evaluation.sts import check_scores_vary
from semsearch.index import Index
from semsearch.reading.pairs import Columns, Dataset, PairKind, read_pairs
from semsearch.training.examples import examples_for, hold_out
from semsearch.training.mining import with_hard_negatives
from semsearch.training.settings import OnEvaluation, Settings, Trained
from semsearch.types import DEFAULT_MODEL, PathLike, ProgressCallback

_DEV_KINDS: dict[PairKind, list[PairKind]] = {"nli": ["sts", "nli"], "sts": ["sts"], "pairs": ["sts", "pairs"]}


def train(
    task: PairKind,
    data: PathLike,
    output: PathLike,
    *,
    base: PathLike = DEFAULT_MODEL,
    dev: PathLike | None = None,
    negatives: Index | None = None,
    settings: Settings | None = None,
    columns: Columns | None = None,
    device: str = "auto",
    overwrite: bool = False,
    progress: ProgressCallback | None = None,
    on_evaluation: OnEvaluation | None = None,
) -> Trained:
    """Fine-tune a model, and save the checkpoint that does best on dev data. The same call resumes a killed run.

    Args:
        task: "nli" for labelled pairs, "sts" for scored pairs, or "pairs" for queries with their passages.
        data: A table of pairs, or a BEIR folder for "pairs".
        output: A new folder for the model.
        base: The model to start from, as a hub name or a folder.
        dev: The pairs to choose the checkpoint on. By default, a tenth of the data is held out.
        negatives: An index to mine hard negatives from, for the ranking loss.
        settings: The loss, the epochs and the other hyperparameters.
        columns: The table's columns, where their names do not tell.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        overwrite: Whether to replace a model, or an unfinished run with other settings, at the output.
        progress: A function that receives the `Progress`, counted in pairs.
        on_evaluation: A function that receives each `Evaluation` on the dev data.

    Returns:
        The run's size, and the dev scores before and after.

    Raises:
        InputError: The data, a setting or the output is not usable, or the torch extra is missing.
        ModelError: The base cannot be loaded or trained, or the loss stops being finite.
    """
    settings = (settings or Settings()).completed(task)
    check_options("auto", device)
    require_torch("training was asked for")
    import torch

    from semsearch.encoding.model.network import has_device, is_out_of_memory, require_device
    from semsearch.training.loop import TrainingLoop
    from semsearch.training.network import Network
    from semsearch.training.objectives import objective_for
    from semsearch.training.optimizer import half_type
    from semsearch.training.workspace import check_output, open_workspace

    folder = Path(output).expanduser().resolve()
    check_output(folder, overwrite)
    device = require_device(("cuda" if has_device("cuda") else "cpu") if device == "auto" else device)
    dataset, dev_set = _read(task, data, dev, settings, columns)
    examples = examples_for(dataset, settings.loss, settings.seed)
    if negatives is not None and settings.loss == "ranking":
        examples = with_hard_negatives(examples, negatives, settings.seed)
    config = _adjusted(load_config(os.fspath(base)), settings)
    encoder = Encoder(TransformerBackend(config, RuntimeOptions(device="cpu")))
    refuse_unreadable(encoder, [text for pair in examples[:1000] for text in pair[:2]], dataset.name)
    job = repr((task, settings, encoder.model.fingerprint, examples, dev_set and dev_set.pairs))

    gpus = [torch.device(device)] if device.startswith("cuda") else []
    with (
        open_workspace(folder, hashlib.sha256(job.encode()).hexdigest(), overwrite=overwrite) as workspace,
        torch.random.fork_rng(gpus),
    ):
        torch.manual_seed(settings.seed)
        network = Network(config, device, half_type(device, settings.precision))
        loop = TrainingLoop(objective_for(task, settings, network, examples), examples, dev_set, settings, workspace)
        try:
            step = loop.run(progress, on_evaluation)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise ModelError(f'the device "{device}" ran out of memory; lower the batch size or the length') from error
        record = {"task": task, "base": Path(encoder.model.name).name, "settings": asdict(settings), "step": step}
        workspace.publish(step, record | {"dev": [entry._asdict() for entry in loop.history]}, overwrite=overwrite)
    base_result = loop.history[0] if loop.history else None
    return Trained(os.fspath(output), len(examples), loop.steps, loop.resumed_at, base_result, loop.best)


def _read(
    task: PairKind,
    data: PathLike,
    dev: PathLike | None,
    settings: Settings,
    columns: Columns | None,
) -> tuple[Dataset, Dataset | None]:
    dataset = read_pairs(data, [task], columns)
    if task != "pairs":
        check_scores_vary(dataset)
    if settings.limit and settings.limit < len(dataset.pairs):
        dataset = dataset._replace(pairs=random.Random(settings.seed).sample(dataset.pairs, settings.limit))
    if dev is None:
        return hold_out(dataset, settings.seed)
    dev_set = read_pairs(dev, _DEV_KINDS[task], columns, is_dev=True)
    if dev_set.kind != "pairs":
        check_scores_vary(dev_set)
    return dataset, dev_set


def _adjusted(config: ModelConfig, settings: Settings) -> ModelConfig:
    if (settings.max_length or 0) > config.max_length:
        raise InputError(f"the length is {settings.max_length}, but the base reads {config.max_length} tokens")
    head = replace(config.head, pooling=(settings.pooling,)) if settings.pooling else config.head
    return replace(config, head=head, max_length=settings.max_length or config.max_length)
