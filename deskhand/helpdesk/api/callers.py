"""Authenticates API requests by bearer token, and checks scopes and tenants."""

from typing import Annotated

from fastapi import Depends, Header, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer, SecurityScopes
from pydantic import BaseModel

from deskhand.domain.base import digest
from deskhand.domain.reviews import Review
from deskhand.domain.tickets import Ticket
from deskhand.helpdesk.dependencies import AppDep
from deskhand.store.auth.tokens import Token, Tokens

_bearer = HTTPBearer(auto_error=False, scheme_name="token")

IdempotencyKey = Annotated[
    str | None,
    Header(max_length=300, description="The same on each retry of a request, and on no other."),
]


class Problem(BaseModel):
    error: str


def caller(
    app: AppDep,
    needed: SecurityScopes,
    given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
) -> Token:
    token = Tokens(app.database).use(given.credentials) if given else None
    if token is None:
        message = "This token is unknown or revoked." if given else "Send an API token."
        hint = "The header is Authorization: Bearer TOKEN."
        raise HTTPException(401, f"{message} {hint}", {"WWW-Authenticate": "Bearer"})
    for scope in needed.scopes:
        if scope not in token.scopes:
            raise HTTPException(403, f"This token lacks the scope {scope}.")
    return token


def check_tenant(token: Token, given: Ticket | Review) -> None:
    if "tenant" in given.model_fields_set and given.tenant != token.tenant:
        raise HTTPException(403, f"This token is for the tenant {token.tenant} only.")


def idempotency_digest(token: Token, key: str) -> str:
    """Scopes an idempotency key to its token, since two programs may choose the same key."""
    return digest("api", token.tenant, token.name, key)
