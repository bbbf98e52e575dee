"""Turns texts into vectors. Importing it sets the switches that its libraries read once, as they are imported."""

import os
import sys
from importlib.util import find_spec

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

# On macOS the wheels of FAISS and torch each bring an OpenMP, and two in a process crash once either starts a thread.
if sys.platform == "darwin" and find_spec("torch"):
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
    os.environ.setdefault("OMP_NUM_THREADS", "1")
