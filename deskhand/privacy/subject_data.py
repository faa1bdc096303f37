"""Works out who a customer is, and which conversations and messages are theirs."""

import base64
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from deskhand.domain.errors import InputError
from deskhand.domain.records import full_name
from deskhand.domain.tickets import Customer, Ticket
from deskhand.domain.util.strings import comparison_key
from deskhand.store.migrate import PgConnection
from deskhand.store.projection import log_horizon
from deskhand.store.queries import load_queries
from deskhand.store.stored_events import unpack_conversation
from deskhand.text.email.message_parts import split_message

_SQL = load_queries(__package__, "subject_data")
_MATCHES_NOTHING = r"(?!x)x"
_OWNER_KEY = (
    r"(?:(?:cust(?:omer)?|client|user|account)[ _.-]?(?:id|no|number)?"
    r'|"customer"\s*:\s*\{[^{}]*"id)'
)
_THREAD_KEY = r"(?:thread_id|ticket_id|subject)"


@dataclass(frozen=True)
class DataSubject:
    ids: frozenset[str]
    addresses: frozenset[str]
    names: frozenset[str]
    shared_email_ids: frozenset[str]
    """The ids of other customers who have used one of the addresses."""

    def is_sender(self, sender: Customer) -> bool:
        has_address = (sender.email or "").lower() in self.addresses
        return sender.id in self.ids or (has_address and sender.id not in self.shared_email_ids)

    @cached_property
    def mention(self) -> str:
        """A pattern for both Python and Postgres. An id such as 42 could be any number."""
        distinctive = (
            id for id in self.ids if re.search(r"[^\W\d]", id) and re.search(r"[\d@]", id)
        )
        return any_of([*self.addresses, *distinctive])


@dataclass
class SubjectData:
    person: DataSubject
    threads: set[str] = field(default_factory=set)
    dead_letters: set[str] = field(default_factory=set)
    """Unreadable messages, each of which is a thread of its own."""
    messages: set[str] = field(default_factory=set)
    """The events of what they wrote into someone else's conversation."""
    dry_runs: dict[str, str] = field(default_factory=dict)
    """The thread of each ticket that was triaged, by its event."""
    texts: set[str] = field(default_factory=set)
    signed_names: set[str] = field(default_factory=set)
    """The names that their messages came under. Anyone can claim one, so they only help to list."""
    details: set[str] = field(default_factory=set)
    """The values of their `customers` records, among which are their phone numbers."""
    _since: str = "0"

    def extend(self, connection: PgConnection, tenant: str) -> None:
        """Adds their data, reading only what has been logged since the last call."""
        horizon = log_horizon(connection)
        wanted = {
            "tenant": tenant,
            "since": self._since,
            "ids": list(self.person.ids),
            "addresses": list(self.person.addresses),
        }
        ticket_ids = self._add_messages(connection.execute(_SQL["messages"], wanted))
        reviews = connection.execute(
            _SQL["misdirected_reviews"], {"tenant": tenant, "ticket_ids": ticket_ids}
        )
        self.threads.update(thread for (thread,) in reviews)
        for thread, id, data in connection.execute(_SQL["dry_runs"], wanted):
            if self._add_if_theirs(Ticket.model_validate(data)):
                self.dry_runs[id] = thread
        self._add_dead_letters(connection.cursor().stream(_SQL["unreadable"], wanted))
        details = connection.execute(_SQL["details"], wanted | {"threads": list(self.threads)})
        self.details.update(value for (value,) in details)
        self._since = horizon

    def add_conversation(self, connection: PgConnection, tenant: str, thread: str) -> None:
        """Adds a conversation that the operator has read, and says is theirs."""
        if connection.execute(_SQL["has_events"], [tenant, thread]).fetchone() != (True,):
            raise InputError(
                f"The tenant {tenant} has no conversation {thread}. Nothing was changed."
            )
        self.threads.add(thread)
        for (data,) in connection.execute(_SQL["conversation_messages"], [tenant, thread]):
            self._add_texts(Ticket.model_validate(data))

    def _add_messages(self, rows: Iterable[tuple[str, str, object, Any, object]]) -> list[str]:
        ticket_ids = []
        for thread, id, data, state, opener in rows:
            if not self._add_if_theirs(ticket := Ticket.model_validate(data)):
                continue
            # A conversation has no state until its first message has been read.
            requester = None if state[0] is None else unpack_conversation(state).requester
            parties = (Customer.model_validate(opener or {}), requester)
            owners = [each for each in parties if each and (each.id or each.email)]
            if not owners or any(map(self.person.is_sender, owners)):
                self.threads.add(thread)
                ticket_ids.append(ticket.id)
            else:
                self.messages.add(id)
        return ticket_ids

    def _add_if_theirs(self, ticket: Ticket) -> bool:
        if is_theirs := self.person.is_sender(ticket.customer):
            self._add_texts(ticket)
            self.signed_names.update(filter(None, [ticket.customer.name]))
        return is_theirs

    def _add_texts(self, ticket: Ticket) -> None:
        # A training example that was made from a mail holds only its new words.
        parts = split_message(ticket)
        for subject, text in ((ticket.subject, ticket.text), (parts.subject, parts.text)):
            self.texts |= {comparison_key(text), comparison_key(f"{subject} {text}")} - {""}

    def _add_dead_letters(self, rows: Iterable[tuple[str, str | None]]) -> None:
        identifiers = (
            self.person.mention,
            _as_value(_OWNER_KEY, self.person.ids),
            _as_value(_THREAD_KEY, self.threads),
        )
        theirs = re.compile("|".join(identifiers), re.IGNORECASE)
        for thread, original in rows:
            # Without its NULs, UTF-16 reads as well as any other encoding.
            raw = base64.b64decode(original or "").replace(b"\0", b"")
            if theirs.search(raw.decode(errors="replace")):
                self.dead_letters.add(thread)


