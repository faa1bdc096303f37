"""Checks passwords, and limits guesses. A name that nobody has is treated like any other."""

from datetime import timedelta

from deskhand.domain.base import digest
from deskhand.domain.errors import DeskhandError
from deskhand.store.auth.accounts import Account, Accounts, fold
from deskhand.store.auth.credentials import is_password
from deskhand.store.queries import load_queries
from deskhand.store.repository import Repository

_WINDOW_MINUTES = 15
# The first is the lowest, so that a stranger at one address cannot lock a person out.
_PER_NAME_AND_ADDRESS, _PER_NAME, _PER_ADDRESS = 5, 20, 50

_SQL = load_queries(__package__, "login_throttle")


class TooManyAttemptsError(DeskhandError):
    def __init__(self) -> None:
        super().__init__(
            f"Too many attempts. Wait {_WINDOW_MINUTES} minutes, "
            "or ask an admin for a sign-in link."
        )


class LoginThrottle(Repository):
    def check(self, tenant: str, name: str, password: str, address: str) -> Account | None:
        attempt = {"name_hash": digest(tenant, fold(name)), "address": address}
        self._count(attempt)
        account = Accounts(self._database).find(tenant, name)
        is_right = is_password(password, account.password_hash if account else None)
        if account is None or account.disabled or not is_right:
            self._record_failure(tenant, account, address)
            return None
        self._query_as_service(_SQL["clear_attempts"], attempt)
        return account

    def _count(self, attempt: dict[str, str]) -> None:
        """Runs before the password is checked, so that concurrent guesses are all counted."""
        with self._database.as_service() as connection:
            connection.execute(_SQL["lock"])
            connection.execute(_SQL["expire"], [timedelta(minutes=_WINDOW_MINUTES)])
            [(both, name, address)] = connection.execute(_SQL["count"], attempt)
            if both >= _PER_NAME_AND_ADDRESS or name >= _PER_NAME or address >= _PER_ADDRESS:
                raise TooManyAttemptsError
            connection.execute(_SQL["add"], attempt)

    def _record_failure(self, tenant: str, account: Account | None, address: str) -> None:
        """An unknown name is not kept: it may be a password typed in the wrong field."""
        who = account.staff.name if account else "(unknown name)"
        failure = {"tenant": tenant, "who": who, "detail": f"from {address}"}
        self._query(tenant, _SQL["record_failure"], failure)
