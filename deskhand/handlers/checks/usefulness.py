"""Checks that a reply is worth reading."""

import re
from collections.abc import Iterator

from deskhand.domain.actions import Action, Reply
from deskhand.handlers.checks import Fault, Setting
from deskhand.handlers.checks.setting import sentences
from deskhand.inference.text.language import language_of

# Unrelated sentences have a cosine near 0, and a question and its answer 0.4 or more.
_ON_TOPIC = 0.2
_PLACEHOLDER = re.compile(
    r"\{\{[^{}\n]{0,80}\}\}|\{%[^{}\n]{0,80}%\}"
    r"|(?i:[\[<{](?:your|customer|insert|company|agent)[\w '’]{0,30}[\]>}](?!\())"
)


def complete(action: Action, setting: Setting) -> Iterator[Fault]:
    if not isinstance(action, Reply):
        return
    if not action.text.strip():
        yield "the reply is empty", None
    quotable = " ".join(each.text for each in setting.cited(action.citations))
    for placeholder in _PLACEHOLDER.finditer(action.text):
        if placeholder[0] not in quotable:
            yield "a placeholder was left unfilled", placeholder.span()


def useful(action: Action, setting: Setting) -> Iterator[Fault]:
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


def _addresses_request(reply: Reply, setting: Setting) -> bool:
    assert setting.context
    if setting.is_translation(reply):
        return True
    bodies = [each.body for each in setting.course.said]
    if bodies and all(body in reply.text for body in bodies):
        return True
    said = [reply.text[slice(*span)] for span in sentences(reply.text)]
    asked = [*(each.text for each in setting.context.interpretation.requests), *bodies]
    body = [text for text in said if not setting.is_frame(text)]
    encode = setting.instruments.encoder.encode
    return bool(body) and float((encode(body) @ encode(asked).T).max()) >= _ON_TOPIC
