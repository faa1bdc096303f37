"""Limits and sanitises each request's body, and adds security headers to each response."""

import re
import threading

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deskhand.helpdesk.errors import error_response, is_api_path
from deskhand.helpdesk.security_headers import headers_for
from deskhand.store.erasure_waits import limit_erasure_waits

MAX_BODY_BYTES = 2_000_000
_MAX_SIGN_IN_BYTES = 20_000
# All tenants share Starlette's 40 threads, so further requests that would wait get 503.
_MAX_WAITING_FOR_ERASURE = 16

_NUL = re.compile(rb"%00|\x00")
_FORM = "application/x-www-form-urlencoded"


class RequestMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._waiting_slots = threading.Semaphore(_MAX_WAITING_FOR_ERASURE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        scope["query_string"] = _without_nul(scope["query_string"])
        request = Request(scope, receive)
        try:
            body = _validated_body(request, await _read_body(request))
        except ClientDisconnect:
            return None
        except HTTPException as refusal:
            status, message = refusal.status_code, refusal.detail
            response = await run_in_threadpool(error_response, request, status, message)
            return await response(scope, receive, send)
        with limit_erasure_waits(self._waiting_slots):
            return await self._app(scope, _replaying(body, receive), _with_headers(scope, send))


async def _read_body(request: Request) -> bytes:
    """A body that is declared too long is refused unread, and any other once it gets too long."""
    limit = _MAX_SIGN_IN_BYTES if request.scope["path"].startswith("/sign-in") else MAX_BODY_BYTES
    too_large = HTTPException(413, f"The request is over the limit of {limit:,} bytes.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared[:20]) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


def _validated_body(request: Request, body: bytes) -> bytes:
    path = request.scope["path"]
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if body and path.startswith("/api/") and kind != "application/json":
        raise HTTPException(415, "Send JSON, with the header Content-Type: application/json.")
    if is_api_path(path):
        return body
    # Multipart forms are refused, because their charset could decode to lone surrogates.
    if body and kind != _FORM:
        raise HTTPException(415, f"A form must be sent as {_FORM}.")
    return _without_nul(body)


def _without_nul(encoded: bytes) -> bytes:
    """Postgres cannot store a NUL, so it becomes U+FFFD like any other invalid byte."""
    return _NUL.sub(b"%EF%BF%BD", encoded)


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay


def _with_headers(scope: Scope, send: Send) -> Send:
    headers = headers_for(scope["path"])

    async def add(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(headers)
        await send(message)

    return add
