"""Makes a crawl's requests: one at a time, as robots.txt allows, and within its limits."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from importlib.metadata import version
from urllib.parse import urljoin

import httpx2
from protego import Protego
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from deskhand.connectors.http_client import HttpClient
from deskhand.domain.util.durations import seconds_to_wait
from deskhand.domain.util.time_limits import wait_retry_after
from deskhand.ingestion.web.urls import is_same_host, resolve

AGENT = "Deskhand"
RELEASE = version("deskhand")
MAX_REDIRECTS = 5

_REQUEST_SECONDS = 30
_HEARTBEAT_SECONDS = 30
_ATTEMPTS = 3
_MAX_CRAWL_BYTES = 1_000_000_000
_MAX_ROBOTS_BYTES = 512_000


class FetchError(Exception):
    """One URL gave no usable answer. The message completes a sentence about it."""


class CrawlStoppedError(Exception):
    """No further request is to be made. The message says why."""


class _BusyError(Exception):
    def __init__(self, retry_after: float | None) -> None:
        self.retry_after = retry_after


@dataclass(frozen=True)
class Response:
    url: str
    status: int
    headers: httpx2.Headers
    body: bytes = b""
    is_cut: bool = False
    """The body is longer than was allowed."""

    @property
    def is_redirect(self) -> bool:
        return self.status in (301, 302, 303, 307, 308)

    def redirect_target(self) -> str:
        if not (target := resolve(self.headers.get("location") or "invalid:", self.url)):
            raise FetchError("redirects to something that is not a web address")
        return target


SizeLimit = Callable[[httpx2.Headers], int]
"""How many bytes of a response with these headers are wanted."""


class Fetcher:
    """It follows no redirect but that of robots.txt. `heartbeat` is called at least each minute."""

    def __init__(self, time_limit: timedelta, heartbeat: Callable[[], None]) -> None:
        self._client = HttpClient({"User-Agent": f"{AGENT}/{RELEASE}"})
        self._heartbeat = heartbeat
        self._deadline = time.monotonic() + time_limit.total_seconds()
        self._robots = Protego.parse("")
        self._last_request_at = 0.0
        self._bytes_read = 0

    def close(self) -> None:
        self._client.close()

    def read_robots(self, site: str) -> list[str]:
        """Returns the sitemaps that it names.

        As RFC 9309 has it, a missing file allows everything, and a server error nothing.
        """
        url = urljoin(site, "/robots.txt")
        try:
            response = self._robots_response(url)
        except FetchError as error:
            raise CrawlStoppedError(f"{url} {error}") from None
        self._robots = Protego.parse(response.body.decode("utf-8-sig", "replace"))
        return [found for each in self._robots.sitemaps if (found := resolve(each, response.url))]

    def _robots_response(self, url: str) -> Response:
        for _ in range(MAX_REDIRECTS + 1):
            response = self.get(url, {}, lambda _: _MAX_ROBOTS_BYTES)
            if response.status >= 500:
                raise FetchError(f"answered with status {response.status}")
            if not response.is_redirect:
                return response
            if not is_same_host(target := response.redirect_target(), url):
                raise FetchError(f"redirects to another host, at {target}")
            url = target
        raise FetchError("redirects too many times")

    def allows(self, url: str) -> bool:
        return self._robots.can_fetch(url, AGENT)

    def get(self, url: str, headers: Mapping[str, str], size_limit: SizeLimit) -> Response:
        retrying = Retrying(
            retry=retry_if_exception_type(_BusyError),
            wait=wait_retry_after(wait_exponential(2)),
            stop=stop_after_attempt(_ATTEMPTS),
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(self._get_once, url, headers, size_limit)
        except _BusyError:
            raise CrawlStoppedError("the site keeps asking for fewer requests") from None

    def _get_once(self, url: str, headers: Mapping[str, str], size_limit: SizeLimit) -> Response:
        if self._bytes_read > _MAX_CRAWL_BYTES:
            raise CrawlStoppedError(f"the crawl reached its limit of {_MAX_CRAWL_BYTES:,} bytes")
        delay = self._robots.crawl_delay(AGENT) or 0
        self._sleep(self._last_request_at + delay - time.monotonic())
        seconds = min(_REQUEST_SECONDS, self._deadline - time.monotonic())
        read = partial(_read, url, size_limit)
        # A validator goes back as the bytes that it came as, which need not be ASCII.
        encoded = {name.encode(): value.encode("latin-1") for name, value in headers.items()}
        try:
            response = self._client.request("GET", url, seconds, read, headers=encoded)
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            self._check_deadline(time.monotonic())
            raise FetchError(f"cannot be fetched ({str(error) or type(error).__name__})") from None
        finally:
            self._last_request_at = time.monotonic()
        self._bytes_read += len(response.body)
        retry_after = seconds_to_wait(response.headers.get("retry-after", ""))
        if response.status == 429 or (response.status == 503 and retry_after is not None):
            raise _BusyError(retry_after)
        return response

    def _sleep(self, seconds: float) -> None:
        until = time.monotonic() + max(seconds, 0)
        self._check_deadline(until)
        self._heartbeat()
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, _HEARTBEAT_SECONDS))
            self._heartbeat()

    def _check_deadline(self, moment: float) -> None:
        if moment >= self._deadline:
            raise CrawlStoppedError(
                "the crawl would go past its time limit, which is `crawl_time` under [docs]"
            )


async def _read(url: str, size_limit: SizeLimit, response: httpx2.Response) -> Response:
    headers, body = httpx2.Headers(response.headers.raw, encoding="latin-1"), bytearray()
    if response.status_code != 200 or not (limit := size_limit(headers)):
        return Response(url, response.status_code, headers)
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > limit:
            break
    return Response(url, response.status_code, headers, bytes(body[:limit]), len(body) > limit)
