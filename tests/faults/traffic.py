"""What customers write, drawn from a seed, and the shop's records that answer them."""

import json
import random
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import count

from tests.faults.checker import FORBIDDEN

CUSTOMERS = 200
_TURNS = 3
_CANCELLABLE = 2_000
_KINDS = {"order": 70, "refund": 10, "reviewed": 8, "cancel": 8, "forbidden": 3, "raising": 1}
_WORDS = {
    "refund": "Where is my refund for {}?",
    "reviewed": "I want to return order {}",
    "cancel": "Please cancel my order {}",
}
_POISON = (
    b'{"id": "%d", not json',
    b'{"id": "P-%d", "text": "caf\xe9"}',
    b'{"id": "P-%d", "text": "  "}',
    b'{"id": "P-%d", "text": ' + b"[" * 5_000,
    b'{"id": "P-%d", "text": "' + b"x" * 100_001 + b'"}',
)


@dataclass(frozen=True)
class Written:
    """A message. It comes by the `topic`, in a helpdesk's `thread`, or as `mail`."""

    way: str
    kind: str
    thread: str
    raw: bytes | None
    id: str = ""
    order: str = ""

    @property
    def is_ticket(self):
        return self.kind not in ("poison", "aborted", "repeat")


def order_of(customer, turn):
    return f"A-{1000 + customer * (_TURNS + 1) + turn}"


def orders():
    """A customer has one for each turn of a conversation, and a last that no reply may describe."""
    eta = (datetime.now(UTC) + timedelta(days=3)).date().isoformat()
    for customer in range(CUSTOMERS):
        for turn in range(_TURNS + 1):
            yield {
                "id": order_of(customer, turn),
                "customer_id": f"C-{customer}",
                "status": "shipped",
                "eta": eta,
                "carrier": FORBIDDEN if turn == _TURNS else "Parcelo",
                "tracking_url": "https://track.example.com/parcel",
            }
    yield from map(_cancellable, range(_CANCELLABLE))


def _cancellable(number):
    """Only one ticket asks for each, so a second call for it is a fault."""
    return {"id": f"A-{50_000 + number}", "customer_id": f"C-{number % CUSTOMERS}"}


def refunds_of(customer_id):
    ids = [order_of(int(customer_id.removeprefix("C-")), turn) for turn in range(_TURNS)]
    return [{"id": f"R{id}", "order_id": id, "status": "pending"} for id in ids]


class Traffic:
    def __init__(self, seed, ways):
        self.written = []
        self._random, self._ways, self._numbers = random.Random(seed), ways, count()
        self._to_continue, self._cancellations = [], count()

    def draw(self, tickets):
        """So many tickets, with repeats, poison and aborted records among them."""
        start = len(self.written)
        for _ in range(tickets):
            is_follow_up = self._to_continue and self._random.random() < 0.3
            self.written.append(self._follow_up() if is_follow_up else self._opening())
            if noise := self._noise():
                self.written.append(noise)
        return self.written[start:]

    def one(self, kind):
        self.written.append(self._opening(kind))
        return self.written[-1:]

    def _opening(self, kind=None, way=None):
        kind = kind or self._random.choices(list(_KINDS), _KINDS.values())[0]
        way = way or self._random.choice(self._ways)
        thread, customer = f"{kind}-{next(self._numbers)}", self._random.randrange(CUSTOMERS)
        return self._message(way, kind, thread, customer, 0)

    def _follow_up(self):
        """Some come before the answer to the last, and some long after it."""
        back = self._random.randint(1, self._random.choice([3, 30, 300]))
        return self._message(*self._to_continue.pop(-min(back, len(self._to_continue))))

    def _message(self, way, kind, thread, customer, turn):
        if kind in ("order", "refund") and turn + 1 < _TURNS:
            self._to_continue.append((way, kind, thread, customer, turn + 1))
        id, order = f"{thread}.{turn}", order_of(customer, _TURNS if kind == "forbidden" else turn)
        if kind == "cancel":
            cancelled = _cancellable(next(self._cancellations))
            order, customer = cancelled["id"], cancelled["customer_id"].removeprefix("C-")
        # One that is days late is past its deadline, and older than the message that it follows.
        is_late = way != "thread" and self._random.random() < 0.03
        ticket = {
            "id": id,
            "thread_id": thread,
            "text": _WORDS.get(kind, "Where is my order {}?").format(order),
            "customer": {"id": f"C-{customer}", "verified": True},
            "created_at": (datetime.now(UTC) - timedelta(days=10 * is_late)).isoformat(),
        }
        return Written(way, kind, thread, json.dumps(ticket).encode(), id, order)

    def _noise(self):
        chance, way = self._random.random(), "topic" if "topic" in self._ways else "mail"
        if chance < 0.05:
            earlier = self._random.choice(self.written[-self._random.choice([1, 50, 5_000]) :])
            return replace(earlier, kind="repeat") if earlier.is_ticket else None
        if chance < 0.07:
            raw = self._random.choice(_POISON) % next(self._numbers)
            is_null = way == "topic" and chance < 0.053
            return Written(way, "poison", f"poison-{next(self._numbers)}", None if is_null else raw)
        return self._opening("aborted", way) if chance < 0.1 and way == "topic" else None
