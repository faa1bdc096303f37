"""Zendesk's API, with an OAuth token from the client-credentials grant."""

import threading
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import Any

from deskhand.connectors.api_client import ApiClient, UnauthorizedError
from deskhand.connectors.contract import LaterError, RefusedError
from deskhand.connectors.helpdesks.base import Json
from deskhand.connectors.helpdesks.zendesk.pacing import Pacer

_TOKEN_SECONDS = 1_800
_PAGE_SIZE = 100


class ZendeskApi:
    """That grant has no refresh token for workers to share: each asks for tokens of its own."""

    def __init__(
        self, root: str, client_id: str, client_secret: str, timeout: timedelta, pacer: Pacer
    ) -> None:
        self._root, self._pacer = root, pacer
        self._http = ApiClient(timeout, on_success=pacer.note)
        self._client = {"client_id": client_id, "client_secret": client_secret}
        self._lock, self._token, self._renew_at = threading.Lock(), "", 0.0

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Json:
        found: Json = self._with_token(partial(self._http.read, self._url(path), params=query))
        return found

    def get_anonymously(self, path: str) -> None:
        self._http.read(self._url(path), params={"page[size]": 1})

    def put(self, path: str, body: Json) -> None:
        self._with_token(partial(self._http.write, "PUT", self._url(path), json=body))

    def pages(
        self, path: str, key: str, after: str | None = None, *, is_paced: bool = False, **query: Any
    ) -> Iterator[tuple[list[Json], str]]:
        """Yields pages with their cursors. A response's links are never followed with the token."""
        while True:
            position = {"page[size]": _PAGE_SIZE} | ({"page[after]": after} if after else {})
            answer = self.get(path, **query, **position)
            # An archived ticket's audits come in one response, which has no `meta`.
            meta = answer.get("meta") or {}
            after = meta.get("after_cursor") or after
            yield answer[key], after or ""
            if not meta.get("has_more"):
                return
            if is_paced and (seconds := self._pacer.take_pause()):
                raise LaterError("the rest of its rate limit is left to others", seconds)

    def resumed(
        self, path: str, key: str, after: str | None, **query: Any
    ) -> Iterator[tuple[list[Json], str]]:
        """For imports. It restarts if the cursor has expired, as a search's does in an hour."""
        pages = self.pages(path, key, after, is_paced=True, **query)
        try:
            first = next(pages)
        except RefusedError:
            if not after:
                raise
            pages = self.pages(path, key, is_paced=True, **query)
        else:
            yield first
        yield from pages

    def all(self, path: str, key: str) -> list[Json]:
        return [each for items, _ in self.pages(path, key) for each in items]

    def _url(self, path: str) -> str:
        return f"{self._root}/api/v2/{path}"

    def _with_token(self, request: Callable[..., Any]) -> Any:
        """Retries once with a new token. A 401 changed nothing, so even a write may be repeated."""
        token = self._valid_token()
        try:
            return request(headers={"authorization": f"Bearer {token}"})
        except UnauthorizedError:
            return request(headers={"authorization": f"Bearer {self._valid_token(token)}"})

    def _valid_token(self, rejected: str = "") -> str:
        with self._lock:
            if self._token == rejected or time.monotonic() >= self._renew_at:
                granted = self._grant()
                lifetime = granted.get("expires_in") or _TOKEN_SECONDS
                self._token = granted["access_token"]
                self._renew_at = time.monotonic() + 0.9 * lifetime
            return self._token

    def _grant(self) -> Json:
        """Audits, which hold our marks, can be read only with the scope for everything."""
        asked = {"scope": "read write", "expires_in": _TOKEN_SECONDS}
        body = {"grant_type": "client_credentials", **self._client, **asked}
        try:
            granted: Json = self._http.read(f"{self._root}/oauth/tokens", "POST", json=body)
        except RefusedError:
            # Not a GoneError, which would say that the ticket is gone.
            raise RefusedError(
                "it gave no OAuth token; check the url and the client's credentials"
            ) from None
        return granted
