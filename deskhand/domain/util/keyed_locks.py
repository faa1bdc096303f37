"""Locks for slow work that is done once, so that only those who need its result wait for it."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from deskhand.domain.util.time_slicing import slice_released

_Value = TypeVar("_Value")


class KeyedLocks:
    """A lock for each key, such as a tenant. It is dropped when no thread holds or awaits it."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    @contextmanager
    def of(self, key: Hashable) -> Iterator[None]:
        with self._lock:
            lock = self._locks.setdefault(key, threading.Lock())
        with slice_released(), lock:
            yield


class cached_per_instance(Generic[_Value]):  # noqa: N801
    """A cached property for one tenant's value that takes a query, a request or a model.

    On Python 3.11, `functools.cached_property` holds one lock for all instances of the class
    while it computes. From 3.12 it holds none, and each thread repeats the work.
    """

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute, self._locks = compute, KeyedLocks()

    def __get__(self, instance: object, owner: type | None = None) -> _Value:
        if instance is None:
            return self  # type: ignore[return-value]
        name, stored = self._compute.__name__, vars(instance)
        with self._locks.of(id(instance)):
            if name not in stored:
                stored[name] = self._compute(instance)
        value: _Value = stored[name]
        return value
