import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import httpx2
import pytest

from deskhand.helpdesk.app import create_app
from deskhand.helpdesk.server import serving
from deskhand.store.auth.accounts import Accounts
from deskhand.store.auth.login_throttle import LoginThrottle, TooManyAttemptsError
from deskhand.store.auth.sessions import Sessions
from tests.support.http_client import (
    hidden_fields,
    is_signed_in,
    run_sql,
    sign_in_link,
    signed_in,
    visitor,
)

PASSWORD = "kettle heron violet"


def with_password(desk, name="ann", tenant="default", password=PASSWORD):
    client = signed_in(desk, name=name, tenant=tenant)
    done = client.submit("/account", password=password, again=password)
    assert "Your password is set" in done.text
    return client


def sign_in(client, name="ann", password=PASSWORD, **more):
    return client.fill_in("/sign-in", name=name, password=password, **more)


def test_a_person_signs_in_with_the_password_they_chose_and_returns_to_their_page(desk):
    with_password(desk, "Zoë", password="cafe\u0301 heron violet")
    client = visitor(desk)
    asked = client.get("/audit?who=a%26b", follow_redirects=False).headers["location"]

    done = client.fill_in(asked, name=" ZOË ", password="caf\u00e9 heron violet")

    assert done.headers["location"] == "/audit?who=a%26b"
    assert is_signed_in(client)


def test_a_new_account_has_no_password_that_works(desk):
    sign_in_link(desk, "admin")
    for password in ("", "admin"):
        assert sign_in(visitor(desk), "admin", password).status_code == 403


def test_one_name_in_two_tenants_is_two_people(desk):
    with_password(desk)
    assert 'name="tenant"' not in visitor(desk).get("/sign-in").text
    with_password(desk, tenant="acme", password="another long phrase")
    client = visitor(desk)

    assert sign_in(client, tenant="acme").status_code == 403
    assert sign_in(client, tenant="acme", password="another long phrase").status_code == 303
    assert "<dd>acme</dd>" in client.get("/account").text


def test_signing_in_never_leads_to_another_site(desk):
    client = visitor(desk)
    for path in ("//a.example", "https://a.example", "/\\a.example", "/\t/a.example", "a", "/\n"):
        link = f"{sign_in_link(desk, 'agent')}&{urlencode({'next': path})}"
        assert client.fill_in(link).headers["location"] == "/"


def test_another_site_cannot_sign_a_visitor_in(desk):
    with_password(desk)
    client, link = visitor(desk), sign_in_link(desk, "agent")
    assert client.post("/sign-in", data={"name": "ann", "password": PASSWORD}).status_code == 403
    assert client.fill_in(link, csrf="é").status_code == 403
    client.headers["sec-fetch-site"] = "same-site"
    assert sign_in(client).status_code == client.fill_in(link).status_code == 403
    assert not is_signed_in(client)


def test_opening_a_link_does_not_use_it_up_and_its_button_does(desk):
    link, scanner, person = sign_in_link(desk, "agent"), visitor(desk), visitor(desk)
    assert scanner.get(link).status_code == 200
    assert not is_signed_in(scanner)

    assert person.fill_in(link).status_code == 303
    assert is_signed_in(person)
    assert scanner.get(link).status_code == 410


def test_a_link_used_twice_at_once_opens_one_session(desk):
    code, sessions = sign_in_link(desk, "agent").partition("=")[2], Sessions(desk.app.database)
    with ThreadPoolExecutor(4) as pool:
        opened = list(pool.map(lambda _: sessions.use_link(code, "here"), range(4)))
    assert sum(map(bool, opened)) == 1


def test_a_link_ends_with_age_or_with_a_newer_one(desk):
    older, newer = sign_in_link(desk, "agent"), sign_in_link(desk, "agent")
    client, sessions = visitor(desk), Sessions(desk.app.database)
    assert [client.get(each).status_code for each in (older, newer)] == [410, 200]

    run_sql(desk, "update sign_in_links set expires_at = expires_at - interval '24 hours'")

    assert client.get(newer).status_code == 410
    assert sessions.use_link(newer.partition("=")[2], "here") is None


def test_a_session_ends_with_age_and_htmx_is_sent_to_sign_in(desk):
    client = signed_in(desk)
    run_sql(desk, "update sessions set expires_at = expires_at - interval '12 hours'")

    answer = client.get("/", headers={"hx-request": "true", "hx-current-url": "http://h/?team=a"})

    assert answer.status_code == 401
    assert answer.headers["hx-redirect"] == "/sign-in?next=%2F%3Fteam%3Da"


def test_signing_out_ends_the_session_on_the_server(desk):
    client = signed_in(desk)
    copy = visitor(desk, cookies=dict(client.cookies))
    assert is_signed_in(copy)
    assert "You have signed out" in client.submit("/sign-out").text
    assert not is_signed_in(copy)


