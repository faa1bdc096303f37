"""Parses a model's output, whether or not the server enforced the JSON schema."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from pydantic import ValidationError

from deskhand.inference.llm.completions import without_thinking
from deskhand.inference.llm.roles import RoleSpec, _Answer

_MAX_OBJECTS = 20
_LOOKS_LIKE_JSON = re.compile(r"""^\s*(?:\{|\[\s*["{\]]|null$)|\{\s*["']|"\w{1,20}"\s?:""")
_FENCED = re.compile(r"```\w*\n(.*)```", re.S)
_QUOTED = re.compile(r'"([^"]*)"')
_DECLINES = re.compile(
    r"\bpassages?\b.{0,40}(?:\bnot|n['’]t)\b|(?:\bnot|n['’]t)\b.{0,60}\bpassages\b"
    r"|\bI (?:can(?:not|['’]t)|do(?: not|n['’]t)|am (?:not |un)able to) "
    r"(?:answer|know|help|assist|translate)|\banswered\W{1,4}false|\bas an AI\b",
    re.I,
)


class InvalidOutputError(Exception):
    """Says what is wrong with an output, without quoting it."""


def read_answer(role: RoleSpec[_Answer], output: str) -> _Answer:
    text = without_thinking(output)
    answers = set()
    for candidate in _objects_in(text):
        with suppress(ValidationError):
            answers.add(role.answer.model_validate(candidate))
    if len(answers) > 1:
        raise InvalidOutputError("several different answers")
    return answers.pop() if answers else _from_plain_text(role, text)


def _objects_in(text: str) -> Iterator[object]:
    decoder, position = json.JSONDecoder(strict=False), 0
    for _ in range(_MAX_OBJECTS):
        if (start := text.find("{", position)) < 0:
            return
        try:
            found, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            position = start + 1
        else:
            yield found
    raise InvalidOutputError("too many JSON objects")


def _from_plain_text(role: RoleSpec[_Answer], text: str) -> _Answer:
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    if quoted := _QUOTED.fullmatch(text):
        text = quoted[1]
    if role.plain_key is None or _LOOKS_LIKE_JSON.search(text) or "<think>" in text:
        raise InvalidOutputError("not the JSON that was asked for")
    if _DECLINES.search(text):
        raise InvalidOutputError("declined in plain text")
    try:
        return role.answer.model_validate({role.plain_key: text})
    except ValidationError:
        raise InvalidOutputError("empty or too long") from None
