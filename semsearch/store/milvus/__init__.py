"""Keeps an index in a Milvus collection, through pymilvus."""

import os
from importlib import import_module

# On import, pymilvus would copy a stray .env file into the environment.
_before = os.environ.get("PYTHON_DOTENV_DISABLED")
os.environ["PYTHON_DOTENV_DISABLED"] = "1"
try:
    import_module("pymilvus")
finally:
    del os.environ["PYTHON_DOTENV_DISABLED"]
    os.environ.update({"PYTHON_DOTENV_DISABLED": _before} if _before else {})
