"""Calls a live source in the background, and stops waiting at its time limit."""

import json
import logging
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from itertools import islice
from typing import Any, Protocol

from pydantic_core import to_jsonable_python

from deskhand.domain.base import digest
from deskhand.domain.errors import DeskhandError
from deskhand.domain.ports import MAX_ROWS, Lookup, RecordSource
from deskhand.domain.records import CUSTOMERS_KIND, Record
from deskhand.domain.util.time_slicing import slice_released
from deskhand.text.redaction.masking import mask_secrets
from deskhand.workspace.settings import SourceSettings

_MAX_CONCURRENT_CALLS = 256

log = logging.getLogger(__name__)


class SourceDownError(DeskhandError):
    """A live source failed or was too slow."""


class LiveRecords(Protocol):
    @property
    def fingerprint(self) -> str:
        """Changes with whatever decides the answers, such as the address or the query."""

    def serves(self, tenant: str) -> bool: ...

    def start(self, lookup: Lookup, now: datetime) -> Callable[[], list[Record]]:
        """Returns the function that waits for the rows."""


class LiveSource:
    def __init__(self, kind: str, source: RecordSource, settings: SourceSettings) -> None:
        self._kind, self._source, self._settings = kind, source, settings
        self.fingerprint = settings.fingerprint
        # A source that never returns would otherwise collect threads without end.
        self._slots = threading.Semaphore(_MAX_CONCURRENT_CALLS)

    def serves(self, tenant: str) -> bool:
        return tenant in self._settings.tenants

    def start(self, lookup: Lookup, now: datetime) -> Callable[[], list[Record]]:
        limit = self._settings.timeout.total_seconds()
        give_up = time.monotonic() + limit
        future: Future[list[Record]] = Future()
        if self._slots.acquire(blocking=False):
            work = (future, replace(lookup, timeout=limit), now)
            # A daemon, so that a call that hangs cannot keep the process from ending.
            threading.Thread(target=self._call, args=work, daemon=True).start()
        else:
            future.set_exception(SourceDownError("earlier calls to it have not returned"))

        def wait() -> list[Record]:
            try:
                with slice_released():
                    return future.result(max(give_up - time.monotonic(), 0))
            except TimeoutError:
                raise SourceDownError(f"it gave no answer in {limit:g} s") from None

        return wait

    def _call(self, future: Future[list[Record]], lookup: Lookup, now: datetime) -> None:
        try:
            rows = islice(self._source.fetch(lookup), MAX_ROWS + 1)
            records = (self._record(row, lookup, now) for row in rows)
            future.set_result([record for record in records if record])
        except Exception as error:
            # Another library's message may hold an address with a key in it, or customer data.
            cause = str(error) if isinstance(error, DeskhandError) else type(error).__name__
            log.warning("The source %s failed: %s", self._kind, cause)
            future.set_exception(SourceDownError(f"it failed: {cause}"))
        finally:
            self._slots.release()

    def _record(self, row: Mapping[str, Any], lookup: Lookup, now: datetime) -> Record | None:
        """None for a row that says it is someone else's, whatever the query meant."""
        values = json.loads(mask_secrets(json.dumps(dict(row), default=_as_json)))
        id = str(row["id"]) if row.get("id") is not None else digest(values)[:8]
        if self._kind == CUSTOMERS_KIND:
            owner = str(row["id"])
        else:
            owner = str(row.get("customer_id", lookup.customer_id))
        if lookup.customer_id is None:
            is_theirs = str(row.get("email", "")).lower() == str(lookup.email).lower()
        else:
            is_theirs = owner == lookup.customer_id
        record = Record(kind=self._kind, id=id, customer_id=owner, values=values, updated_at=now)
        return record if is_theirs else None


def _as_json(value: Any) -> Any:
    return float(value) if isinstance(value, Decimal) else to_jsonable_python(value, fallback=str)
