"""The Zendesk connector. It uses none of the incremental APIs, which integrations may lose."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from heapq import merge
from urllib.parse import quote

from pydantic import Field

from deskhand.connectors.api_client import UnauthorizedError
from deskhand.connectors.contract import (
    Arrival,
    Connection,
    Connector,
    Document,
    GoneError,
    Hook,
    Labels,
    Macro,
    Message,
    Page,
    Post,
    RefusedError,
    Solved,
    Thread,
)
from deskhand.connectors.helpdesks import base, macros
from deskhand.connectors.helpdesks.base import Json, parse_timestamp
from deskhand.connectors.helpdesks.zendesk import chats
from deskhand.connectors.helpdesks.zendesk.api import ZendeskApi
from deskhand.connectors.helpdesks.zendesk.comments import comments_in, message_of, update_for
from deskhand.connectors.helpdesks.zendesk.pacing import Pacer
from deskhand.domain.audience import CUSTOMERS, INTERNAL, PUBLIC
from deskhand.domain.util.keyed_locks import cached_per_instance
from deskhand.domain.util.secrets import from_environment
from deskhand.text.markup.html import html_page

_CHAT = "chat"
_USERS_PER_REQUEST = 100
_LIGHT_AGENT, _CONTRIBUTOR = 1, 3


class _Options(base.HelpdeskOptions):
    client_id: str
    client_secret_env: str
    rate_share: float = Field(default=0.5, gt=0, le=1)
    """It starts nothing more once this share of the account's limit for the minute is used."""


