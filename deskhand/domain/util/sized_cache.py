"""A cache that is bounded by the size of its values, and evicts the least recently used."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")


class SizedCache(Generic[_Key, _Value]):
    """Threads may share it. The newest value stays even if it is larger than the whole limit."""

    def __init__(self, limit: int) -> None:
        self._limit, self._size = limit, 0
        self._entries: OrderedDict[_Key, tuple[_Value, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, keys: Iterable[_Key]) -> dict[_Key, _Value]:
        """Those that it holds."""
        with self._lock:
            found = {key: self._entries[key][0] for key in keys if key in self._entries}
            for key in found:
                self._entries.move_to_end(key)
        return found

    def put(self, key: _Key, value: _Value, size: int) -> None:
        with self._lock:
            self._remove(key)
            self._entries[key] = value, size
            self._size += size
            while self._size > self._limit and len(self._entries) > 1:
                self._remove(next(iter(self._entries)))

    def remove(self, key: _Key) -> None:
        with self._lock:
            self._remove(key)

    def discard(self, is_unwanted: Callable[[_Key], bool]) -> None:
        with self._lock:
            for key in list(filter(is_unwanted, self._entries)):
                self._remove(key)

    def _remove(self, key: _Key) -> None:
        if entry := self._entries.pop(key, None):
            self._size -= entry[1]
