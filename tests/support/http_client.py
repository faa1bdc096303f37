"""Clients of the helpdesk that sign in as a person does."""

import re
from html import unescape

from fastapi.testclient import TestClient

from deskhand.domain.staff import Staff
from deskhand.helpdesk.app import create_app
from deskhand.helpdesk.auth.access import csrf_token
from deskhand.helpdesk.auth.sign_in_links import sign_in_path
from deskhand.store.auth.tokens import Tokens

_HIDDEN = re.compile(r'<input type="hidden" name="(\w+)" value="([^"]*)"')


class Client(TestClient):
    @property
    def csrf(self):
        [secret] = [value for name, value in self.cookies.items() if "deskhand_session" in name]
        return csrf_token(secret)

    def submit(self, path, /, **form):
        """Posts a form with the CSRF token, and follows the redirect."""
        return self.post(path, data={"csrf": self.csrf, **form})

    def fill_in(self, path, /, **form):
        """Opens a page that has one form, and posts it with its hidden fields."""
        fields = hidden_fields(self.get(path)) | form
        return self.post(path.partition("?")[0], data=fields, follow_redirects=False)


def hidden_fields(response):
    return {name: unescape(value) for name, value in _HIDDEN.findall(response.text)}


def is_signed_in(client):
    return client.get("/account", follow_redirects=False).status_code == 200


def run_sql(desk, query):
    """Expiry goes by the database's clock, so a test ages the rows."""
    with desk.app.database.as_service() as connection:
        cursor = connection.execute(query)
        return cursor.fetchall() if cursor.description else None


def program(desk, *scopes, name="crm", tenant="default"):
    secret = Tokens(desk.app.database).add(tenant, name, scopes, "a test")
    return visitor(desk, headers={"authorization": f"Bearer {secret}"})


def visitor(desk, **options):
    return Client(create_app(desk.app), **options)


def sign_in_link(desk, role, name=None, teams=(), tenant="default"):
    """A path that shows one button, "Sign in". Unless named, the person is named after the role."""
    name = name or "-".join([role, *teams])
    return sign_in_path(desk.app.database, Staff(name=name, tenant=tenant, role=role, teams=teams))


def signed_in(desk, role="agent", name=None, teams=(), tenant="default", **options):
    client = visitor(desk, **options)
    assert client.fill_in(sign_in_link(desk, role, name, teams, tenant)).status_code == 303
    return client
