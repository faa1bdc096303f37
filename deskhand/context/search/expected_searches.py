"""Runs the searches of several tickets together, which saves two queries to Postgres for each."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from deskhand.context.search.hits import Hit
from deskhand.context.search.query import Query
from deskhand.domain.util.time_slicing import slice_released, time_sliced

# A group's candidates are in memory at once, and the models have nothing to read until it ends.
_GROUP_SIZE = 16


class Search(NamedTuple):
    query: Query
    audiences: frozenset[str]
    limit: int


class SearchResult(NamedTuple):
    hits: list[Hit]
    visible: Mapping[str, str]
    """By id, the current version of each hit that the database lets these audiences see."""


RunSearches = Callable[[Sequence[Search]], dict[Search, SearchResult]]


class _Group:
    def __init__(self, run: RunSearches) -> None:
        self.searches: list[Search] = []
        self._run, self._lock = run, threading.Lock()
        self._results: dict[Search, SearchResult] | None = None

    def results(self) -> dict[Search, SearchResult]:
        if self._results is None:
            with slice_released() as slicer, self._lock, time_sliced(slicer):
                if self._results is None:
                    self._results = self._run(self.searches)
        return self._results


class ExpectedSearches:
    """One thread adds them all. Then any thread may ask, and the first to ask runs the group."""

    def __init__(self, run: RunSearches) -> None:
        self._run, self._newest = run, _Group(run)
        self._groups: dict[Search, _Group] = {}

    def add(self, search: Search) -> None:
        if search in self._groups:
            return
        if len(self._newest.searches) == _GROUP_SIZE:
            self._newest = _Group(self._run)
        self._newest.searches.append(search)
        self._groups[search] = self._newest

    def result_of(self, search: Search) -> SearchResult | None:
        """None if it was not expected. Each is given once, so that its docs can then be freed."""
        group = self._groups.get(search)
        return group.results().pop(search, None) if group else None
