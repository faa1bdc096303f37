"""Checks that a reply holds nothing that its recipient may not see, cited or not."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from deskhand.context.search.tenant_index import IndexCache
from deskhand.context.search.terms import stems
from deskhand.domain.actions import Reply
from deskhand.domain.evidence import Evidence, Profile
from deskhand.domain.payloads import Interpretation
from deskhand.domain.ports import CustomerData
from deskhand.domain.recorded_reads import OTHERS, ReadRecorder
from deskhand.handlers.verify.checks import Fault
from deskhand.handlers.verify.checks.wording import ExpectedWording
from deskhand.text.quantities import find_quantities
from deskhand.text.spans import Span

# Shorter runs of words turn up in unrelated texts by chance.
_NGRAM_LENGTH = 6
_MIN_STEMS = 3
_NEAREST_DOCS = 3
_NOTE = "a private note"
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class AccessScope:
    """The data that a reply could leak, and the recipient who may see only some of it."""

    tenant: str
    recipient: Profile
    evidence: Sequence[Evidence]
    private_notes: Sequence[str]
    indexes: IndexCache
    customers: CustomerData
    reads: ReadRecorder
    is_reviewed: bool
    """A person may pass on a reference from a private note, after a warning."""

    def texts_near(self, sentences: list[str]) -> tuple[dict[str, list[str]], list[str]]:
        """The texts that the reply must not repeat, by what they are, and those that it may."""
        index = self.indexes.current(self.tenant).with_recorder(self.reads)
        audiences = self.recipient.audiences
        hidden = [e for e in self.evidence if e.kind == "log" or not self.recipient.may_see(e)]
        closed = {
            _NOTE: list(self.private_notes),
            "internal evidence": [each.text for each in hidden],
            "a doc that the recipient may not see": [
                text
                for each in sentences
                for text in index.closed_texts(each, audiences, _NEAREST_DOCS)
            ],
        }
        shown = [t for each in sentences for t in index.open_texts(each, audiences, _NEAREST_DOCS)]
        shown += [f"{each.text} {each.values}" for each in self.evidence if each not in hidden]
        shown += [str(each.values) for each in hidden if each.kind == "log"]
        return closed, shown

    def belonging_to_others(self, names: Sequence[str]) -> list[str]:
        def fetch() -> list[str]:
            own = self.recipient.customer_id
            return sorted(self.customers.belonging_to_others(self.tenant, own, names))

        return self.reads.read(OTHERS, tuple(names), fetch) if names else []


def permitted(
    reply: Reply, reading: Interpretation | None, wording: ExpectedWording, scope: AccessScope
) -> Iterator[Fault]:
    for each in scope.evidence:
        if each.source_id in reply.citations and not scope.recipient.may_see(each):
            yield f"the recipient may not see {each.source_id}", None
    # Template text is filled from permitted evidence alone, so only free text can leak.
    if wording.free_text(reply):
        closed, shown = _texts(reply, reading, wording, scope)
        passed_on = _private_references(reply.text, scope, shown) if scope.is_reviewed else {}
        for what, texts in closed.items():
            excused = passed_on.values() if what == _NOTE else ()
            if spans := _repeats(reply.text, texts, shown, excused):
                yield f"it repeats {what}", min(spans)
        yield from _other_customers(reply.text, asked(reading), scope)


def note_references(
    reply: Reply, reading: Interpretation | None, wording: ExpectedWording, scope: AccessScope
) -> Iterator[Fault]:
    if scope.private_notes and wording.free_text(reply):
        _, shown = _texts(reply, reading, wording, scope)
        for span in _private_references(reply.text, scope, shown).values():
            yield f"{reply.text[slice(*span)]} comes from a private note", span


def asked(reading: Interpretation | None) -> list[str]:
    requests = reading.requests if reading else ()
    return [text for e in requests for text in (e.text, *(f.text for f in e.follow_ups))]


def references(texts: Iterable[str]) -> set[str]:
    return {each.value for text in texts for each in find_quantities(text) if each.kind == "id"}


def _texts(
    reply: Reply, reading: Interpretation | None, wording: ExpectedWording, scope: AccessScope
) -> tuple[dict[str, list[str]], list[str]]:
    closed, shown = scope.texts_near([reply.text[slice(*s)] for s in wording.free_text(reply)])
    return closed, [*shown, *(each.body for each in wording.plan.parts), *asked(reading)]


def _private_references(text: str, scope: AccessScope, shown: Iterable[str]) -> dict[str, Span]:
    """The references in the text that only a private note gives."""
    private = references(scope.private_notes) - references(shown)
    return {name: span for name, span in _names(text).items() if name in private}


def _repeats(
    text: str, closed: Iterable[str], shown: Iterable[str], excused: Collection[Span]
) -> list[Span]:
    """Where it repeats a closed text, less the runs of words that hold an excused span."""
    # "Please let me know if you" is in many a note, and gives nothing away.
    found = _phrases(text)
    repeated = {key for each in closed for key in _phrases(each).keys() & found.keys()}
    distinctive = {key for key in repeated if " " not in key or len(stems(key)) >= _MIN_STEMS}
    for each in shown if distinctive else ():
        distinctive -= _phrases(each).keys()
    spans = (found[key] for key in distinctive)
    return [(a, b) for a, b in spans if not any(a < end and start < b for start, end in excused)]


def _phrases(text: str) -> dict[str, Span]:
    """The text's word n-grams, ids and addresses, with the span of each."""
    words = list(_WORD.finditer(text))
    runs = (words[at : at + _NGRAM_LENGTH] for at in range(len(words) - _NGRAM_LENGTH + 1))
    spans = ((run[0].start(), run[-1].end()) for run in runs)
    found = {" ".join(_WORD.findall(text[slice(*span)].casefold())): span for span in spans}
    return found | _names(text)


def _names(text: str) -> dict[str, Span]:
    return {each.value: each.span for each in find_quantities(text) if each.kind in ("id", "link")}


def _other_customers(text: str, requests: list[str], scope: AccessScope) -> Iterator[Fault]:
    # Echoing an id that the customer typed reveals nothing. Refusing to would reveal that it
    # exists.
    typed = {name for each in requests for name in _names(each)}
    names = {name: span for name, span in _names(text).items() if name not in typed}
    for name in scope.belonging_to_others(list(names)):
        yield "it names another customer's record or address", names[name]
