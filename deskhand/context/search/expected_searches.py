"""Runs the searches of several tickets together, so that they share their queries to Postgres."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from deskhand.context.search.hits import Hit
from deskhand.context.search.query import Query
from deskhand.domain.util.time_slicing import slice_released, time_sliced

# A group's candidates are in memory at once, and the models have nothing to read until it ends.
_GROUP_SIZE = 16


class SearchRequest(NamedTuple):
    query: Query
    audiences: frozenset[str]
    limit: int


class SearchResult(NamedTuple):
    hits: list[Hit]
    visible: Mapping[str, str]
    """By id, the current version of each hit that the database lets these audiences see."""


RunSearches = Callable[[Sequence[SearchRequest]], Mapping[SearchRequest, SearchResult]]


class _Group:
    def __init__(self, run: RunSearches) -> None:
        self.searches: list[SearchRequest] = []
        self._run, self._lock, self._has_run = run, threading.Lock(), False
        self._results: Mapping[SearchRequest, SearchResult] = {}

    def results(self) -> Mapping[SearchRequest, SearchResult]:
        """If it fails, the thread that ran it gets the error, and the others get no results."""
        if not self._has_run:
            with slice_released() as slicer, self._lock, time_sliced(slicer):
                try:
                    if not self._has_run:
                        self._results = self._run(self.searches)
                finally:
                    self._has_run = True
        return self._results


class ExpectedSearches:
    """One thread adds them all. Then any thread may ask, and the first to ask runs the group."""

    def __init__(self, run: RunSearches) -> None:
        self._run, self._newest = run, _Group(run)
        # A search lists its group once for each time that it is expected. So a group, with the
        # docs that it found, is freed once all of its results have been asked for.
        self._groups: dict[SearchRequest, list[_Group]] = defaultdict(list)

    def add(self, search: SearchRequest) -> None:
        if groups := self._groups[search]:
            groups.append(groups[0])
            return
        if len(self._newest.searches) == _GROUP_SIZE:
            self._newest = _Group(self._run)
        self._newest.searches.append(search)
        groups.append(self._newest)

    def result_of(self, search: SearchRequest) -> SearchResult | None:
        """None if it must be run alone."""
        try:
            group = self._groups[search].pop()
        except IndexError:
            return None
        return group.results().get(search)
