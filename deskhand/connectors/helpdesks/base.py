"""What the connectors for Zendesk, Chatwoot and Zammad have in common."""

import hmac
import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import count, takewhile
from typing import Any, TypeVar

from pydantic import Field

from deskhand.connectors.contract import (
    Arrival,
    Attachment,
    Connection,
    Customer,
    Document,
    Hook,
    Page,
    RefusedError,
    SignatureError,
    Touched,
    Unreadable,
)
from deskhand.domain.base import Strict
from deskhand.domain.errors import InputError
from deskhand.domain.util.secrets import from_environment
from deskhand.handlers.intake.envelopes import read_json
from deskhand.text.markup.content import DocContent

Json = dict[str, Any]

LINK = r"https?://[A-Za-z0-9_./?=&%#:+,;@~-]*[A-Za-z0-9_/=-]"
MARK_KEY = "deskhand"
WORD_JOINER = "\u2060"
_MAX_WEBHOOK_AGE_SECONDS = 300
_CLOCK_SKEW_SECONDS = 60
_MAX_NAME_LENGTH = 300
_MAX_TITLE_LENGTH = 1_000

_Value = TypeVar("_Value")


class HelpdeskOptions(Strict):
    url: str = Field(pattern=r"^https?://[^\s@?#]+$")
    secret_env: str | None = None
    """Without it webhooks are refused, and polling finds every change."""
    trust_sign_in: bool = False
    intent_field: str | int | None = None

    @property
    def root(self) -> str:
        return self.url.rstrip("/")


class Signatures:
    """A webhook only names a thread to read, so repeating one changes nothing."""

    def __init__(self, options: HelpdeskOptions) -> None:
        self._key = from_environment(options.secret_env).encode() if options.secret_env else None

    def of(self, signed: bytes, algorithm: str) -> bytes:
        if self._key is None:
            raise SignatureError("this connection has no secret_env, so it takes no webhooks")
        return hmac.digest(self._key, signed, algorithm)

    def describe(self) -> str:
        return "webhooks are taken" if self._key else "with no secret_env, it only polls"


def check_signature(hook: Hook, header: str, expected: str) -> None:
    if not hmac.compare_digest(hook.headers.get(header, "").encode(), expected.encode()):
        raise SignatureError(f"{header} is missing or wrong")


def check_fresh(stamp: str, as_seconds: Callable[[str], float]) -> None:
    try:
        is_fresh = abs(time.time() - as_seconds(stamp)) <= _MAX_WEBHOOK_AGE_SECONDS
    except (ValueError, OverflowError):
        is_fresh = False
    if not is_fresh:
        raise SignatureError("its timestamp is not within five minutes of now")


def touched(hook: Hook, thread_of: Callable[[Json], object]) -> Sequence[Arrival]:
    """`thread_of` gives None for an event about something else. The id will go into urls."""
    try:
        id = thread_of(read_json(hook.body))
    except InputError as error:
        return [Unreadable("a webhook", str(error), hook.body)]
    except (LookupError, TypeError):
        id = ""
    if id is None:
        return []
    if not re.fullmatch(r"[0-9]{1,20}", str(id)):
        return [Unreadable("a webhook", "it does not give a ticket's id", hook.body)]
    return [Touched(str(id))]


def parse_timestamp(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def changes(
    newest_first: Iterable[Sequence[tuple[object, float]]], cursor: str | None, start: datetime
) -> Iterator[Page[Arrival]]:
    """Catches up from pages of ids, each with the time of its last change.

    Each change is seen by two polls in a row. So a second change in the same second is not missed,
    nor one that is committed late, and a quiet helpdesk costs one request.
    """
    first = start.timestamp() - _CLOCK_SKEW_SECONDS
    floor, reached = json.loads(cursor) if cursor else (first, first)
    newest = reached
    for page in newest_first:
        changed = [(id, at) for id, at in page if at > floor]
        newest = max([newest, *(at for _, at in changed)])
        yield Page([Touched(str(id)) for id, _ in changed], json.dumps([floor, reached]))
        if len(changed) < len(page):
            break
    yield Page([], json.dumps([reached, newest]))


def numbered_pages(get: Callable[[int], _Value], first: int) -> Iterator[tuple[int, _Value]]:
    """Each page with its number, until one is empty."""
    return takewhile(lambda page: page[1], ((number, get(number)) for number in count(first)))


def group_named(name: str, groups: Mapping[str, _Value]) -> _Value:
    for each, value in groups.items():
        if each.casefold() == name.casefold():
            return value
    raise RefusedError(f"it has no group called {name!r} that Deskhand may use")


def check_groups(settings: Connection, groups: Mapping[str, object]) -> Iterator[str]:
    for name in dict.fromkeys([*settings.groups.values(), *settings.inboxes]):
        group_named(name, groups)
        yield f"the group {name} is there"


def sender(
    name: object, email: object = None, id: object = None, verified: bool = False
) -> Customer:
    """An id or address that is too long is left out: cut short, it could be someone else's."""
    given = {"id": str(id or "").strip(), "email": str(email or "").strip()}
    keys = {key: value for key, value in given.items() if 0 < len(value) <= _MAX_NAME_LENGTH}
    named = {"name": str(name or "")[:_MAX_NAME_LENGTH], "verified": verified and bool(keys)}
    return Customer.model_validate(keys | named)


def attachment(name: object, media_type: object, size: object) -> Attachment:
    """Only the metadata: the file is not downloaded."""
    return Attachment(
        name=str(name or "")[:_MAX_NAME_LENGTH],
        media_type=str(media_type or "")[:_MAX_NAME_LENGTH],
        size=int(str(size)) if str(size).isdecimal() else 0,
    )


def article(
    id: object, title: str, body: str | None, convert: Callable[[str], DocContent], **info: Any
) -> Document:
    """An article that cannot be converted comes out empty, so that it does not stop the others."""
    try:
        text = convert(body or "").text
    except (ValueError, InputError):
        text = ""
    return Document(id=f"article-{id}", title=title[:_MAX_TITLE_LENGTH], text=text, **info)


def without_liquid(text: str) -> str:
    """An invisible character keeps braces from being read as a placeholder or a tag."""
    return re.sub(r"\{(?=[{%])", "{" + WORD_JOINER, text)


def field_value(value: object) -> str | None:
    return value if isinstance(value, str) else None
