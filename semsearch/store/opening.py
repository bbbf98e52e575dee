"""Opens the store that an index's location names."""

import os
from pathlib import Path

from semsearch._utils.addresses import is_address, parse_address
from semsearch.errors import require_extra
from semsearch.store.protocol import Store
from semsearch.types import PathLike, ProgressCallback


def open_store(location: PathLike, *, create: bool, progress: ProgressCallback | None = None) -> Store:
    """Open a folder or a Milvus collection. `progress` follows the migration of an older folder."""
    if is_address(os.fspath(location)):
        address = parse_address(os.fspath(location))
        require_extra("milvus", "the index is in Milvus", "pymilvus")
        from semsearch.store.milvus.store import MilvusStore

        return MilvusStore.open(address, create=create)
    from semsearch.store.local.store import LocalStore

    return LocalStore.open(Path(location).expanduser(), create=create, progress=progress)
