"""What Deskhand asks of a helpdesk, a mailbox or any other place where tickets are.

A connector only translates. Storing, retrying, never repeating a reply and giving way to people are
done for it. Ids here are the other system's own.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Literal, TypeVar

from deskhand.domain.actions import Priority
from deskhand.domain.documents import Document
from deskhand.domain.errors import DeskhandError
from deskhand.domain.payloads import Effect
from deskhand.domain.tickets import Attachment, Automated, Customer, Relay, Ticket
from deskhand.workspace.settings import Connection

__all__ = [
    "Arrival",
    "Attachment",
    "Bounce",
    "Connection",
    "Connector",
    "Customer",
    "Document",
    "DoubtError",
    "GoneError",
    "Hook",
    "Incoming",
    "Labels",
    "LaterError",
    "Macro",
    "Message",
    "Page",
    "Post",
    "RefusedError",
    "SignatureError",
    "Solved",
    "Thread",
    "Ticket",
    "Touched",
    "Unreadable",
]

_Item = TypeVar("_Item")


class LaterError(DeskhandError):
    """Nothing was changed, and the same may work later. No message here may hold a secret."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        """With `retry_after`, no worker uses this connection for that many seconds."""
        super().__init__(message)
        self.retry_after = retry_after


class DoubtError(LaterError):
    """A write got no clear answer, and may have taken effect."""


class RefusedError(DeskhandError):
    """Nothing was changed, and trying again will not help."""


class GoneError(RefusedError):
    """The thread does not exist, or no longer does."""


class SignatureError(DeskhandError):
    """A webhook is not the other system's own, or is stale."""


@dataclass(frozen=True)
class Hook:
    headers: Mapping[str, str]
    """By lower-case name."""
    body: bytes


@dataclass(frozen=True)
class Touched:
    """Something happened in this thread, so it is to be read."""

    thread: str


@dataclass(frozen=True)
class Incoming:
    """A message, from a system whose threads cannot be read back."""

    ticket: Ticket
    follows: Sequence[str] = ()
    """The ids of messages, or marks of our replies, whose thread it continues, nearest first."""


@dataclass(frozen=True)
class Bounce:
    mark: str
    reason: str
    report: Incoming
    """Taken as a message if the mark is not one of ours."""


@dataclass(frozen=True)
class Unreadable:
    """It becomes a dead letter."""

    origin: str
    reason: str
    raw: bytes


Arrival = Touched | Incoming | Bounce | Unreadable


@dataclass(frozen=True)
class Page(Generic[_Item]):
    items: Sequence[_Item]
    cursor: str
    """Stored once the items are, and given back to go on from after them."""


@dataclass(frozen=True)
class Message:
    id: str
    author: Literal["customer", "agent", "us"]
    """Leave out what the system itself writes, such as activity lines and receipts."""
    text: str
    created_at: datetime
    private: bool = False
    sender: Customer = Customer()  # noqa: RUF009
    """For an agent, only the name is used."""
    mark: str | None = None
    """The mark of the `Post` that created this message, if Deskhand wrote it."""
    by_email: bool = False
    automated: Automated | None = None
    attachments: Sequence[Attachment] = ()
    failure: str | None = None
    """Why the system could not pass our reply on."""
    relay: Relay | None = None
    """Set if a form or a colleague mailed it in the sender's name."""


@dataclass(frozen=True)
class Thread:
    id: str
    messages: Sequence[Message]
    """All of them, oldest first."""
    subject: str = ""
    group: str | None = None
    assignee: str | None = None
    priority: Priority | None = None
    tags: Sequence[str] = ()
    is_solved: bool = False
    version: str | None = None
    """For the connector's own use, where a write can be made conditional."""
    channel: str | None = None
    """For the connector's own use, where that changes how a reply is written."""


@dataclass(frozen=True)
class Labels:
    """Tags to add to those that are there. An unset group or priority is left alone."""

    tags: Sequence[str] = ()
    group: str | None = None
    priority: Priority | None = None


@dataclass(frozen=True)
class Post:
    """A reply that the customer gets, a note that they must not, or an action for a program."""

    kind: Effect
    mark: str
    """The same on every attempt. Store it with the message, out of the customer's sight."""
    thread: str
    text: str
    """Plain text, which no template or markup may be read into. For an action, its JSON."""
    answering: Ticket
    is_automatic: bool
    """No person approved it."""


@dataclass(frozen=True)
class Solved:
    id: str
    text: str
    """The customer's first message, after the subject."""
    group: str | None = None
    tags: Sequence[str] = ()
    intent: str | None = None
    """From the field in which the team records what a ticket was about."""


@dataclass(frozen=True)
class Macro:
    id: str
    name: str
    text: str
    """Plain text, with the system's own placeholders left as they are."""


class Connector:
    """Made with a `Connection`, and used from many threads. Override what the system can do."""

    takes: frozenset[Effect] = frozenset()
    is_idempotent = False
    """Whether the other side drops a post whose mark it has seen."""
    highest_priority: Priority = "urgent"
    """A higher one is set as this, so that it is not read back as a person's change."""

    def __init__(self, settings: Connection) -> None:
        """Checks its options and reads its secrets, and makes no request."""

    def receive(self, hook: Hook) -> Sequence[Arrival]:
        """Checks the signature, and makes no request."""
        raise SignatureError("this connection takes no webhooks")

    def catch_up(self, cursor: str | None, started_at: datetime) -> Iterator[Page[Arrival]]:
        """All since the cursor or, with none, since `started_at`. Repeats do no harm."""
        return iter(())

    def read_thread(self, id: str) -> Thread | None:
        """None if the system cannot show what a thread holds."""
        return None

    def apply(self, change: Post | Labels, thread: Thread | None) -> str | None:
        """`thread` has just been read. It makes one attempt, and must not repeat a post.

        If the system puts an id of its own in place of a post's mark, return that id. It then
        counts as the mark in a `Bounce` and in `follows`.
        """
        raise RefusedError("this connection sends nothing")

    def close_thread(self, thread: Thread) -> None:
        """Marks it as solved, in a way that can be reopened. Needs "close" in `takes`."""
        raise RefusedError("this connection closes no tickets")

    def reopen_thread(self, thread: Thread) -> None:
        """Undoes `close_thread`. Needs "reopen" in `takes`."""
        raise RefusedError("this connection reopens no tickets")

    def take_pause(self) -> float | None:
        """Seconds for which no worker should start anything, to spare a shared rate limit.

        It is asked after each call, and gives each pause once.
        """
        return None

    def solved(self, cursor: str | None) -> Iterator[Page[Solved]]:
        return iter(())

    def articles(self, cursor: str | None) -> Iterator[Page[Document]]:
        """Every published article, with its audience. Those that it leaves out are removed."""
        return iter(())

    def macros(self) -> Iterator[Macro]:
        """The team's prepared public replies that are in use. Not an agent's personal ones."""
        return iter(())

    def check(self) -> Iterator[str]:
        """Says what works, and raises at what does not. It changes nothing."""
        return iter(())

    def close(self) -> None:
        """Closes its network connections."""
