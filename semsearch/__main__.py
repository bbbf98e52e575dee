"""The command line as a process of its own."""

import atexit
import gc
import os
import sys


def run() -> None:
    """Run the command that the process's arguments name."""
    # Imports and batches make many objects and few cycles. At its defaults the collector takes a sixth of the time.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    # The commands draw their own progress bars, and report what goes wrong themselves.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        from semsearch.cli import main

        main(prog_name="semsearch")
    except KeyboardInterrupt:  # before any command has begun
        sys.exit(130)


def _skip_last_collection() -> None:
    if "torch" not in sys.modules:  # its extensions report each object that was not freed as a leak
        gc.freeze()


if __name__ == "__main__":
    run()