def test_the_database_holds_no_secret(desk):
    client = with_password(desk)
    sign_in(visitor(desk), name=PASSWORD)
    secrets = [PASSWORD, sign_in_link(desk, "agent").partition("=")[2], *client.cookies.values()]
    tables = ("accounts", "sessions", "sign_in_links", "sign_in_attempts", "audit")
    stored = str([run_sql(desk, f"select * from {each}") for each in tables])
    assert "$argon2id$" in stored
    assert not [each for each in secrets if each in stored]


def test_a_new_password_needs_the_old_one_and_ends_other_sessions_and_links(desk):
    here, elsewhere = with_password(desk), visitor(desk)
    sign_in(elsewhere)
    link, new = sign_in_link(desk, "agent", "ann"), {"password": "x y z w v u t", "again": ""}

    assert "differ" in here.submit("/account", current=PASSWORD, **new).text
    new["again"] = new["password"]
    assert "not your current password" in here.submit("/account", **new).text
    assert is_signed_in(elsewhere)
    assert "Your password is set" in here.submit("/account", current=PASSWORD, **new).text

    assert is_signed_in(here)
    assert not is_signed_in(elsewhere)
    assert here.get(link).status_code == 410
    assert sign_in(elsewhere).status_code == 403


def test_a_password_checked_just_before_it_changed_opens_nothing(desk):
    with_password(desk)
    database = desk.app.database
    account = LoginThrottle(database).check("default", "ann", PASSWORD, "here")
    Accounts(database).set_password(account.staff, "another long phrase")
    assert Sessions(database).open(account, "here") is None


def test_a_link_resets_a_password_only_for_a_while(desk):
    with_password(desk)
    client = signed_in(desk, name="ann")
    assert 'name="current"' not in client.get("/account").text
    run_sql(desk, "update sessions set may_reset_until = may_reset_until - interval '30 minutes'")
    assert client.submit("/account", password=PASSWORD, again=PASSWORD).status_code == 422


def test_weak_passwords_are_refused(desk):
    client = signed_in(desk, name="ann@shop.example")
    for password in ("short", "a" * 20, "Ann@shop.example1"):
        assert client.submit("/account", password=password, again=password).status_code == 422


def test_guesses_are_limited_alike_whether_or_not_the_name_exists(desk):
    with_password(desk, "annika")
    client = visitor(desk)

    def answers(name):
        spellings = [name, name.upper(), f" {name}", name, name, name]
        tried = [sign_in(client, each, "a wrong guess") for each in spellings]
        return [(each.status_code, each.text.lower().replace(name, "")) for each in tried]

    known = answers("annika")
    assert [status for status, _ in known] == [403] * 5 + [429]
    assert known == answers("zebedee")
    desk.restart()
    assert sign_in(visitor(desk), "annika").status_code == 429
    assert sign_in(visitor(desk, client=("192.0.2.7", 1)), "annika").status_code == 303
    run_sql(desk, "update sign_in_attempts set at = at - interval '15 minutes'")
    assert sign_in(visitor(desk), "annika").status_code == 303


@pytest.mark.parametrize(
    ("name", "address", "allowed"), [("ann", "a", 5), ("ann", "a{}", 20), ("ann{}", "a", 50)]
)
def test_guesses_made_at_once_are_all_counted(database, monkeypatch, name, address, allowed):
    monkeypatch.setattr(
        "deskhand.store.auth.login_throttle.is_password", lambda *_: time.sleep(0.01)
    )

    def is_checked(number):
        try:
            LoginThrottle(database).check(
                "default", name.format(number), "x", address.format(number)
            )
        except TooManyAttemptsError:
            return False
        return True

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(is_checked, range(60))) == allowed


def test_two_helpdesks_on_one_host_keep_their_own_sessions(desk):
    client = signed_in(desk, name="ann", base_url="http://localhost:8000")
    client.base_url = "http://localhost:8001"
    assert not is_signed_in(client)
    cookie = client.fill_in(sign_in_link(desk, "agent", "bob")).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert "Secure" not in cookie

    assert "<dd>ann</dd>" in client.get("http://localhost:8000/account").text
    assert "<dd>bob</dd>" in client.get("http://localhost:8001/account").text


def test_behind_a_tls_proxy_cookies_are_secure_and_the_trail_has_the_real_address(desk):
    proxied = {"host": "help.example", "x-forwarded-proto": "https", "x-forwarded-for": "192.0.2.7"}
    link = sign_in_link(desk, "admin")
    with (
        serving(create_app(desk.app), "127.0.0.1", 0) as address,
        httpx2.Client(base_url=address, headers=proxied, trust_env=False) as proxy,
    ):
        form = proxy.get(link)
        proxy.headers["cookie"] = form.headers["set-cookie"].partition(";")[0]
        cookie = proxy.post("/sign-in/link", data=hidden_fields(form)).headers["set-cookie"]
        proxy.headers["cookie"] = cookie.partition(";")[0]
        trail = proxy.get("/audit")
        made = proxy.post("/people/link", data={**hidden_fields(trail), "name": "admin"})

    assert cookie.startswith("__Host-deskhand_session=")
    assert "Secure" in cookie
    assert "from 192.0.2.7" in trail.text
    assert "https://help.example/sign-in/link?code=" in made.text
