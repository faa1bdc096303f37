"""Takes personal details, greetings and signatures out of a text, so that it can be reused."""

import re
from collections.abc import Sequence

from deskhand.domain.events import AnyEvent
from deskhand.domain.payloads import Context
from deskhand.domain.reviews import ReviewOutcome
from deskhand.handlers.llm_session import personal_values
from deskhand.inference.llm.personal_data import names_in, personal_spans
from deskhand.inference.llm.placeholders import MAX_TEXT_LENGTH, merge_overlapping
from deskhand.text.email.signatures import without_signature
from deskhand.text.fields.identifiers import identifiers
from deskhand.text.redaction.masking import mask_secrets
from deskhand.text.spans import FoundValue

REMOVED = "[removed]"
_MARK = re.escape(REMOVED)
# A few words that end in a comma and a line break, or that lead up to the customer's name.
_GREETING = re.compile(rf"\A(?:(?:\S+ ){{0,2}}(?:{_MARK} ?)+[,.!:]|(?:\S+ ){{0,2}}\S+, *\n)\s*")
# A few words up to a comma or a line break, the agent's name, and perhaps their team's lines.
_SIGN_OFF = re.compile(
    rf"(?:\n|(?<=[.!?] ))(?:(?:\S+ ){{0,2}}\S+(?:, |\n+))?(?:{_MARK} ?)+\.?"
    r"(?:\n[^\n.!?]{1,60}){0,3}\Z"
)
# A tracking number, an account number, or a link that was made for one customer.
_REFERENCE = re.compile(r"https?://\S*(?:[?@]|\d{4})\S*(?<![.,)])|\b[\w-]{0,30}\d{6}[\w-]*")


def without_personal_details(text: str, known: Sequence[str]) -> str:
    text = mask_secrets(text)[:MAX_TEXT_LENGTH]
    spans = [
        *personal_spans(text, [*known, *names_in(text)]),
        *identifiers(text, (), ("order_id", "transaction_id"), ()),
        *(FoundValue(*each.span(), each[0], "ID") for each in _REFERENCE.finditer(text)),
    ]
    for span in reversed(merge_overlapping(spans)):
        text = text[: span.start] + REMOVED + text[span.end :]
    return text


def personal_in(events: Sequence[AnyEvent]) -> list[str]:
    known: set[str] = set()
    for event in events:
        match event.data:
            case Context(interpretation=reading, profile=profile, findings=findings):
                known.update(personal_values(reading.customer, profile), names_in(reading.text))
                records = (e for each in findings for e in each.evidence if e.kind == "record")
                known.update(each.source_id.partition("/")[2] for each in records)
            case ReviewOutcome(review=review):
                known.add(review.reviewer)
    return sorted(filter(str.strip, known))


def without_greeting_and_signature(reply: str) -> str:
    text = "\n".join(without_signature(reply.strip().splitlines())).strip()
    text = _SIGN_OFF.sub("", _GREETING.sub("", text)).strip()
    return text[:1].upper() + text[1:]
