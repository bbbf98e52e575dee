"""The tables of back ends. Each is a module of this package with a `load` function, imported on use."""

import os
from importlib import import_module
from types import ModuleType
from typing import cast

from semsearch.encoding.backends.protocol import Backend, RuntimeOptions
from semsearch.errors import ModelError
from semsearch.types import ModelInfo

CUSTOM_PREFIX = "custom:"  # begins the name that an index stores for a user's object

# By how the model's name begins. Such a module has `load(name, options)`.
_BY_PREFIX = {"openai:": "openai"}
# By the first module in the model's folder. Such a module has `load(location, options, stored)`, and
# `check(location, stored)`, which refuses a model by its settings before the weights are downloaded.
_BY_FIRST_MODULE = {"Transformer": "transformer", "StaticEmbedding": "static"}


def load_backend(
    choice: object, options: RuntimeOptions, revision: str | None = None, stored: ModelInfo | None = None
) -> Backend:
    """Return the back end for a name, a folder or a user's object. `stored` is the model that an index expects."""
    from semsearch.encoding.model.files import Location, read_modules, reading_model
    from semsearch.encoding.model.hub import locate

    def module_for(location: Location) -> ModuleType:
        with reading_model(location.name):
            kind = read_modules(location.folder)[0].kind
        if kind not in _BY_FIRST_MODULE:
            known = " and ".join(_BY_FIRST_MODULE)
            raise ModelError(f'model "{location.name}" begins with the module {kind}; semsearch runs {known}')
        return _module(_BY_FIRST_MODULE[kind])

    if not isinstance(choice, str | os.PathLike):
        return cast(Backend, _module("custom").load(choice, options))
    name = os.fspath(choice)
    if prefix := next(filter(name.startswith, _BY_PREFIX), None):
        return cast(Backend, _module(_BY_PREFIX[prefix]).load(name, options))
    location = locate(name, revision, lambda partial: module_for(partial).check(partial, stored))
    return cast(Backend, module_for(location).load(location, options, stored))


def _module(name: str) -> ModuleType:
    return import_module(f"{__package__}.{name}")
