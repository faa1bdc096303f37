"""What agents usually replied to a group."""

from collections.abc import Sequence
from dataclasses import dataclass

from deskhand.discovery.openings import Opening
from deskhand.discovery.redaction import GAP, RareWordRedactor, typical_words
from deskhand.domain.models import Encoder
from deskhand.domain.util.strings import one_line
from deskhand.insights.personal_details import without_personal_details
from deskhand.saved_replies.shared_wording import MIN_CUSTOMERS, body_of

# The cosine from which two replies make the same point.
_MIN_COSINE = 0.6
_MIN_SHARE = 0.15
_MAX_SHOWN = 2
_MAX_LENGTH = 600


@dataclass(frozen=True)
class UsualReply:
    text: str
    """One reply, without its personal details."""
    share: float
    """Of the group's replies, those that say much the same."""


def usual_replies(
    sample: Sequence[Opening], words: RareWordRedactor, encoder: Encoder
) -> list[UsualReply]:
    """The commonest first. A reply that few customers got is not usual."""
    bodies = [(e, body_of(without_personal_details(e.reply, e.personal))) for e in sample]
    replies = list({each.sender: text for each, text in bodies if text}.items())
    if len(replies) < MIN_CUSTOMERS:
        return []
    vectors = encoder.encode_many([text for _, text in replies])
    cosines, found = vectors @ vectors.T, list[UsualReply]()
    while len(found) < _MAX_SHOWN:
        best = int((cosines * (cosines >= _MIN_COSINE)).sum(axis=1).argmax())
        alike = (cosines[best] >= _MIN_COSINE).nonzero()[0]
        if len(alike) < max(MIN_CUSTOMERS, _MIN_SHARE * len(replies)):
            break
        typical = typical_words(replies[at] for at in alike)
        central = (-cosines[alike][:, alike].sum(axis=1)).argsort(kind="stable")[:MIN_CUSTOMERS]
        texts = (words.redact(replies[alike[at]][1], (), typical) for at in central)
        text = min(texts, key=lambda each: each.count(GAP))
        found.append(UsualReply(one_line(text, _MAX_LENGTH), len(alike) / len(replies)))
        cosines[alike] = cosines[:, alike] = 0
    return found
