"""Jinja filters that format codes, times and numbers."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode


def ticket_path(thread_id: str) -> str:
    """The id goes in the query: it may hold slashes and dots, which a path would resolve."""
    return f"/ticket?{urlencode({'id': thread_id})}"


def doc_path(doc_id: str) -> str:
    return f"/knowledge/doc?{urlencode({'id': doc_id})}"


def plain(code: str | None) -> str:
    return (code or "").replace("_", " ")


def status_label(status: str) -> str:
    return "to review" if status == "review" else plain(status)


def code_words(code: str | None) -> str:
    """Plain words for an escalation's reason or a check's name."""
    return {
        "not_helped": "our answer did not help",
        "changed_mind": "the customer changed their mind",
        "misread": "a message was misread",
        "confirmed": "not confirmed by the customer",
    }.get(code or "", plain(code))


def why_waiting(code: str | None) -> str:
    """From the `why` of a grant, or the reason for an escalation."""
    return {
        "forced": "always reviewed",
        "not_earned": "not yet automated",
        "sample": "spot check",
        "held": "held by a pause",
        "unsure": "intent unsure",
        "model_answer": "found by the language model",
        "changed": "playbook or model changed",
        "unwatched": "spot checks overdue",
        "with_person": "with a person",
        "its_reply": "its reply needs review",
        "call_made": "call made, customer not told",
        "late": "a message came out of order",
        "transferred": "passed on by a person",
        "repeated": "the same message again",
    }.get(code or "", code_words(code))


def sentence(text: str) -> str:
    """Adds a capital and a full stop. A leading field name such as `thread_id` keeps its case."""
    start = text[:1] if "_" in text.partition(" ")[0] else text[:1].upper()
    return start + text[1:] + ("" if text.endswith((".", "?", "!")) else ".")


def moment(time: datetime) -> str:
    utc = time.astimezone(UTC)
    return f"{utc.day} {utc:%b %Y, %H:%M} UTC"


def span(seconds: float) -> str:
    minutes = round(seconds / 60)
    hours = round(minutes / 60)
    if seconds < 60:
        return f"{int(seconds)} s"
    if minutes < 100:
        return f"{minutes} min"
    return f"{hours} h" if hours < 48 else f"{round(hours / 24)} days"


def relative(time: datetime, now: datetime) -> str:
    ahead = (time - now).total_seconds()
    if abs(ahead) < 60:
        return "now"
    return f"in {span(ahead)}" if ahead > 0 else f"{span(-ahead)} ago"


def percent(share: float, places: int = 0) -> str:
    return f"{share:.{places}%}"


def value(given: Any) -> str:
    if given is None or isinstance(given, bool):
        return {None: "none", True: "yes", False: "no"}[given]
    return given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)


def web_link(url: str | None) -> str | None:
    """Allows only http and https: a doc's URL is its author's text, and could be a script."""
    return url if url and url.lower().startswith(("https://", "http://")) else None


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each
    for each in (ticket_path, plain, sentence, moment, span, relative, percent, value, web_link)
} | {
    "number": "{:,}".format,
    "status_label": status_label,
    "why_waiting": why_waiting,
    "code_words": code_words,
    "doc_path": doc_path,
}
