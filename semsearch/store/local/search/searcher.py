"""The search half of a folder's store: it answers requests, and keeps the derived files current."""

from collections.abc import Collection
from functools import partial

from semsearch._utils.blas import one_blas_thread
from semsearch.store.candidates import Candidate, SearchRequest
from semsearch.store.local.search.background import BackgroundBuilds, Build, build_now
from semsearch.store.local.search.candidates import CandidateSearch
from semsearch.store.local.search.lexical.builder import KeywordRecord, keywords_due, refresh_keywords
from semsearch.store.local.search.lexical.cache import KeywordCache
from semsearch.store.local.search.vector.builder import is_damaged, refresh_snapshot, snapshot_due
from semsearch.store.local.search.vector.cache import CachedVectors, VectorCache
from semsearch.store.local.sqlite.database import Database
from semsearch.store.local.sqlite.state import State, read_state
from semsearch.store.protocol import check_space

_SNAPSHOT_LOCK, _KEYWORDS_LOCK = "build", "keywords"


class Searcher:
    """Searches one database. The snapshot and the keyword segments only make that quick, and are built apart."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._background = BackgroundBuilds(database)
        self._clear_caches()

    @one_blas_thread()
    def candidates(self, request: SearchRequest) -> list[list[Candidate]]:
        """Return each query's candidates, all from one state of the index."""
        with self._database.read() as connection:
            state = read_state(connection)
            if not state.passages:
                return [[] for _ in range(request.query_count)]
            if request.vectors is not None:
                check_space(request.model, request.vectors.shape[1], state.model, state.dimension)
            vectors = None
            if request.by_vector and request.exact and state.snapshot and state.snapshot.name:
                vectors = CachedVectors(None, 0, None)
            elif request.by_vector:
                vectors = self._vectors.load(connection, state)
            index = self._keywords.load(connection, state) if request.keywords else None
            candidates = CandidateSearch(connection, state, request, vectors, index).run()
        self._refresh_later(state)
        return candidates

    def idf(self, terms: Collection[str]) -> dict[str, float]:
        """Return the inverse frequency among passages of each term that occurs."""
        with self._database.read() as connection:
            return self._keywords.load(connection, read_state(connection)).idf(terms)

    def is_approximate(self, state: State) -> bool:
        """Return whether a search by vector goes through a snapshot."""
        return bool(state.snapshot and state.snapshot.name) and not is_damaged(self._database.folder, state.snapshot)

    def refresh(self, *, wait: bool) -> None:
        """Bring the derived files up to date after writes, now or in the background."""
        if wait:
            self._database.require_writable()
            build_now(self._database, self._due(self._state()))
        else:
            self._refresh_later(self._state())

    def rebuild(self) -> None:
        """Build the derived files anew, so that they keep nothing of what was deleted."""
        self._database.require_writable()
        self._clear_caches()
        build_now(self._database, self._builds(snapshot=True, keywords=True, rebuild=True))

    def check(self) -> list[str]:
        """Verify the derived files, rebuild those that are damaged, and return a sentence for each."""
        state, folder = self._state(), self._database.folder
        snapshot = is_damaged(folder, state.snapshot) or (not state.snapshot and snapshot_due(state) == "train")
        keywords = not KeywordRecord.of(state).is_intact(folder)
        names = [name for name, is_bad in (("snapshot", snapshot), ("keyword index", keywords)) if is_bad]
        if not self._database.writable:
            return [
                f"the {name} is missing or damaged, so searches are slow until the index is writable" for name in names
            ]
        build_now(self._database, self._builds(snapshot=snapshot, keywords=keywords, rebuild=True))
        return [f"the {name} was missing or damaged, and has been rebuilt" for name in names]

    def close(self) -> None:
        """Wait for any build in the background, and free the caches."""
        try:
            self._background.finish()
        finally:
            self._clear_caches()

    def _clear_caches(self) -> None:
        self._vectors = VectorCache(self._database.folder)
        self._keywords = KeywordCache(self._database.folder)

    def _state(self) -> State:
        with self._database.read() as connection:
            return read_state(connection)

    def _refresh_later(self, state: State) -> None:
        if self._database.writable:
            for lock, build in self._due(state).items():
                self._background.start(lock, build)

    def _due(self, state: State) -> dict[str, Build]:
        due = self._builds(snapshot=bool(snapshot_due(state)), keywords=keywords_due(state), rebuild=False)
        damaged = self._vectors.found_damage(state), self._keywords.found_damage(state)
        return due | self._builds(snapshot=damaged[0], keywords=damaged[1], rebuild=True)

    def _builds(self, *, snapshot: bool, keywords: bool, rebuild: bool) -> dict[str, Build]:
        builds = ((_SNAPSHOT_LOCK, refresh_snapshot, snapshot), (_KEYWORDS_LOCK, refresh_keywords, keywords))
        return {lock: partial(build, self._database, rebuild=rebuild) for lock, build, wanted in builds if wanted}
