"""A named GET request to one configured host."""

import json
from collections.abc import Iterable, Mapping
from string import Formatter
from typing import Any
from urllib.parse import quote, urlsplit

import httpx2

from deskhand.connectors.http_client import HttpClient
from deskhand.domain.base import Strict
from deskhand.domain.errors import DeskhandError, InputError
from deskhand.domain.ports import Lookup
from deskhand.domain.util.secrets import from_environment

_MAX_RESPONSE_BYTES = 5_000_000


class _Options(Strict):
    url: str
    headers_env: dict[str, str] = {}
    rows: str | None = None


class HttpSource:
    def __init__(self, options: Mapping[str, Any]) -> None:
        parsed = _Options.model_validate(options)
        self._url, self._path_to_rows = parsed.url, parsed.rows.split(".") if parsed.rows else []
        self._names = _placeholders(parsed.url)
        headers = {name: from_environment(source) for name, source in parsed.headers_env.items()}
        self._client = HttpClient(headers)

    def fetch(self, lookup: Lookup) -> Iterable[Mapping[str, Any]]:
        values = {name: lookup.parameters.get(name) for name in self._names}
        # A value of ".." would climb out of the customer's own path.
        if not all(value and value.strip(".") for value in values.values()):
            return []
        url = self._url.format_map(
            {name: quote(str(each), safe="") for name, each in values.items()}
        )
        body = self._client.request("GET", url, lookup.timeout, _read_body)
        if body is None:
            return []
        found = json.loads(body)
        for key in self._path_to_rows:
            found = found[key]
        return found if isinstance(found, list) else [found]

    def close(self) -> None:
        self._client.close()


async def _read_body(response: httpx2.Response) -> bytes | None:
    if response.status_code == httpx2.codes.NOT_FOUND:
        return None
    if not response.is_success:
        raise DeskhandError(f"it answered with HTTP status {response.status_code}")
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > _MAX_RESPONSE_BYTES:
            raise DeskhandError("its answer is too large")
    return bytes(body)


def _placeholders(url: str) -> set[str]:
    try:
        parts = urlsplit(url)
        names = {name for _, name, _, _ in Formatter().parse(url) if name is not None}
    except ValueError as error:
        raise InputError(f"the url cannot be read: {error}") from None
    if parts.scheme not in ("http", "https") or not parts.netloc or "{" in parts.netloc:
        raise InputError("the url must start with http:// or https:// and a fixed host")
    if names.isdisjoint({"customer_id", "email"}):
        raise InputError("the url must select by {customer_id} or {email}")
    return names
