"""The Chatwoot connector. A group is a team there, and a tag is a label."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import count
from typing import Any
from urllib.parse import quote

from deskhand.connectors.api_client import ApiClient
from deskhand.connectors.contract import (
    Arrival,
    Connection,
    Connector,
    Document,
    Hook,
    Labels,
    Macro,
    Page,
    Post,
    RefusedError,
    Solved,
    Thread,
)
from deskhand.connectors.helpdesks import base, macros
from deskhand.connectors.helpdesks.base import Json
from deskhand.connectors.helpdesks.chatwoot import messages
from deskhand.domain.actions import Priority
from deskhand.domain.audience import PUBLIC
from deskhand.domain.util.secrets import from_environment
from deskhand.text.markup.markdown_page import markdown_page

_MESSAGES_PER_PAGE = 100
_PRIORITIES: dict[Priority, str] = {
    "low": "low",
    "normal": "medium",
    "high": "high",
    "urgent": "urgent",
}
_MIN_VERSION = (4, 9, 0)
_MIN_SIGN_IN_VERSION = (4, 17, 1)
_WIDGET = "Channel::WebWidget"


class _Options(base.HelpdeskOptions):
    account: int
    token_env: str


class Chatwoot(Connector):
    takes = frozenset(["reply", "note", "labels", "close", "reopen"])

    def __init__(self, settings: Connection) -> None:
        self._settings = settings
        self._options = options = _Options.model_validate(settings.options)
        self._signatures = base.Signatures(options)
        self._account = f"{options.root}/api/v1/accounts/{options.account}"
        self._http = ApiClient(
            settings.timeout, {"api_access_token": from_environment(options.token_env)}
        )
        self._version: tuple[int, ...] = ()

    def close(self) -> None:
        self._http.close()

    def receive(self, hook: Hook) -> Sequence[Arrival]:
        stamp = hook.headers.get("x-chatwoot-timestamp", "")
        expected = self._signatures.of(f"{stamp}.".encode() + hook.body, "sha256")
        base.check_signature(hook, "x-chatwoot-signature", f"sha256={expected.hex()}")
        base.check_fresh(stamp, int)
        return base.touched(hook, _conversation_id)

    def catch_up(self, cursor: str | None, started_at: datetime) -> Iterator[Page[Arrival]]:
        self._check_keeps_marks()
        pages = self._conversations(1, status="all", sort_by="last_activity_at_desc")
        stamped = ([(each["id"], each["last_activity_at"]) for each in page] for _, page in pages)
        return base.changes(stamped, cursor, started_at)

    def read_thread(self, id: str) -> Thread:
        conversation = self._get(f"conversations/{id}")
        return self._thread(conversation, self._trusted_contact(conversation["meta"]))

    def apply(self, change: Post | Labels, thread: Thread | None) -> None:
        assert thread is not None
        path = f"conversations/{thread.id}"
        if isinstance(change, Post):
            self._check_keeps_marks()
            return self._post(f"{path}/messages", messages.message_for(change, thread.channel))
        if change.group:
            team = base.group_named(change.group, self._teams())
            self._post(f"{path}/assignments", {"team_id": team})
        if change.priority:
            self._post(f"{path}/toggle_priority", {"priority": _PRIORITIES[change.priority]})
        if change.tags:
            # Only the whole list can be set, so it is read at the last moment.
            labels = dict.fromkeys([*self._get(f"{path}/labels")["payload"], *change.tags])
            self._post(f"{path}/labels", {"labels": list(labels)})
        return None

    def close_thread(self, thread: Thread) -> None:
        # Given a status, this endpoint sets it and does not toggle, so a repeat does no harm.
        self._post(f"conversations/{thread.id}/toggle_status", {"status": "resolved"})

    def reopen_thread(self, thread: Thread) -> None:
        path = f"conversations/{thread.id}"
        self._post(f"{path}/toggle_status", {"status": "open"})
        # An agent who opens a conversation is given it, and nobody would look in our queue.
        assignee = self._get(path)["meta"].get("assignee")
        if assignee and assignee["id"] == self._profile()["id"]:
            self._post(f"{path}/assignments", {"assignee_id": None})

    def solved(self, cursor: str | None) -> Iterator[Page[Solved]]:
        query = {"status": "resolved", "sort_by": "created_at_asc"}
        for number, page in self._conversations(int(cursor or 1), **query):
            yield Page([self._solved(each) for each in page], str(number + 1))

    def articles(self, cursor: str | None) -> Iterator[Page[Document]]:
        """Whatever a live portal publishes is public."""
        last, resume_at = json.loads(cursor) if cursor else ("", 1)
        live = (e["slug"] for e in self._get("portals")["payload"] if e.get("archived") is False)
        for portal in sorted(each for each in live if each >= last):
            path = f"portals/{quote(portal, safe='')}/articles"
            for number in count(resume_at if portal == last else 1):
                if not (articles := self._get(path, page=number)["payload"]):
                    break
                published = (each for each in articles if each.get("status") == "published")
                documents = [self._document(portal, each) for each in published]
                yield Page(documents, json.dumps([portal, number + 1]))

    def macros(self) -> Iterator[Macro]:
        """Neither list is paged, and each has its own ids."""
        for each in self._get("canned_responses"):
            text = macros.from_markdown(each["content"] or "")
            yield from macros.macro(f"canned-{each['id']}", each["short_code"], text)
        for each in self._get("macros")["payload"]:
            sent = (e for e in each["actions"] if e["action_name"] == "send_message")
            text = "\n\n".join(part or "" for e in sent for part in e["action_params"][:1])
            if each["visibility"] == "global":
                yield from macros.macro(each["id"], each["name"], macros.from_markdown(text))

    def check(self) -> Iterator[str]:
        """A bot's token, which cannot read messages, is refused at the first request."""
        profile = self._profile()
        if self._options.account not in (each["id"] for each in profile["accounts"]):
            raise RefusedError(f"the token's user is not in account {self._options.account}")
        yield f"signed in as {profile['name']}"
        self._check_keeps_marks()
        if not (inboxes := self._get("inboxes")["payload"]):
            raise RefusedError("the token's user is in no inbox")
        next(self._conversations(1, status="all"), None)
        yield f"conversations can be read in {', '.join(each['name'] for each in inboxes)}"
        if self._options.trust_sign_in and (doubt := self._why_not_trusted()):
            raise RefusedError(f"nobody counts as verified, since {doubt}")
        yield from base.check_groups(self._settings, self._teams())
        yield self._signatures.describe()

    def _is_at_least(self, version: tuple[int, ...]) -> bool:
        """It asks again for as long as the answer is no, and so notices an upgrade."""
        if self._version < version:
            try:
                about = self._http.read(f"{self._options.root}/api")
            except RefusedError as error:
                # Not a GoneError, which would say that the conversation is gone.
                raise RefusedError(f"its version cannot be read at /api: {error}") from None
            self._version = tuple(map(int, re.findall(r"\d+", about["version"])[:3]))
        return self._version >= version

    def _check_keeps_marks(self) -> None:
        if not self._is_at_least(_MIN_VERSION):
            raise RefusedError(
                f"Chatwoot {_dotted(self._version)} drops the mark on Deskhand's replies, so one "
                f"could go twice; upgrade to {_dotted(_MIN_VERSION)} or later"
            )

    def _why_not_trusted(self) -> str | None:
        """A session stays verified when its contact's identifier is replaced.

        Inboxes share their contacts, so any widget that takes an unsigned identifier can do that.
        """
        if not self._is_at_least(_MIN_SIGN_IN_VERSION):
            return f"trust_sign_in needs Chatwoot {_dotted(_MIN_SIGN_IN_VERSION)} or later"
        for inbox in self._get("inboxes")["payload"]:
            if inbox["channel_type"] == _WIDGET and inbox.get("hmac_mandatory") is not True:
                return f"{inbox['name']} does not enforce identity validation"
        return None

    def _trusted_contact(self, meta: Json) -> int | None:
        is_signed_in = meta.get("hmac_verified") is True and meta.get("channel") == _WIDGET
        is_trusted = self._options.trust_sign_in and is_signed_in and not self._why_not_trusted()
        return meta["sender"]["id"] if is_trusted else None

    def _profile(self) -> Any:
        return self._http.read(f"{self._options.root}/api/v1/profile")

    def _get(self, path: str, **query: Any) -> Any:
        return self._http.read(f"{self._account}/{path}", params=query)

    def _post(self, path: str, body: Json) -> None:
        self._http.write("POST", f"{self._account}/{path}", json=body)

    def _teams(self) -> dict[str, int]:
        return {each["name"]: each["id"] for each in self._get("teams")}

    def _conversations(self, first: int, **query: str) -> Iterator[tuple[int, list[Json]]]:
        get = partial(self._get, "conversations", **query)
        return base.numbered_pages(lambda number: get(page=number)["data"]["payload"], first)

    def _messages(self, id: int) -> Iterator[Json]:
        after = 0
        while True:
            page = self._get(f"conversations/{id}/messages", after=after)["payload"]
            yield from page
            if len(page) < _MESSAGES_PER_PAGE:
                return
            after = max(each["id"] for each in page)

    def _thread(self, conversation: Json, trusted: int | None = None) -> Thread:
        meta = conversation["meta"]
        written = filter(messages.is_written_by_someone, self._messages(conversation["id"]))
        priorities = {theirs: ours for ours, theirs in _PRIORITIES.items()}
        return Thread(
            id=str(conversation["id"]),
            messages=[messages.message_of(each, meta.get("channel"), trusted) for each in written],
            subject=(conversation.get("additional_attributes") or {}).get("mail_subject") or "",
            group=(meta.get("team") or {}).get("name"),
            assignee=(meta.get("assignee") or {}).get("name"),
            priority=priorities.get(conversation["priority"]),
            tags=conversation["labels"],
            is_solved=conversation["status"] == "resolved",
            channel=meta.get("channel"),
        )

    def _solved(self, conversation: Json) -> Solved:
        thread, fields = self._thread(conversation), conversation.get("custom_attributes") or {}
        first = next((each.text for each in thread.messages if each.author == "customer"), "")
        intent = base.field_value(fields.get(self._options.intent_field))
        text = f"{thread.subject}\n\n{first}".strip()
        return Solved(thread.id, text, thread.group, thread.tags, intent)

    def _document(self, portal: str, article: Json) -> Document:
        slug = article.get("slug")
        return base.article(
            article["id"],
            article["title"],
            article["content"],
            markdown_page,
            audience=[PUBLIC],
            url=slug and f"{self._options.root}/hc/{quote(portal)}/articles/{quote(slug)}",
            updated_at=article.get("updated_at"),
        )


def _dotted(version: Sequence[int]) -> str:
    return ".".join(map(str, version))


def _conversation_id(event: Json) -> object:
    kind = str(event["event"])
    if kind.startswith("message_"):
        return event["conversation"]["id"]
    return event["id"] if kind.startswith("conversation_") and "typing" not in kind else None
