"""Reads the mail that a contact form sends: labelled fields, one of them the visitor's address.

Fields are told apart by the shape of their values, so the labels may be in any language.
"""

import re
from dataclasses import dataclass
from email.utils import parseaddr

from deskhand.inference.text.signatures import is_rule, speaks_for_writer, without_signature

_MOST_LINES = 2_000
_LONGEST_LABEL = 60
_LABELLED = re.compile(r"[\s*_-]*+([^\W\d][^:：\t.!@<]{0,59}?)[\s*_]*(?:[:：](?!//)|\t)[\s*_]*(.*)")
_ADDRESS = r"[\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,6}"
_MAILBOX = re.compile(rf"(?:[^<>@:：\t]{{0,80}}<{_ADDRESS}>|{_ADDRESS})(?: ?<mailto:\S{{1,200}}>)?")
_NAME_LABEL = re.compile(r"(?:your |full )?name", re.I)
_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?")
_UNSPACED_PROSE = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{6}")


@dataclass(frozen=True)
class Form:
    name: str
    email: str
    message: str
    """What the visitor wrote in the free-text fields."""
    has_prose: bool
    """A notice such as "New user", with a name and an address, has none."""


@dataclass
class _Field:
    label: str
    value: str


def form_in(body: str) -> Form | None:
    """None unless a field holds an e-mail address and nothing else."""
    lines = [line.rstrip() for line in body.splitlines()]
    if len(lines) > _MOST_LINES:
        return None
    anchor = next((at for at, line in enumerate(lines) if _holds_mailbox(line)), None)
    if anchor is None:
        return None
    is_stacked = bool(_MAILBOX.fullmatch(lines[anchor].strip()))
    fields = _stacked_fields(lines, anchor) if is_stacked else _inline_fields(lines)
    labelled = [each for each in fields if each.label]
    mailboxes = (_MAILBOX.fullmatch(each.value.partition("\n")[0]) for each in labelled)
    mailbox = next(filter(None, mailboxes), None)
    if mailbox is None or len(labelled) < 2:
        return None
    name, email = parseaddr(mailbox[0].partition("<mailto:")[0])
    named = (each.value for each in labelled if _NAME_LABEL.fullmatch(each.label))
    name = name or next(named, "").partition("\n")[0]
    has_prose = any(_is_prose(each.value) for each in fields[1:])
    return Form(name, email.lower(), _message(fields), has_prose)


def _holds_mailbox(line: str) -> bool:
    labelled = _LABELLED.match(line[:400])
    return bool(_MAILBOX.fullmatch(labelled[2] if labelled else line[:400].strip()))


def _inline_fields(lines: list[str]) -> list[_Field]:
    """ "Label: value". A message may go on over further lines, and may have no label."""
    fields = [_Field("", "")]
    for line in lines:
        last = fields[-1]
        if labelled := _LABELLED.match(line):
            fields.append(_Field(labelled[1], labelled[2]))
        elif last.label and last.value and not line.strip() and not _is_prose(last.value):
            fields.append(_Field("", "\n"))
        else:
            last.value = f"{last.value}\n{line}" if last.value else line
    return fields


def _stacked_fields(lines: list[str], anchor: int) -> list[_Field]:
    """Each label is on a line of its own, above its value. The address shows which are which."""
    above = [line.strip() for line in lines[: anchor + 1] if line.strip()]
    start = len(above)
    while start >= 2 and _may_be_label(above[start - 2]):
        start -= 2
    fields = [_Field("", "\n".join(above[:start]))]
    fields += [_Field(_label(above[at]), above[at + 1]) for at in range(start, len(above), 2)]
    for line in lines[anchor + 1 :]:
        last = fields[-1]
        if last.value and not _is_prose(last.value) and _may_be_label(line):
            fields.append(_Field(_label(line), ""))
        else:
            last.value = f"{last.value}\n{line}" if last.value else line
    return fields


def _may_be_label(line: str) -> bool:
    line = line.strip()
    return 0 < len(line) <= _LONGEST_LABEL and not re.search(r"[@\d]|[.!]$", line)


def _label(line: str) -> str:
    return line.strip(" \t*_:：")


def _is_prose(value: str) -> bool:
    """Unlike a name, a date, a number or a choice from a menu."""
    tokens = value[:500].split()
    words = [each for each in tokens if _WORD.fullmatch(each.strip(".,;!?¿¡"))]
    is_sentence = len(words) >= 3 and 2 * len(words) >= len(tokens)
    return (is_sentence and not all(map(str.istitle, words))) or bool(_UNSPACED_PROSE.search(value))


def _message(fields: list[_Field]) -> str:
    """From the first field of prose to the last. Labels between them may be the visitor's own."""
    introduction, *fields = fields
    fields = _without_footer(fields)
    prose = [at for at, each in enumerate(fields) if _is_prose(each.value)]
    # The form's own introduction is no request, but some forms put the message above the fields.
    is_visitors = speaks_for_writer(introduction.value) or not prose
    parts = [introduction.value] if is_visitors else []
    # With no prose, a terse "Message: refund" is somewhere among the other fields.
    for each in fields[prose[0] : prose[-1] + 1] if prose else fields:
        if not each.label or (_is_prose(each.value) and each is fields[prose[0]]):
            parts.append(each.value)
        elif not _MAILBOX.fullmatch(each.value):
            parts.append(f"{each.label}: {each.value}")
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(parts))
    return "\n".join(without_signature(text.splitlines())).strip()


def _without_footer(fields: list[_Field]) -> list[_Field]:
    """Below the message and a rule, forms add the date, the page, the browser and their name."""
    has_message = False
    for at, each in enumerate(fields):
        has_message = has_message or _is_prose(each.value)
        *above, last = each.value.strip().split("\n")
        if has_message and is_rule(last):
            return [*fields[:at], _Field(each.label, "\n".join(above))]
    return fields