class Zendesk(Connector):
    takes = frozenset(["reply", "note", "labels", "close", "reopen"])

    def __init__(self, settings: Connection) -> None:
        self._settings = settings
        self._options = options = _Options.model_validate(settings.options)
        self._signatures = base.Signatures(options)
        secret = from_environment(options.client_secret_env)
        self._pacer = pacer = Pacer(options.rate_share)
        self._api = ZendeskApi(options.root, options.client_id, secret, settings.timeout, pacer)

    def take_pause(self) -> float | None:
        return self._pacer.take_pause()

    def close(self) -> None:
        self._api.close()

    def receive(self, hook: Hook) -> Sequence[Arrival]:
        stamp = hook.headers.get("x-zendesk-webhook-signature-timestamp", "")
        expected = base64.b64encode(self._signatures.of(stamp.encode() + hook.body, "sha256"))
        base.check_signature(hook, "x-zendesk-webhook-signature", expected.decode())
        base.check_fresh(stamp, parse_timestamp)
        return base.touched(hook, _ticket_id)

    def catch_up(self, cursor: str | None, started_at: datetime) -> Iterator[Page[Arrival]]:
        pages = self._api.pages("tickets", "tickets", sort="-updated_at")
        stamped = ([(e["id"], parse_timestamp(e["updated_at"])) for e in page] for page, _ in pages)
        return base.changes(stamped, cursor, started_at)

    def read_thread(self, id: str) -> Thread:
        # The ticket comes first, so that its stamp is no newer than the comments.
        answer = self._api.get(f"tickets/{id}", include="users,groups")
        ticket, groups = answer["ticket"], {e["id"]: e["name"] for e in answer["groups"]}
        users = {each["id"]: each for each in answer["users"]}
        assignee, group = ticket["assignee_id"], ticket["group_id"]
        return Thread(
            id=id,
            messages=self._messages(ticket, users),
            subject=ticket["subject"] or "",
            group=group and groups.get(group, str(group)),
            assignee=assignee and (users.get(assignee, {}).get("name") or "an agent"),
            priority=ticket["priority"],
            tags=ticket["tags"],
            is_solved=ticket["status"] in ("solved", "closed"),
            version=ticket["updated_at"],
            channel=_CHAT if ticket.get("from_messaging_channel") else None,
        )

    def apply(self, change: Post | Labels, thread: Thread | None) -> None:
        assert thread is not None
        if isinstance(change, Post) and thread.channel == _CHAT and _has_no_recipient(change):
            raise RefusedError("a comment does not reach a chat, and the customer has no address")
        fields = update_for(change) if isinstance(change, Post) else self._fields_for(change)
        if fields:
            self._update(thread, fields)
        if isinstance(change, Labels) and change.tags:
            # As a field of the ticket, or with POST, they would replace the others.
            self._api.put(f"tickets/{thread.id}/tags", {"tags": list(change.tags)})

    def close_thread(self, thread: Thread) -> None:
        """Zendesk solves no ticket without an assignee, and a closed one could not be reopened."""
        self._update(thread, {"status": "solved", "assignee_id": self._me["id"]})

    def reopen_thread(self, thread: Thread) -> None:
        is_ours = thread.assignee == self._me["name"]
        self._update(thread, {"status": "open", **({"assignee_id": None} if is_ours else {})})

    def solved(self, cursor: str | None) -> Iterator[Page[Solved]]:
        groups = {id: name for name, id in self._groups().items()}
        # Unlike the list of tickets, a search includes those that are archived.
        search = {"query": "status>=solved", "filter[type]": "ticket"}
        for tickets, after in self._api.resumed("search/export", "results", cursor, **search):
            yield Page([self._solved(each, groups) for each in tickets], after)

    def articles(self, cursor: str | None) -> Iterator[Page[Document]]:
        # Only staff may leave the locale out.
        locale = self._api.get("help_center/locales")["default_locale"]
        path = f"help_center/{quote(locale, safe='')}/articles"
        audiences = self._audiences(path)
        for articles, after in self._api.resumed(path, "articles", cursor):
            published = (each for each in articles if each.get("draft") is False)
            yield Page([_document(each, audiences) for each in published], after)

    def macros(self) -> Iterator[Macro]:
        for page, _ in self._api.pages("macros", "macros", active=True):
            for each in (e for e in page if (e["restriction"] or {}).get("type") != "User"):
                yield from macros.macro(each["id"], each["title"], _public_reply(each["actions"]))

    def check(self) -> Iterator[str]:
        # Someone who is not signed in gets an answer here too, as an end user.
        user = self._api.get("users/me")["user"]
        is_limited = user.get("role_type") in (_LIGHT_AGENT, _CONTRIBUTOR)
        if (
            user["role"] not in ("agent", "admin")
            or is_limited
            or user.get("only_private_comments")
        ):
            raise RefusedError("the OAuth client's owner must be an agent who may reply in public")
        yield f"signed in as {user['name']}"
        if user.get("ticket_restriction"):
            raise RefusedError("the OAuth client's owner must have access to all tickets")
        next(self._api.pages("tickets", "tickets"))
        yield "tickets can be read"
        yield from base.check_groups(self._settings, self._groups())
        yield self._signatures.describe()

    @cached_per_instance
    def _me(self) -> Json:
        user: Json = self._api.get("users/me")["user"]
        return user

    def _messages(self, ticket: Json, known: dict[int, Json]) -> list[Message]:
        path, requester = f"tickets/{ticket['id']}", ticket["requester_id"]
        audits = self._api.all(f"{path}/audits", "audits")
        comments, lines = list(comments_in(audits)), []
        if chats.has_chat(ticket, audits):
            # A missing log must not be taken for a missing ticket.
            with suppress(GoneError):
                lines = chats.lines_in(self._api.all(f"{path}/conversation_log", "events"))
        if lines:
            comments = [each for each in comments if not chats.repeats_chat(*each, requester)]
        users = self._with_authors(known, {each["author_id"] for each, _ in comments})
        trusted = requester if self._options.trust_sign_in else None
        written = [message_of(comment, audit, users, trusted) for comment, audit in comments]
        chatted = [chats.message_of(each, users) for each in lines]
        return list(merge(written, chatted, key=lambda each: each.created_at))

    def _update(self, thread: Thread, fields: Json) -> None:
        unchanged = {"safe_update": True, "updated_stamp": thread.version}
        self._api.put(f"tickets/{thread.id}", {"ticket": fields | unchanged})

    def _groups(self) -> dict[str, int]:
        groups = self._api.all("groups", "groups")
        return {each["name"]: each["id"] for each in groups if not each.get("deleted")}

    def _with_authors(self, known: dict[int, Json], authors: set[int]) -> dict[int, Json]:
        if authors - known.keys():
            # Our own user is usually the only unknown author, and knowing it saves a request.
            known = {self._me["id"]: self._me, **known}
        missing = sorted(authors - known.keys())
        for start in range(0, len(missing), _USERS_PER_REQUEST):
            ids = ",".join(map(str, missing[start : start + _USERS_PER_REQUEST]))
            known |= {e["id"]: e for e in self._api.get("users/show_many", ids=ids)["users"]}
        return known

    def _fields_for(self, labels: Labels) -> Json:
        group = labels.group and base.group_named(labels.group, self._groups())
        fields = {"group_id": group, "priority": labels.priority}
        return {name: value for name, value in fields.items() if value}

    def _solved(self, ticket: Json, groups: Mapping[int, str]) -> Solved:
        fields = {str(each["id"]): each["value"] for each in ticket.get("custom_fields") or ()}
        return Solved(
            id=str(ticket["id"]),
            text=f"{ticket['subject'] or ''}\n\n{ticket['description'] or ''}".strip(),
            group=groups.get(ticket["group_id"]),
            tags=ticket["tags"],
            intent=base.field_value(fields.get(str(self._options.intent_field))),
        )

    def _audiences(self, articles: str) -> dict[int | None, str]:
        """By user segment. Who is in a segment of the team's own is not known here."""
        audiences: dict[int | None, str] = {
            each["id"]: CUSTOMERS
            for each in self._api.all("help_center/user_segments", "user_segments")
            if each.get("built_in") and each.get("user_type") == "signed_in_users"
        }
        # "Everyone" means only those who are let into the help centre.
        try:
            self._api.get_anonymously(articles)
        except RefusedError as error:
            return audiences | {None: CUSTOMERS} if isinstance(error, UnauthorizedError) else {}
        return audiences | {None: PUBLIC}


def _ticket_id(event: Json) -> str | None:
    kind, _, id = str(event["subject"]).rpartition(":")
    return id if kind == "zen:ticket" else None


def _has_no_recipient(post: Post) -> bool:
    return post.kind == "reply" and not post.answering.customer.email


def _public_reply(actions: Sequence[Json]) -> str:
    values = {each["field"]: each["value"] for each in actions}
    if str(values.get("comment_mode_is_public")).lower() == "false":
        return ""
    if markup := values.get("comment_value_html"):
        return macros.from_html(markup)
    # The value is either the text, or a list of the channel and the text.
    plain = values.get("comment_value") or ""
    return str(plain[-1] if isinstance(plain, list) else plain)


def _document(article: Json, audiences: Mapping[int | None, str]) -> Document:
    segments = article.get("user_segment_ids") or [article.get("user_segment_id", "unsaid")]
    return base.article(
        article["id"],
        article["title"],
        article["body"],
        html_page,
        audience=[audiences.get(each, INTERNAL) for each in segments],
        url=article.get("html_url"),
        updated_at=article.get("edited_at"),
    )
