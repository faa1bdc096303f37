"""Reads a value out of a doc with a playbook's pattern."""

import re
from itertools import pairwise

from pydantic import JsonValue

from deskhand.context.answers.plain_text import as_sent
from deskhand.context.search.hits import Hit


def first_match(pattern: re.Pattern[str], hit: Hit) -> tuple[str, re.Match[str]] | None:
    passages = hit.document.passages
    alone = [passages[hit.passage].text, *(passage.text for passage in passages)]
    joined = (f"{one.text}\n\n{next_one.text}" for one, next_one in pairwise(passages))
    for text in (*alone, *joined):
        if match := pattern.search(" ".join(as_sent(text).split())):
            return text, match
    return None


def typed(value: str | None) -> JsonValue:
    digits = value or ""
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits):
        digits = digits.replace(",", "")
    if not re.fullmatch(r"(0|[1-9]\d{0,14})([.,]\d+)?", digits):
        return value
    number = float(digits.replace(",", "."))
    return int(number) if number.is_integer() else number
