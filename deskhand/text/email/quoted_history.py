"""Separates what a customer has just written from the history that their mail client added."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from deskhand.text.email.quote_headers import (
    is_forward_mark,
    is_quoted,
    quote_header_length,
    split_inline_header,
)
from deskhand.text.email.signatures import without_signature
from deskhand.text.email.unmarked_quotes import without_echoes

_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u202a-\u202e]")
_LINE_BREAK = re.compile(r"\r\n|[\r\n\u2028]")
_QUOTE_MARK = re.compile(r"^ ?> ?")
_ANSWERS_BELOW = re.compile(
    r"\b(?:answers?|repl(?:y|ies)|responses?|comments?|antworten|réponses|respuestas)\b[^.\n]{0,30}"
    r"\b(?:below|in-?line|in (?:red|blue|bold)|unten|ci-dessous|abajo)\b|\bsee (?:below|inline)\b",
    re.I,
)
_INTRODUCES_PASTE = re.compile(
    r"\b(?:error|message|output|log|says?|shows?|get|got|see|ran|run|command|this|following)\b"
    r".{0,40}:\s*$",
    re.I,
)
# Taking one layer off can uncover another, such as a signature above a quoted footer.
_MAX_PASSES = 4


@dataclass(frozen=True)
class NewWords:
    text: str
    forwarded: str = ""
    """Text forwarded with the request. Someone else wrote it, so it is never acted on."""


def new_words(body: str, earlier: Sequence[str] = (), *, forwarding: bool = False) -> NewWords:
    """The body without quoted history, signatures, footers, and our `earlier` replies.

    Outlook marks a forward just as it marks a reply. `forwarding` says that the subject showed one.
    """
    text, material = _INVISIBLE.sub("", body), []
    for _ in range(_MAX_PASSES):
        written, forwarded, history = _partition(_lines(text), forwarding)
        if history and (forwarding or _may_answer_in_history(written)):
            answers = [] if forwarding else _answers_in(history, earlier)
            written, forwarded = written + answers, [] if answers else history
        material.append("\n".join(forwarded).strip())
        shorter = "\n".join(without_signature(without_echoes(written, earlier))).strip()
        if shorter == text:
            break
        text = shorter
    return NewWords(text, "\n\n".join(filter(None, material)))


def _lines(text: str) -> list[str]:
    return "\n".join(map(split_inline_header, _LINE_BREAK.split(text))).split("\n")


def _partition(lines: list[str], forwarding: bool) -> tuple[list[str], list[str], list[str]]:
    """The customer's lines, the forwarded ones, and the history that has no quote marks."""
    written: list[str] = []
    fenced = _fenced(lines)
    index = passage_start = 0
    while index < len(lines):
        line, step = lines[index], 1
        if index in fenced:
            written.append(line)
        elif is_forward_mark(line) and (not is_quoted(line) or forwarding or not passage_start):
            return written, _unquoted(lines[index + 1 :]), []
        elif is_quoted(line):
            step = _quote_length(lines, index)
            if not passage_start and _introduces_paste(written):
                written += lines[index : index + step]
            elif forwarding:
                return written + lines[index + step :], _unquoted(lines[index : index + step]), []
            else:
                passage_start = _close_passage(written, passage_start)
        elif step := quote_header_length(lines, index):
            following = next((other for other in lines[index + step :][:9] if other.strip()), "")
            if not is_quoted(following):
                return written, [], lines[index:]
            passage_start = _close_passage(written, passage_start)
        else:
            written.append(line)
        index += step or 1
    return written, [], []


def _close_passage(written: list[str], passage_start: int) -> int:
    """Closes the passage above a quote, which may end in a signature. Returns where it ends."""
    written[passage_start:] = [*without_signature(written[passage_start:]), ""]
    return len(written)


def _fenced(lines: list[str]) -> set[int]:
    """Lines between Markdown code fences are pasted material, whatever they look like."""
    fences = [index for index, line in enumerate(lines) if line.startswith("```")]
    pairs = zip(fences[::2], fences[1::2], strict=False)
    return {index for first, last in pairs for index in range(first, last + 1)}


def _quote_length(lines: list[str], index: int) -> int:
    end = index
    while end < len(lines) and is_quoted(lines[end]):
        end += 1
    return end - index


def _introduces_paste(written: list[str]) -> bool:
    """After "I get this error:", quote marks set off the customer's own evidence."""
    lead = next((line[-200:] for line in reversed(written[-3:]) if line.strip()), "")
    return bool(_INTRODUCES_PASTE.search(lead)) and not re.search(r"\b[Yy]our?\b", lead)


def _may_answer_in_history(written: list[str]) -> bool:
    text = "\n".join(without_signature(written))
    return not text.strip() or bool(_ANSWERS_BELOW.search(text))


def _answers_in(history: list[str], earlier: Sequence[str]) -> list[str]:
    """What was added to the newest message of the history, if that is a known reply of ours."""
    start = 0
    while start < len(history):
        step = quote_header_length(history, start) if history[start].strip() else 1
        if not step:
            break
        start += step
    message = _partition(history[start:], forwarding=False)[0]
    answers = without_echoes(message, earlier)
    return [] if answers == message else answers


def _unquoted(lines: list[str]) -> list[str]:
    return [_QUOTE_MARK.sub("", line) for line in lines]
