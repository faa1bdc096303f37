"""Cookies that scripts cannot read, and that two helpdesks on one host do not share."""

from datetime import timedelta

from fastapi import Request, Response


def read_cookie(request: Request, purpose: str) -> str:
    return request.cookies.get(_name(request, purpose), "")


def set_cookie(
    request: Request,
    response: Response,
    purpose: str,
    value: str,
    lifetime: timedelta | None = None,
) -> None:
    # Lax, so that a link to a ticket in a mail or a chat opens it.
    response.set_cookie(
        _name(request, purpose),
        value,
        max_age=None if lifetime is None else int(lifetime.total_seconds()),
        httponly=True,
        samesite="lax",
        secure=is_https(request),
    )


def is_https(request: Request) -> bool:
    return bool(request.scope["scheme"] == "https")


def _name(request: Request, purpose: str) -> str:
    """Includes the port, which browsers ignore. `__Host-` stops a sibling domain setting it."""
    port = request.headers.get("host", "").rpartition(":")[2]
    suffix = f"_{port}" if port.isascii() and port.isdigit() else ""
    return f"{'__Host-' if is_https(request) else ''}deskhand_{purpose}{suffix}"
