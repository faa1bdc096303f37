"""A workspace that is connected to a stand-in."""

import json
from contextlib import closing, contextmanager

import pytest

from deskhand.connectors.contract import Connection
from deskhand.connectors.plugins import open_connector
from deskhand.connectors.sync.mirroring import mirror_next
from deskhand.connectors.sync.sending import fill_outbox
from tests.support.desk import CHARGED_TWICE
from tests.support.forms import page_text
from tests.support.helpdesks.standin import HOOK_SECRET, LENA, MARTA, TOKEN
from tests.support.http_client import run_sql, signed_in, visitor
from tests.support.periodic_tasks import turn

SHIPPING = "How long does it take you to ship to the US, and what do you charge for it?"
"""Answered by itself, like a double charge."""
MEMBERSHIP = "What does the Plus plan cost per year, and what's included?"
"""Its answer waits for review."""
AWKWARD = (
    "Hi {{ticket.requester.email}} {{{contact.email}}} {% if true %}x{% endif %} #{ticket.title}\n"
    "# not a heading\n"
    "<b>bold</b> &amp; **stars** _lines_ ~~gone~~ `code` {`a`} C:\\dir\\* ![i](https://e.example/i)\n"
    "---\n"
    "> [@Ann](mention://user/11/Ann) snake_case https://help.example.com/a_b?c=1&d=2."
)

_SETTINGS = """
[connections.desk]
type = "{vendor.name}"
url = "{vendor.url}"
secret_env = "DESK_HOOK"
trust_sign_in = true
inboxes = ["Inbox"]
{vendor.settings}
"""


def only(*vendors):
    return pytest.mark.parametrize("shared", vendors, indirect=True)


@contextmanager
def connecting(shop, kind, more=""):
    with closing(kind(shop)) as vendor, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DESK_TOKEN", TOKEN)
        patch.setenv("DESK_HOOK", HOOK_SECRET)
        shop.configure(_SETTINGS.format(vendor=vendor) + more)
        yield Connected(shop, vendor)


@contextmanager
def reconfigured(link, **changes):
    given = link.connection.settings.model_dump() | changes
    settings = Connection.model_construct(**{k: v for k, v in given.items() if v is not None})
    with closing(open_connector("desk", settings)) as connector:
        yield connector


class Connected:
    def __init__(self, shop, vendor):
        self.shop, self.vendor, self.connection = shop, vendor, shop.app.connections.by_name["desk"]
        client = visitor(shop)
        vendor.deliver = lambda headers, body: client.post(
            "/hooks/desk", content=body, headers=headers
        )
        self.work()

    def start_afresh(self):
        """Earlier tests' tickets stay, with nothing left to do."""
        self.vendor.reset()
        run_sql(self.shop, "delete from dispatches")
        run_sql(self.shop, "delete from remote_threads")
        run_sql(self.shop, "delete from reply_runs")
        run_sql(self.shop, "delete from pending_events")
        run_sql(
            self.shop,
            "update connections set resting_until = null, problem = null, imports = '{}'",
        )

    def work(self, seconds=0):
        """Until nothing is due."""
        self.shop.wait(seconds=seconds)
        while self.vendor.announce() | turn(self.shop.app):
            self.shop.runner.drain()

    def decide(self):
        """Takes in what has happened, and leaves what follows from it in the outbox."""
        self.vendor.announce()
        while mirror_next(self.connection):
            pass
        self.shop.runner.drain()
        fill_outbox(self.connection)

    def ask(self, text=SHIPPING, by=LENA, **fields):
        case = self.vendor.open(text, by, **fields)
        self.work()
        return case

    def charged_twice(self, **fields):
        return self.ask(CHARGED_TWICE, MARTA, **fields)

    def events(self, case, topic):
        found = self.shop.app.stores.event_store.thread("default", f"desk:{case.id}")
        return [json.loads(each.to_json())["data"] for each in found if each.topic.name == topic]

    def draft(self, case):
        actions = [each["action"] for each in self.events(case, "actions.review")]
        return [each for each in actions if each["type"] == "reply"][-1]

    def reviews(self, case):
        return [each["decision"] for each in self.events(case, "reviews")]

    def grades(self, case):
        found = run_sql(
            self.shop,
            "select body -> 'data' -> 'grades' from events "
            f"where thread_id = 'desk:{case.id}' order by seq",
        )
        return [(each["type"], each["finding"]) for (grades,) in found for each in grades or ()]

    def undelivered(self, case):
        return [each["cause"] for each in self.events(case, "actions.undelivered")]

    def failures(self):
        return page_text(signed_in(self.shop, "admin").get("/failures"))

    def conversation(self, case):
        return self.shop.app.stores.event_store.conversation("default", f"desk:{case.id}")