def identify(connection: PgConnection, tenant: str, name: str) -> DataSubject:
    """`name` is an id or an address."""
    known = _identities(connection, tenant, name)
    # An id that is only the address again is nobody else.
    owners = {id for id, address, _ in known if id and not _is_address(id, address, name)}
    if len(owners) > 1 and name not in owners:
        raise InputError(
            f"Several customers have used that address: {', '.join(sorted(owners))}. "
            "Name each one to erase by id. Nothing was changed."
        )
    id = name if name in owners or not owners else owners.pop()
    known += _identities(connection, tenant, id) if id != name else []
    own = [each for each in known if each[0] in (id, None) or _is_address(*each[:2], name)]
    addresses = {address for _, address, _ in own if address}
    addresses |= {each.lower() for each in (name, id) if "@" in each}
    names = frozenset(each[2] for each in own if each[2])
    sharing = {
        one: {each[0] for each in _identities(connection, tenant, one) if each[0]}
        for one in addresses
    }
    # A tag does not say which of the customers who share a mailbox wrote.
    unshared = {
        one
        for one, users in sharing.items()
        if all(user == id or user.lower() in addresses for user in users)
    }
    addresses |= _tagged(connection, tenant, unshared, id, names)
    wanted = {"tenant": tenant, "addresses": list(addresses)}
    ids = {id, *addresses, *(e for (e,) in connection.execute(_SQL["addresses_as_ids"], wanted))}
    return DataSubject(
        ids=frozenset(ids),
        addresses=frozenset(addresses),
        names=names,
        shared_email_ids=frozenset().union(*sharing.values()) - ids,
    )


def _tagged(
    connection: PgConnection, tenant: str, addresses: set[str], own_id: str, names: frozenset[str]
) -> set[str]:
    """The +tag variants of these addresses, except any used under another id or name."""
    found, doubtful = set(), set()
    own_words = set(re.findall(r"\w+", " ".join(names).casefold()))
    wanted = {"tenant": tenant, "addresses": list(addresses)}
    for address, id, person, is_account in connection.execute(_SQL["tagged_addresses"], wanted):
        name = full_name(person or {})
        is_only_address = not is_account and _is_address(id, address, mailbox_of(address))
        has_other_id = id not in (None, own_id) and not is_only_address
        words = set(re.findall(r"\w+", (name or "").casefold()))
        # Relatives share a last name, so one word in common is not enough.
        is_own_name = words <= own_words or own_words <= words or _is_address(name, address)
        found.add(address)
        if has_other_id or not is_own_name:
            doubtful.add(address)
    return found - doubtful


def mailbox_of(address: str) -> str:
    """Mail to name+tag@example.com is delivered to name@example.com."""
    return re.sub(r"\+[^@]*@", "@", address)


def any_of(names: Iterable[str]) -> str:
    """Matches each only as a whole, so that C-1 is not found in C-12."""
    choices = "|".join(map(re.escape, sorted(names)))
    return rf"(?<![\w.+-])(?:{choices})(?![\w@]|[.-]\w)" if choices else _MATCHES_NOTHING


def _is_address(id: str | None, *addresses: str | None) -> bool:
    return any(id and each and "@" in each and id.lower() == each.lower() for each in addresses)


def _as_value(key: str, values: Iterable[str]) -> str:
    return rf"""{key}["']?\s*[:=]\s*["']?{any_of(values)}"""


def _identities(
    connection: PgConnection, tenant: str, name: str
) -> list[tuple[str | None, str | None, str | None]]:
    # Searching the JSON's text first spares parsing it. Postgres may not fold other alphabets.
    spelled = json.dumps(name)[1:-1].lower() if name.isascii() else ""
    wanted = {"tenant": tenant, "name": name, "spelled": spelled}
    rows = connection.execute(_SQL["identities"], wanted)
    return [(id, address, full_name(person or {})) for id, address, person in rows]
