"""Reads the mail that a contact form sends: labelled fields that name a visitor.

Fields are told apart by the shape of their values, so the labels may be in any language. Only
what has no shape of its own needs a known label: a name, a subject, a message of a word or two.
"""

import re
from dataclasses import dataclass
from email.utils import parseaddr
from itertools import pairwise

from deskhand.text.email.signatures import is_horizontal_rule, speaks_for_writer, without_signature

_MAX_LINES = 2_000
_MAX_LABEL_LENGTH = 60
_LABELLED = re.compile(r"[\s*_-]*+([^\W\d][^:：\t.!@<]{0,59}?)[\s*_]*(?:[:：](?!//)|\t)[\s*_]*(.*)")
_ADDRESS = r"[\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,6}"
_MAILBOX = re.compile(rf"(?:[^<>@:：\t]{{0,80}}<{_ADDRESS}>|{_ADDRESS})(?: ?<mailto:\S{{1,200}}>)?")
_NAME_LABEL = re.compile(r"(?:your |full )?name", re.I)
_SUBJECT_LABEL = re.compile(r"(?:your )?(?:subject|topic)|betreff|objet|sujet|asunto", re.I)
_MESSAGE_LABEL = re.compile(
    r"(?:\w+r )?(?:message(?: body)?|comments?|question|[ei]nquiry|nachricht|mensaje)", re.I
)
_PHONE = re.compile(r"[+(0][\d ()./-]{6,24}|\d{3}[ .-]?\d{3}[ .-]?\d{4}")
_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?")
_UNSPACED_PROSE = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{6}")


@dataclass(frozen=True)
class Form:
    name: str
    email: str
    """Empty if the form asks for none."""
    subject: str
    message: str
    """What the visitor wrote in the free-text fields."""
    has_prose: bool
    """A notice such as "New user", with a name and an address, has none."""
    has_message_field: bool
    """A field's label says that it is a message."""
    reads_like_message: bool
    """Its prose seems to be a person's, unlike that of a receipt or an alert."""


@dataclass
class _Field:
    label: str
    value: str

    @property
    def first_line(self) -> str:
        return self.value.strip().partition("\n")[0]


def parse_form(body: str) -> Form | None:
    """None unless there are fields, and one holds an e-mail address, a name or a phone number."""
    lines = [line.rstrip() for line in body.splitlines()]
    if len(lines) > _MAX_LINES:
        return None
    anchor = _stacked_anchor(lines)
    fields = _inline_fields(lines) if anchor is None else _stacked_fields(lines, anchor)
    labelled = [each for each in fields if each.label]
    mailbox = next(filter(None, (_MAILBOX.fullmatch(each.first_line) for each in labelled)), None)
    name, email = parseaddr(mailbox[0].partition("<mailto:")[0]) if mailbox else ("", "")
    name = name or _value_of(_NAME_LABEL, labelled)
    has_phone = any(_PHONE.fullmatch(each.first_line) for each in labelled)
    if len(labelled) < 2 or not (mailbox or name or has_phone):
        return None
    has_prose = any(_is_prose(each.value) for each in fields[1:])
    speaks = any(_is_prose(e.first_line) and speaks_for_writer(e.first_line) for e in labelled)
    return Form(
        name=name,
        email=email.lower(),
        subject=_value_of(_SUBJECT_LABEL, labelled),
        message=_message(fields),
        has_prose=has_prose,
        has_message_field=bool(_value_of(_MESSAGE_LABEL, labelled)),
        reads_like_message=speaks or (has_prose and bool(name) and not _has_numbers(labelled)),
    )


def _value_of(label: re.Pattern[str], fields: list[_Field]) -> str:
    return next((e.first_line for e in fields if label.fullmatch(e.label) and e.first_line), "")


def _has_numbers(fields: list[_Field]) -> bool:
    """A receipt or an alert lists an amount, a number or a time."""
    values = (each.first_line for each in fields)
    others = (e for e in values if not (_MAILBOX.fullmatch(e) or _PHONE.fullmatch(e)))
    return any(re.search(r"\d", each) and not _is_prose(each) for each in others)


def _stacked_anchor(lines: list[str]) -> int | None:
    """Where the address stands below its label, or in a form without one, the name."""
    address = next((at for at, line in enumerate(lines) if _holds_mailbox(line)), None)
    if address is not None:
        return address if _MAILBOX.fullmatch(lines[address].strip()) else None
    filled = pairwise(at for at, line in enumerate(lines) if line.strip())
    return next((at for above, at in filled if _NAME_LABEL.fullmatch(_label(lines[above]))), None)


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
    """Each label is on a line of its own, above its value. The anchor shows which are which."""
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
    return 0 < len(line) <= _MAX_LABEL_LENGTH and not re.search(r"[@\d]|[.!]$", line)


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
        if has_message and is_horizontal_rule(last):
            return [*fields[:at], _Field(each.label, "\n".join(above))]
    return fields
