"""Which store an index's location names."""

import os
from pathlib import Path

from semsearch._utils.addresses import is_address, parse_address
from semsearch.errors import require_extra
from semsearch.store.protocol import Store
from semsearch.types import PathLike


def open_store(location: PathLike, *, create: bool) -> Store:
    if is_address(os.fspath(location)):
        address = parse_address(os.fspath(location))
        require_extra("milvus", "the index is in Milvus", "pymilvus")
        from semsearch.store.milvus.store import MilvusStore

        return MilvusStore.open(address, create=create)
    from semsearch.store.local.store import LocalStore

    return LocalStore.open(Path(location).expanduser(), create=create)
