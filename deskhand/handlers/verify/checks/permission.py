"""Checks that a reply holds nothing that its recipient may not see, cited or not."""

import re
from collections.abc import Iterable, Iterator, Mapping

from deskhand.context.search.terms import stems
from deskhand.domain.actions import Action, Reply
from deskhand.handlers.verify.checks import CheckContext, Fault
from deskhand.text.quantities import find_quantities
from deskhand.text.spans import Span

# Shorter runs of words turn up in unrelated texts by chance.
_TELLING_RUN = 6
_TELLING_STEMS = 3
_NEAREST_DOCS = 3
_WORD = re.compile(r"\w+")


def permitted(action: Action, setting: CheckContext) -> Iterator[Fault]:
    if not isinstance(action, Reply):
        return
    is_asked = setting.context and setting.context.interpretation.role == "request"
    if not (is_asked or setting.is_reviewed):
        yield "there is no customer's request that it replies to", None
        return
    for each in setting.cited(action.citations):
        if not setting.may_see(each):
            yield f"the recipient may not see {each.source_id}", None
    # Template text is filled from permitted evidence alone, so only free text can leak.
    if free := [action.text[slice(*span)] for span in setting.free_text(action)]:
        yield from _repeats(action.text, *_closed_and_open(free, setting))
        yield from _other_customers(action.text, setting)


def _closed_and_open(
    sentences: list[str], setting: CheckContext
) -> tuple[dict[str, list[str]], list[str]]:
    """The texts that the reply must not repeat, by what they are, and those that it may."""
    shelf, audiences = setting.shelf, setting.recipient.audiences
    hidden = [each for each in setting.evidence if each.kind == "log" or not setting.may_see(each)]
    closed = {
        "a private note": list(setting.conversation.notes),
        "internal evidence": [each.text for each in hidden],
        "a doc that the recipient may not see": [
            text
            for each in sentences
            for text in shelf.closed_texts(each, audiences, _NEAREST_DOCS)
        ],
    }
    hits = [hit for each in sentences for hit in shelf.search(each, audiences, _NEAREST_DOCS)]
    shown = [passage.text for hit in hits for passage in hit.document.passages]
    shown += [f"{each.text} {each.values}" for each in setting.evidence if each not in hidden]
    shown += [str(each.values) for each in hidden if each.kind == "log"]
    ours = [each.body for each in setting.course.said]
    return closed, [*shown, *ours, *setting.asked]


def _repeats(text: str, closed: Mapping[str, list[str]], shown: Iterable[str]) -> Iterator[Fault]:
    # "Please let me know if you" is in many a note, and gives nothing away.
    found = _telltales(text)
    telling = {
        key: found[key] for key in found if " " not in key or len(stems(key)) >= _TELLING_STEMS
    }
    for each in shown:
        for key in _telltales(each).keys() & telling.keys():
            del telling[key]
    for what, texts in closed.items():
        spans = [telling[key] for each in texts for key in _telltales(each).keys() & telling.keys()]
        if spans:
            yield f"it repeats {what}", min(spans)


def _telltales(text: str) -> dict[str, Span]:
    """Runs of words, codes and addresses, with where each is."""
    words = list(_WORD.finditer(text))
    runs = (words[at : at + _TELLING_RUN] for at in range(len(words) - _TELLING_RUN + 1))
    spans = ((run[0].start(), run[-1].end()) for run in runs)
    found = {" ".join(_WORD.findall(text[slice(*span)].casefold())): span for span in spans}
    return found | _names(text)


def _names(text: str) -> dict[str, Span]:
    return {each.value: each.span for each in find_quantities(text) if each.kind in ("id", "link")}


def _other_customers(text: str, setting: CheckContext) -> Iterator[Fault]:
    # Repeating a number that the customer typed tells them nothing, and refusing to would.
    typed = {name for each in setting.asked for name in _names(each)}
    names = {name: span for name, span in _names(text).items() if name not in typed}
    for name in setting.belonging_to_others(list(names)):
        yield "it names another customer's record or address", names[name]
