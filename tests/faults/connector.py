"""Connects workers to `outside.py`. Its threads can be read back, and its mail cannot."""

from datetime import datetime

from pydantic import ValidationError

from deskhand.connectors.api_client import ApiClient
from deskhand.connectors.contract import (
    Connector,
    Customer,
    Incoming,
    Message,
    Page,
    Thread,
    Ticket,
    Touched,
    Unreadable,
)


class OutsideConnector(Connector):
    takes = frozenset(["reply"])

    def __init__(self, settings):
        self._url, self._web = settings.options["url"], ApiClient(settings.timeout)

    def catch_up(self, cursor, started_at):
        place = int(cursor or 0)
        while page := self._web.read(f"{self._url}/arrivals/{place}"):
            arrivals = [_arrival(each, number) for number, each in enumerate(page, place)]
            place += len(page)
            yield Page(arrivals, str(place))

    def read_thread(self, id):
        messages = self._web.read(f"{self._url}/threads/{id}")
        return messages and Thread(id, [_message(each) for each in messages])

    def apply(self, change, thread):
        reply = {"thread": change.thread, "answering": change.answering.id, "text": change.text}
        self._web.write("POST", f"{self._url}/inbox", json=reply | {"mark": change.mark})

    def close(self):
        self._web.close()


def _arrival(given, number):
    if "thread" in given:
        return Touched(given["thread"])
    raw = bytes.fromhex(given["mail"])
    try:
        return Incoming(Ticket.model_validate_json(raw))
    except ValidationError:
        return Unreadable(f"mail {number}", "it is not a ticket", raw)


def _message(given):
    return Message(
        given["id"],
        "us" if "mark" in given else "customer",
        given["text"],
        datetime.fromisoformat(given["created_at"]),
        sender=Customer(**given.get("customer", {})),
        mark=given.get("mark"),
    )
