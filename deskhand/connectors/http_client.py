"""An HTTP client whose timeout is for the whole request, from the name lookup to the last byte."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import httpx2

from deskhand.domain.util.time_limits import run_within

_CLOSE_SECONDS = 1

_Result = TypeVar("_Result")


class HttpClient:
    """It follows no redirect, so that a secret goes to the configured host alone."""

    def __init__(self, headers: Mapping[str, str] | None = None) -> None:
        self._client = httpx2.AsyncClient(headers=headers, timeout=None)

    def close(self) -> None:
        with suppress(TimeoutError):
            run_within(_CLOSE_SECONDS, self._client.aclose())

    def request(
        self,
        method: str,
        url: str,
        timeout: float,
        read: Callable[[httpx2.Response], Awaitable[_Result]],
        **options: Any,
    ) -> _Result:
        """`read` takes as much of the response as it needs.

        When time is up it raises ConnectTimeout if nothing was sent, and ReadTimeout otherwise.
        """
        progress = _Progress()

        async def exchange() -> _Result:
            sending = self._client.stream(method, url, extensions={"trace": progress}, **options)
            async with sending as response:
                return await read(response)

        try:
            return run_within(timeout, exchange())
        except TimeoutError:
            failure = httpx2.ReadTimeout if progress.is_sent else httpx2.ConnectTimeout
            raise failure(f"it took over {timeout:g} s") from None


class _Progress:
    """Follows one request through httpx2's trace extension."""

    def __init__(self) -> None:
        self.is_sent = False
        self._socket: Any = None

    async def __call__(self, step: str, details: dict[str, Any]) -> None:
        if step.endswith("connect_tcp.complete"):
            self._socket = details["return_value"]
        elif step.endswith("start_tls.failed") and self._socket:
            # httpx2 leaves it open when a handshake is cancelled.
            await self._socket.aclose()
        elif step.endswith("send_request_headers.started"):
            # A CONNECT goes to a proxy, and comes before the request itself.
            self.is_sent |= details["request"].method != b"CONNECT"
