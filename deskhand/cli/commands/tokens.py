"""deskhand tokens"""

from typing import Annotated

import typer

from deskhand.app.bootstrap import open_app
from deskhand.cli import options
from deskhand.cli.output import note, show, show_table
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.store.auth.audit import COMMAND_LINE
from deskhand.store.auth.tokens import Token, Tokens, TokenScope

commands = typer.Typer(help="Manage the HTTP API's tokens.", no_args_is_help=True)

TokenName = Annotated[str, typer.Argument(help="The program that uses it.")]


@commands.command()
def add(
    name: TokenName,
    scopes: Annotated[list[TokenScope], typer.Option("--scope", help="Can be repeated.")],
    tenant: options.TenantName = DEFAULT_TENANT,
) -> None:
    """Create a token and print it."""
    with open_app() as app:
        secret = Tokens(app.database).add(tenant, name, scopes, COMMAND_LINE)
    note("Copy this token now. It cannot be shown again.")
    show(secret)


@commands.command("list")
def list_tokens(tenant: options.TenantName = DEFAULT_TENANT) -> None:
    """List the tenant's tokens."""
    with open_app() as app:
        tokens = Tokens(app.database).all(tenant)
    if_empty = "There are no tokens. `deskhand tokens add` makes one."
    show_table(["Name", "Scopes", "Made", "Last used"], map(_row, tokens), if_empty)


@commands.command()
def revoke(name: TokenName, tenant: options.TenantName = DEFAULT_TENANT) -> None:
    """Revoke a token."""
    with open_app() as app:
        Tokens(app.database).revoke(tenant, name, COMMAND_LINE)
    show(f"Revoked the token {name}.")


def _row(token: Token) -> list[str]:
    used = f"{token.used_at:%Y-%m-%d %H:%M} UTC" if token.used_at else "never"
    return [token.name, ", ".join(token.scopes), f"{token.created_at:%Y-%m-%d}", used]
