import numpy as np

from semsearch.store.local.search.vector.lists import SignLists


def test_faiss_ranks_the_rows_of_the_chosen_lists_by_their_signs():
    generator = np.random.default_rng(0)
    codes, labels = generator.integers(256, size=(1000, 64), dtype=np.uint8), generator.integers(3, size=1000)
    lists = SignLists(codes, labels.astype(np.uint16), 4)
    signs = 2 * np.unpackbits(codes[:, :32], axis=1, bitorder="little").astype(np.float32) - 1
    for row in np.flatnonzero(labels != 1)[:100]:
        rows = lists.search(signs[row], np.array([0, 2, 3]), 2000)
        assert rows[0] == row
        assert sorted(rows) == np.flatnonzero(labels != 1).tolist()
