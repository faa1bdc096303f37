"""Checks that a reply is worth reading."""

import re
from collections.abc import Iterator

from deskhand.domain.actions import Action, Reply
from deskhand.handlers.verify.checks import CheckContext, Fault
from deskhand.text.language import language_of
from deskhand.text.markup.markdown import sentence_places

# Unrelated sentences have a cosine near 0, and a question and its answer 0.4 or more.
_ON_TOPIC = 0.2
_SAME_POINT = 0.5
_PLACEHOLDER = re.compile(
    r"\{\{[^{}\n]{0,80}\}\}|\{%[^{}\n]{0,80}%\}"
    r"|(?i:[\[<{](?:your|customer|insert|company|agent|name|link|url|date|amount|order)"
    r"[\w '’]{0,30}[\]>}](?!\())|\b(?:TODO|TBD)\b"
)


def complete(action: Action, setting: CheckContext) -> Iterator[Fault]:
    if not isinstance(action, Reply):
        return
    if not action.text.strip():
        yield "the reply is empty", None
    quotable = " ".join(each.text for each in setting.cited(action.citations))
    for placeholder in _PLACEHOLDER.finditer(action.text):
        if placeholder[0] not in quotable:
            yield "a placeholder was left unfilled", placeholder.span()


def useful(action: Action, setting: CheckContext) -> Iterator[Fault]:
    if not isinstance(action, Reply) or setting.context is None:
        return
    reading, replies = setting.context.interpretation, setting.conversation.replies
    if replies and action.purpose != "acknowledge" and action.text.split() == replies[-1].split():
        yield "it repeats our last reply", None
    free = setting.free_text(action)
    written = " ".join(action.text[slice(*span)] for span in free)
    if (language := language_of(written)) and language != reading.signals.language:
        yield f"it is in {language}, and the customer wrote in {reading.signals.language}", free[0]
    if action.purpose == "answer" and not _addresses_request(action, setting):
        yield "it does not address the request", (free[0][0], free[-1][1]) if free else None


def _addresses_request(reply: Reply, setting: CheckContext) -> bool:
    assert setting.context
    if setting.is_translation(reply):
        return True
    bodies = [each.body for each in setting.course.said]
    if bodies and all(body in reply.text for body in bodies):
        return True
    said = [reply.text[slice(*span)] for span in sentence_places(reply.text)]
    body = [text for text in said if not setting.is_frame(text)]
    if not body:
        return False
    requests = [each.text for each in setting.context.interpretation.requests]
    # With several answers due, an edit that drops one of them leaves a request unanswered.
    due = [each.body for each in setting.course.said if each.purpose != "clarify"]
    encode = setting.check_models.encoder.encode
    if len(due) > 1:
        return float((encode(body) @ encode(due).T).max(axis=0).min()) >= _SAME_POINT
    return float((encode(body) @ encode([*requests, *due]).T).max()) >= _ON_TOPIC
