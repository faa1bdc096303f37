"""What a conversation can be found by.

That is only what everyone who may open it can read: no private note, and no draft. A stranger's
message is left out too, since it can be erased while the conversation stays.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from deskhand.domain.actions import Reply
from deskhand.domain.events import AnyEvent
from deskhand.domain.payloads import Context, Delivery, Interpretation
from deskhand.domain.records import full_name
from deskhand.domain.reviews import Review, ReviewOutcome

_MAX_SEARCHED_LENGTH = 10_000
_OUTER_PUNCTUATION = re.compile(r"^\W+|\W+$")


def query_word(typed: str) -> str:
    """Without the punctuation around it, so that "#A-17," finds A-17."""
    return (_OUTER_PUNCTUATION.sub("", typed) or typed).casefold()


def words_by_thread(events: Sequence[AnyEvent]) -> dict[tuple[str, str], dict[str, str | None]]:
    texts: dict[tuple[str, str], list[str]] = defaultdict(list)
    names: dict[tuple[str, str], str | None] = {}
    for event in events:
        for text in filter(None, _texts(event)):
            texts[event.key].append(text[:_MAX_SEARCHED_LENGTH].casefold())
        if _is_requesters_context(event):
            names[event.key] = full_name(event.data.profile.values)
    return {
        key: {"tenant": key[0], "thread_id": key[1], "said": " ".join(said), "name": names.get(key)}
        for key, said in texts.items()
    }


def _texts(event: AnyEvent) -> Iterator[str | None]:
    match event.data:
        case Interpretation(role="request" | "closing", customer=sender) as message:
            yield from (sender.id, sender.email, sender.name, message.subject, message.text)
        case Interpretation(role="agent_reply", text=text) | Delivery(action=Reply(text=text)):
            yield text
        case ReviewOutcome(accepted=True, review=Review(decision="sent") as review):
            yield review.text
        case Context(profile=profile) if _is_requesters_context(event):
            yield from (full_name(profile.values), profile.value("email"))


def _is_requesters_context(event: AnyEvent) -> bool:
    data = event.data
    return isinstance(data, Context) and data.interpretation.role in ("request", "closing")
