"""Reads pages and posts their forms, as a browser without scripts would."""

from contextlib import contextmanager
from urllib.parse import urljoin

import httpx2
from bs4 import BeautifulSoup

from deskhand.helpdesk.views.formatting import ticket_path


def soup_of(response):
    return BeautifulSoup(response.text, "lxml")


def page_text(response, selector="main"):
    return " ".join(" ".join(each.text for each in soup_of(response).select(selector)).split())


def listed(response):
    return [row.text.split()[0] for row in soup_of(response).select(".about .muted")]


def fields_of(form):
    fields = {}
    for each in form.select("input[type=hidden], textarea, select"):
        chosen = each.select_one("[selected]")
        value = chosen["value"] if chosen else each.get("value", each.text.replace("\n", "\r\n"))
        fields.setdefault(each["name"], []).append(value)
    return fields


@contextmanager
def following(link):
    """A client of a helpdesk that runs in another process, signed in by that link."""
    with httpx2.Client(base_url=urljoin(link, "/"), follow_redirects=True, timeout=30) as client:
        form = soup_of(client.get(link)).select_one("main form")
        client.post(form["action"], data=fields_of(form))
        yield client


class Ticket:
    """A ticket's page, as it was when it was opened."""

    def __init__(self, client, id="T"):
        self.client, self.response = client, client.get(ticket_path(id))

    def decide(self, decision, **typed):
        form = soup_of(self.response).select_one(f"form:has([name=decision][value={decision}])")
        return self.client.post(form["action"], data=fields_of(form) | typed)
