"""deskhand users"""

from typing import Annotated

import typer

from deskhand.app.bootstrap import App, open_app
from deskhand.cli import options
from deskhand.cli.commands.serve import DEFAULT_ADDRESS
from deskhand.cli.output import note, show, show_table
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.errors import InputError
from deskhand.domain.staff import Staff, StaffRole
from deskhand.helpdesk.auth.sign_in_links import invitation_path
from deskhand.store.auth.accounts import LINK_HOURS, Account, Accounts, check_name, check_teams
from deskhand.store.auth.audit import COMMAND_LINE
from deskhand.store.auth.tokens import Tokens

commands = typer.Typer(help="Manage who may sign in to the helpdesk.", no_args_is_help=True)


def _address(given: str) -> str:
    if not given.startswith(("http://", "https://")):
        raise typer.BadParameter("start it with http:// or https://")
    return given.rstrip("/")


UserName = Annotated[str, typer.Argument(help="What they sign in with, such as an e-mail address.")]
TeamsOption = Annotated[
    list[str] | None, typer.Option("--team", help="Restrict them to this team. Repeatable.")
]
Address = Annotated[str, typer.Option(callback=_address, help="Where the helpdesk is.")]


@commands.command()
def add(
    name: UserName,
    role: StaffRole = "agent",
    teams: TeamsOption = None,
    address: Address = DEFAULT_ADDRESS,
    tenant: options.TenantName = DEFAULT_TENANT,
) -> None:
    """Add a person, and print the link by which they sign in and choose a password."""
    check_name(name)
    with open_app() as app:
        chosen = check_teams(teams or (), app.check_loader.teams(tenant))
        add_person(app, Staff(name=name, tenant=tenant, role=role, teams=chosen), address)


@commands.command()
def link(
    name: UserName, address: Address = DEFAULT_ADDRESS, tenant: options.TenantName = DEFAULT_TENANT
) -> None:
    """Print a new one-time sign-in link, by which they can also reset their password."""
    with open_app() as app:
        _show_link(app, tenant, name, address)


@commands.command()
def change(
    name: UserName,
    role: StaffRole | None = None,
    teams: TeamsOption = None,
    all_teams: Annotated[bool, typer.Option("--all-teams", help="Allow every team.")] = False,
    disabled: Annotated[bool | None, typer.Option("--disable/--enable")] = None,
    tenant: options.TenantName = DEFAULT_TENANT,
) -> None:
    """Change a person's role or teams, or disable their account. It applies at once."""
    if teams and all_teams:
        raise InputError("Give either --team or --all-teams.")
    if not (role or teams or all_teams) and disabled is None:
        raise InputError("Say what to change: --role, --team, --all-teams, --disable or --enable.")
    with open_app() as app:
        chosen = check_teams(teams or (), app.check_loader.teams(tenant))
        tokens = Tokens(app.database)
        before = {each.name for each in tokens.all(tenant)}
        account = Accounts(app.database).change(
            tenant,
            name,
            COMMAND_LINE,
            role=role,
            teams=chosen if teams or all_teams else None,
            disabled=disabled,
        )
        revoked = sorted(before - {each.name for each in tokens.all(tenant)})
    _show_accounts([account])
    if revoked:
        note(f"Revoked the tokens that {name} made: {', '.join(revoked)}. Make new ones if needed.")


@commands.command("list")
def list_users(tenant: options.TenantName = DEFAULT_TENANT) -> None:
    """List the tenant's people."""
    with open_app() as app:
        _show_accounts(Accounts(app.database).all(tenant))


def add_person(app: App, person: Staff, address: str = DEFAULT_ADDRESS) -> None:
    Accounts(app.database).add(person, COMMAND_LINE)
    _show_link(app, person.tenant, person.name, address)


def _show_link(app: App, tenant: str, name: str, address: str) -> None:
    path = invitation_path(Accounts(app.database).new_link(tenant, name, COMMAND_LINE))
    note(f"This link signs {name} in once, within {LINK_HOURS} hours:")
    show(address + path)


def _show_accounts(accounts: list[Account]) -> None:
    rows = [
        [
            each.staff.name,
            each.staff.role,
            ", ".join(each.staff.only_teams or ["all"]),
            each.status,
            f"{each.signed_in_at:%Y-%m-%d %H:%M} UTC" if each.signed_in_at else "never",
        ]
        for each in accounts
    ]
    if_empty = "There is nobody yet. Start with `deskhand users add NAME --role admin`."
    show_table(["Name", "Role", "Teams", "Status", "Last signed in"], rows, if_empty)
