"""Error responses: an HTML page for a browser, and JSON for the API."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from deskhand.domain.base import storable
from deskhand.domain.errors import (
    DeskhandError,
    InputError,
    UnavailableError,
    describe,
    describe_fault,
)
from deskhand.helpdesk.auth.access import load_session
from deskhand.helpdesk.rendering import page
from deskhand.helpdesk.security_headers import headers_for
from deskhand.streams.pipeline import reason_for

log = logging.getLogger(__name__)

_API_PREFIXES = ("/api/", "/hooks/")
_HEADINGS = {
    403: "You cannot do that",
    404: "Not found",
    413: "That is too large",
    422: "Invalid input",
    500: "Something went wrong",
    503: "Deskhand is unavailable",
}
# In place of the bare phrases that the framework raises.
_EXPLANATIONS = {
    404: "There is nothing at this address.",
    405: "This address does not take that kind of request.",
}


def handle_errors(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, ValidationError, DeskhandError, Exception):
        app.add_exception_handler(kind, _respond)


def is_api_path(path: str) -> bool:
    return path.startswith(_API_PREFIXES)


def error_response(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    path, message = request.scope["path"], storable(message)
    if status < 400:
        response = Response(status_code=status)
    elif is_api_path(path):
        response = JSONResponse({"error": message}, status)
    else:
        response = _error_page(request, status, message)
    # The response to a crash is sent from outside the middleware that adds these.
    response.headers.update({**headers_for(path), **(headers or {})})
    return response


def _respond(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=status, detail=detail):
            if detail == HTTPStatus(status).phrase:
                detail = _EXPLANATIONS.get(status, detail)
            return error_response(request, status, detail, error.headers)
        case RequestValidationError():
            return error_response(request, 422, _validation_message(error))
        case ValidationError():
            return error_response(request, 422, describe(error))
        case InputError():
            return error_response(request, 422, str(error))
        case UnavailableError():
            # Its message names our servers, and the visitor may be anyone.
            log.warning("%s", error)
            message = "A server that Deskhand needs did not answer. Try again in a moment."
            return error_response(request, 503, message, {"Retry-After": "5"})
    cause = str(error) if isinstance(error, DeskhandError) else reason_for(error)
    log.error("%s %s failed: %s", request.method, request.scope["path"], cause)
    return error_response(request, 500, "This is a bug in Deskhand. See its log.")


def _error_page(request: Request, status: int, message: str) -> Response:
    values = {"heading": _HEADINGS.get(status, HTTPStatus(status).phrase), "message": message}
    if status < 500:
        with suppress(UnavailableError):
            load_session(request)
            return page(request, "error.html", status, code=status, **values)
    # Without the navigation, the page needs no database.
    request.state.staff = None
    return page(request, "error.html", status, code=status, **values)


def _validation_message(error: RequestValidationError) -> str:
    """Names each field at fault, and leaves out the values, which may be personal."""
    messages = []
    for fault in error.errors()[:5]:
        place = ".".join(str(part)[:60] for part in fault["loc"][1:])
        message = describe_fault(fault)
        if fault["type"] == "json_invalid":
            return f"the body is not valid JSON: {fault['ctx']['error']}, at character {place}"
        if fault["type"] == "extra_forbidden":
            message = "not a known field; check the spelling"
        messages.append(f"{place or 'body'}: {message}")
    return "; ".join(messages)
