"""Says whether a customer's records show that something, such as a refund, was done."""

import re
from collections.abc import Sequence

from deskhand.domain.evidence import Evidence
from deskhand.inference.grounding.vocabulary import stem
from deskhand.text.quantities import find_quantities

# Only these statuses count as proof, so an unknown one sends the reply to a person.
_COMPLETED = frozenset(
    {"complete", "completed", "done", "executed", "issued", "paid", "processed", "sent"}
    | {"settled", "succeeded", "success", "successful"}
)
_STATUS_COLUMN = re.compile(r"(?!(?:previous|prior|old|next|requested)_)(?:\w+_)?(?:status|state)")
_COLUMN_ENDING = re.compile(r"^is_|_(?:at|on|date)$")


def records_show(verb: str, sentence: str, records: Sequence[Evidence]) -> bool:
    """Whether the records support `sentence`, which claims that `verb` was done.

    One paid refund does not prove another refund whose id or amount the sentence names.
    """
    proofs = [each for each in records if _shows(each, verb, sentence)]
    kinds = {_kind(each) for each in proofs}
    others = [each for each in records if _kind(each) in kinds and each not in proofs]
    named = {each.value for each in find_quantities(sentence)}
    return bool(proofs) and not named & (_figures_in(others) - _figures_in(proofs))


def normalised_verb(word: str) -> str:
    """The same for "Cancelled" and "canceled", and for "re-sent" and "resent"."""
    return word.strip().casefold().replace("ll", "l").replace("-", "")


def _shows(record: Evidence, verb: str, sentence: str) -> bool:
    values = {"_".join(_words(column)): value for column, value in record.values.items()}
    statuses = {
        normalised_verb(str(value))
        for column, value in values.items()
        if _STATUS_COLUMN.fullmatch(column) and value not in (None, "")
    }
    kind, done = _kind(record), _COMPLETED | {normalised_verb(verb)}
    if kind != stem(verb.casefold()):
        # A refund that was cancelled is no sign that an order was.
        is_about_it = kind != "refund" or kind in map(stem, _words(sentence))
        return normalised_verb(verb) in statuses and is_about_it
    # The record is of the action itself, such as a row of `refunds`.
    if statuses:
        return statuses <= done
    return any(
        normalised_verb(_COLUMN_ENDING.sub("", column)) in done and _is_true_or_date(value)
        for column, value in values.items()
    )


def _kind(record: Evidence) -> str:
    """The last word names the thing: `order_refunds` are refunds, and `refund_requests` are not."""
    return stem(record.source_id.partition("/")[0].rpartition("_")[2])


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def _is_true_or_date(value: object) -> bool:
    written = str(value).casefold()
    return written in ("true", "yes") or any(
        each.kind == "date" and not each.value.startswith("0000")
        for each in find_quantities(written)
    )


def _figures_in(records: Sequence[Evidence]) -> set[str]:
    texts = (str(value) for each in records for value in (each.source_id, *each.values.values()))
    return {figure.value for text in texts for figure in find_quantities(text)}
