"""The folder beside the output where a run keeps its checkpoints, until the finished model moves into place."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from semsearch._utils.files import flush_to_disk
from semsearch.errors import InputError

_LOCK = "run.lock"
_CHECKPOINT = "checkpoint.safetensors"


class Workspace:
    """A run's checkpoint, and its best model so far."""

    def __init__(self, output: Path, job: str) -> None:
        self._output, self._job = output, job
        self.folder = output.with_name(f"{output.name}.partial")

    def save(self, tensors: dict[str, torch.Tensor], notes: dict[str, Any], best_step: int) -> None:
        """Write a checkpoint. It replaces the last atomically, and only then are older best models removed."""
        draft = self.folder / "draft.safetensors"
        save_file(tensors, draft, {"job": self._job, "notes": json.dumps(notes)})
        flush_to_disk(draft)
        draft.replace(self.folder / _CHECKPOINT)
        for folder in self.folder.glob("model-*"):
            if folder != self._model(best_step):
                shutil.rmtree(folder)

    def load(self) -> tuple[dict[str, torch.Tensor], dict[str, Any]] | None:
        """Return the checkpoint's tensors and notes, if there is one."""
        notes = self.metadata().get("notes")
        return (load_file(self.folder / _CHECKPOINT), json.loads(notes)) if notes else None

    def metadata(self) -> dict[str, str]:
        if not (self.folder / _CHECKPOINT).exists():
            return {}
        with safe_open(self.folder / _CHECKPOINT, "pt") as checkpoint:
            return dict(checkpoint.metadata())

    def keep_model(self, step: int, write: Callable[[Path], None]) -> None:
        """Save this step's model, through a function that writes it to a folder."""
        folder = self._model(step)
        shutil.rmtree(folder, ignore_errors=True)
        write(folder)
        for path in folder.rglob("*"):
            flush_to_disk(path)

    def publish(self, step: int, record: dict[str, Any], *, overwrite: bool) -> None:
        """Move this step's model to the output, with the run's record."""
        (self._model(step) / "training.json").write_text(json.dumps(record, indent=2) + "\n")
        check_output(self._output, overwrite)
        if self._output.exists():
            shutil.rmtree(self.folder / "replaced", ignore_errors=True)
            self._output.rename(self.folder / "replaced")
        self._model(step).rename(self._output)
        (self.folder / _CHECKPOINT).unlink(missing_ok=True)

    def _model(self, step: int) -> Path:
        return self.folder / f"model-{step}"


@contextmanager
def open_workspace(output: Path, job: str, *, overwrite: bool) -> Iterator[Workspace]:
    """Lock the workspace. `job` identifies the data, base and settings: only the same job resumes a checkpoint."""
    workspace = Workspace(output, job)
    folder = workspace.folder
    try:
        if folder.exists() and any(folder.iterdir()) and not (folder / _LOCK).exists():
            raise InputError(f'"{folder}" is where this run keeps its checkpoints, but holds other files; move it')
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK, blocking=False):
            if workspace.metadata().get("job", job) != job:
                if not overwrite:
                    raise InputError(
                        f'"{folder}" holds an unfinished run with other data or settings; '
                        "repeat that run's command to finish it, or give --overwrite"
                    )
                (folder / _CHECKPOINT).unlink()
            try:
                yield workspace
            finally:
                if not (folder / _CHECKPOINT).exists():
                    shutil.rmtree(folder, ignore_errors=True)
    except Timeout:
        raise InputError(f'another run is training into "{output}"; wait for it, or name another folder') from None
    except (OSError, SafetensorError) as error:
        raise InputError(f'cannot use "{folder}" ({error}); free some space, or remove it to start anew') from error


def check_output(output: Path, overwrite: bool) -> None:
    """Refuse an output that holds anything but a model, or a model that may not be replaced."""
    if not output.exists() or (output.is_dir() and not any(output.iterdir())):
        return
    if not (output / "modules.json").is_file():
        raise InputError(f'"{output}" exists and is not a model folder, so it is never replaced; name a new folder')
    if not overwrite:
        raise InputError(f'"{output}" already holds a model; name a new folder, or give --overwrite')
