"""The Zammad connector. Zammad calls a message an article, and a help article an answer."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from email.message import Message as Headers
from functools import cache, lru_cache, partial
from itertools import chain
from typing import Any

from pydantic import Field

from deskhand.connectors.api_client import ApiClient
from deskhand.connectors.contract import (
    Arrival,
    Connection,
    Connector,
    Customer,
    Document,
    GoneError,
    Hook,
    Labels,
    Macro,
    Page,
    Post,
    RefusedError,
    Solved,
    Thread,
)
from deskhand.connectors.email.messages import parse_headers
from deskhand.connectors.helpdesks import base as helpdesks
from deskhand.connectors.helpdesks import macros
from deskhand.connectors.helpdesks.base import Json, parse_timestamp
from deskhand.connectors.helpdesks.zammad.articles import article_for, message_of, text_of
from deskhand.connectors.helpdesks.zammad.updates import update_ticket
from deskhand.connectors.sync.labelling import intent_of
from deskhand.domain.actions import Priority
from deskhand.domain.audience import INTERNAL, PUBLIC
from deskhand.domain.util.secrets import from_environment
from deskhand.text.markup.html import html_page

_UNASSIGNED_USER_ID = 1
_PAGE_SIZE = 50
_REMEMBERED_MAILS = 256
_PRIORITIES: dict[int, Priority] = {1: "low", 2: "normal", 3: "high"}
_PRIORITY_IDS = {name: id for id, name in _PRIORITIES.items()}


class _Options(helpdesks.HelpdeskOptions):
    token_env: str
    field_defaults: dict[str, str | int | bool | list[str]] = Field(default_factory=dict)
    """What to put in a required field that is empty, so that the ticket can be changed."""


class Zammad(Connector):
    takes = frozenset(["reply", "note", "labels", "close", "reopen"])
    highest_priority = "high"

    def __init__(self, settings: Connection) -> None:
        self._settings = settings
        self._options = options = _Options.model_validate(settings.options)
        self._signatures = helpdesks.Signatures(options)
        self._api, token = f"{options.root}/api/v1", from_environment(options.token_env)
        self._http = ApiClient(settings.timeout, {"authorization": f"Token token={token}"})
        self._state_types: dict[int, str] = {}
        self._headers_of = lru_cache(_REMEMBERED_MAILS)(self._fetch_headers)

    def close(self) -> None:
        self._http.close()

    def receive(self, hook: Hook) -> Sequence[Arrival]:
        """Zammad signs no timestamp. A replayed webhook only makes us read the ticket again."""
        expected = self._signatures.of(hook.body, "sha1")
        helpdesks.check_signature(hook, "x-hub-signature", f"sha1={expected.hex()}")
        return helpdesks.touched(hook, lambda event: event["ticket"]["id"])

    def catch_up(self, cursor: str | None, started_at: datetime) -> Iterator[Page[Arrival]]:
        pages = self._last_changed_first()
        stamped = ([(e["id"], parse_timestamp(e["updated_at"])) for e in page] for page in pages)
        return helpdesks.changes(stamped, cursor, started_at)

    def read_thread(self, id: str) -> Thread:
        ticket = self._get(f"tickets/{id}", expand=True)
        user = cache(lambda user_id: self._get(f"users/{user_id}"))
        articles = self._articles_of(ticket)
        sent = ((each, self._sender(each, ticket, articles[0], user)) for each in articles)
        return Thread(
            id=id,
            messages=[message_of(each, sender, self._headers_of) for each, sender in sent],
            subject=ticket["title"],
            group=ticket["group"],
            assignee=None if ticket["owner_id"] == _UNASSIGNED_USER_ID else ticket["owner"],
            # A custom priority was set by a person, so it must not be taken for the default.
            priority=_PRIORITIES.get(ticket["priority_id"], "urgent"),
            tags=self._tags_of(ticket),
            is_solved=self._state_type(ticket) in ("closed", "merged", "removed"),
        )

    def apply(self, change: Post | Labels, thread: Thread | None) -> None:
        assert thread is not None
        id = int(thread.id)
        if isinstance(change, Post):
            article = {"ticket_id": id, **article_for(change, thread)}
            self._http.write("POST", f"{self._api}/ticket_articles", json=article)
            return
        group = change.group and helpdesks.group_named(change.group, _groups_of(*self._me()))
        fields = {"group": group, "priority_id": change.priority and _PRIORITY_IDS[change.priority]}
        if changed := {name: value for name, value in fields.items() if value}:
            self._update(thread, changed)
        for tag in change.tags:
            item = {"object": "Ticket", "o_id": id, "item": tag}
            self._http.write("POST", f"{self._api}/tags/add", json=item)

    def close_thread(self, thread: Thread) -> None:
        """No agent will come to name its intent, so ours may fill that field."""
        field, intents = self._options.intent_field, list(filter(None, map(intent_of, thread.tags)))
        known = {str(field): intents[0]} if field and len(intents) == 1 else {}
        self._update(thread, {"state_id": self._state_id("closed")}, known)

    def reopen_thread(self, thread: Thread) -> None:
        self._update(thread, {"state_id": self._state_id("open")})

    def solved(self, cursor: str | None) -> Iterator[Page[Solved]]:
        for number, page in self._pages("tickets", int(cursor or 1)):
            closed = (each for each in page if self._state_type(each) == "closed")
            yield Page([self._solved(each) for each in closed], str(number + 1))

    def articles(self, cursor: str | None) -> Iterator[Page[Document]]:
        """The overview lists every answer without its body, so each answer is fetched as a page."""
        assets = self._http.read(f"{self._api}/knowledge_bases/init", "POST")
        answers = assets.get("KnowledgeBaseAnswer", {}).values()
        for answer in sorted(answers, key=lambda each: int(each["id"])):
            if answer["id"] > int(cursor or 0):
                yield Page(list(self._documents(answer, assets)), str(answer["id"]))

    def macros(self) -> Iterator[Macro]:
        """Its text modules. What it calls a macro sets fields and writes notes."""
        for _, page in self._pages("text_modules"):
            for each in (e for e in page if e["active"] and not e.get("user_id")):
                yield from macros.macro(each["id"], each["name"], macros.from_html(each["content"]))

    def check(self) -> Iterator[str]:
        me, assets = self._me()
        yield f"signed in as {me['login']}"
        if not (groups := _groups_of(me, assets)):
            raise RefusedError("the token's user must be an agent with full access to a group")
        tickets = next(self._last_changed_first(), [])
        if tickets and (unknown := self._options.field_defaults.keys() - tickets[0].keys()):
            raise RefusedError(f"field_defaults names {min(unknown)!r}, which is no ticket field")
        self._get("ticket_states")
        yield f"tickets can be read and changed in {', '.join(groups)}"
        yield from helpdesks.check_groups(self._settings, groups)
        yield self._signatures.describe()

    def _get(self, path: str, **query: Any) -> Any:
        return self._http.read(f"{self._api}/{path}", params=query)

    def _me(self) -> tuple[Json, Json]:
        """With its roles and their groups, which an agent cannot ask for by themselves."""
        found = self._get("users/me", full=True)
        return found["assets"]["User"][str(found["id"])], found["assets"]

    def _last_changed_first(self) -> Iterator[list[Json]]:
        """With no query the database answers, and not the search index, which lags."""
        search = partial(self._pages, "tickets/search", sort_by="updated_at", order_by="desc")
        pages = search()
        if (first := next(pages, None)) is None and self._get("tickets", per_page=1):
            # The very first ticket may have come between the two requests.
            pages = search()
            if (first := next(pages, None)) is None:
                raise RefusedError(
                    "it has tickets but its search finds none, so polling would miss them; "
                    "that needs Zammad 6.5 or later"
                )
        yield from (page for _, page in chain([first] if first else [], pages))

    def _state_id(self, type: str) -> int:
        """A team may have added states of its own. The oldest of a type is the built-in one."""
        states = self._get("ticket_states", expand=True)
        if not (ids := [e["id"] for e in states if e["state_type"] == type and e["active"]]):
            raise RefusedError(f"it has no active state of the type {type}")
        return int(min(ids))

    def _update(self, thread: Thread, changes: Json, *last_resorts: Json) -> None:
        fallbacks = [self._options.field_defaults, *last_resorts]
        update_ticket(self._http, f"{self._api}/tickets/{thread.id}", changes, fallbacks)

    def _fetch_headers(self, article_id: int) -> Headers:
        try:
            raw = self._http.read_bytes(f"{self._api}/ticket_article_plain/{article_id}")
        except GoneError:
            raw = b""
        return parse_headers(raw)

    def _pages(self, path: str, first: int = 1, **query: str) -> Iterator[tuple[int, list[Json]]]:
        get = partial(self._get, path, per_page=_PAGE_SIZE, expand=True, **query)
        return helpdesks.numbered_pages(lambda number: get(page=number), first)

    def _articles_of(self, ticket: Json) -> list[Json]:
        articles = self._get(f"ticket_articles/by_ticket/{ticket['id']}", expand=True)
        written = (each for each in articles if each["sender"] != "System")
        return sorted(written, key=lambda each: int(each["id"]))

    def _tags_of(self, ticket: Json) -> list[str]:
        return list(self._get("tags", object="Ticket", o_id=ticket["id"])["tags"])

    def _state_type(self, ticket: Json) -> str | None:
        """Uses the state's type, since a team may add states and rename them."""
        if ticket["state_id"] not in self._state_types:
            states = self._get("ticket_states", expand=True)
            self._state_types = {each["id"]: each["state_type"] for each in states}
        return self._state_types.get(ticket["state_id"])

    def _sender(
        self, article: Json, ticket: Json, first: Json, user: Callable[[int], Json]
    ) -> Customer:
        if article["sender"] != "Customer":
            return helpdesks.sender(article.get("created_by"))
        writer, customer = article["created_by_id"], ticket["customer_id"]
        # An agent writes down a call or a chat, in the name of the ticket's customer.
        is_own = article["type"] in ("email", "web")
        author = article.get("origin_by_id") or (writer if is_own else customer)
        # The web form needs no sign-in, yet its article looks like one from the portal.
        is_form = "form" in (ticket.get("preferences") or {}) and article is first
        is_signed_in = article["type"] == "web" and author == writer == customer and not is_form
        found = user(author)
        name = f"{found.get('firstname') or ''} {found.get('lastname') or ''}".strip()
        verified = self._options.trust_sign_in and is_signed_in
        return helpdesks.sender(name, found.get("email"), verified=verified)

    def _solved(self, ticket: Json) -> Solved:
        asked = (text_of(e) for e in self._articles_of(ticket) if e["sender"] == "Customer")
        text = f"{ticket['title']}\n\n{next(asked, '')}".strip()
        field = str(self._options.intent_field)
        # A default that we filled in says nothing of what the customer wanted.
        is_default = ticket.get(field) == self._options.field_defaults.get(field)
        intent = None if is_default else helpdesks.field_value(ticket.get(field))
        return Solved(str(ticket["id"]), text, ticket["group"], self._tags_of(ticket), intent)

    def _documents(self, answer: Json, assets: Json) -> Iterator[Document]:
        """The answer as a doc, in the primary language, if it is published."""
        base = assets["KnowledgeBaseCategory"][str(answer["category_id"])]["knowledge_base_id"]
        if not (audience := _audience(answer, assets["KnowledgeBase"][str(base)])):
            return
        for id in answer["translation_ids"]:
            version = assets["KnowledgeBaseAnswerTranslation"][str(id)]
            if assets["KnowledgeBaseLocale"][str(version["kb_locale_id"])]["primary"]:
                path = f"knowledge_bases/{base}/answers/{answer['id']}"
                content = version["content_id"]
                found = self._get(path, include_contents=content)["assets"]
                body = found["KnowledgeBaseAnswerTranslationContent"][str(content)]["body"]
                info = {"audience": [audience], "updated_at": version["updated_at"]}
                yield helpdesks.article(answer["id"], version["title"], body, html_page, **info)


def _groups_of(user: Json, assets: Json) -> dict[str, str]:
    """Those to which the user, or an active role of theirs, has full access."""
    roles = (assets["Role"][str(id)] for id in user["role_ids"])
    holders = [user, *(each for each in roles if each["active"])]
    ids = (id for e in holders for id, access in e["group_ids"].items() if "full" in access)
    groups = (assets["Group"][id] for id in ids)
    return {each["name"]: each["name"] for each in groups if each["active"]}


def _audience(answer: Json, base: Json) -> str | None:
    """Each of these dates may be set ahead, as a schedule."""

    def has_passed(name: str) -> bool:
        return bool(answer[name]) and datetime.fromisoformat(answer[name]) <= datetime.now(UTC)

    if has_passed("archived_at") or not base["active"]:
        return None
    return PUBLIC if has_passed("published_at") else INTERNAL if has_passed("internal_at") else None
