"""Checks that a reply's sources exist, are current, and may be seen by its recipient."""

import re
from collections.abc import Iterator

from deskhand.domain.actions import Action, Reply
from deskhand.domain.audience import may_see
from deskhand.domain.evidence import Evidence
from deskhand.handlers.checks import Fault, Setting

# Shorter runs of words turn up in unrelated texts by chance.
_TELLING_RUN = 6
_WORD = re.compile(r"\w+")


def citations(action: Action, setting: Setting) -> Iterator[Fault]:
    if not isinstance(action, Reply):
        return
    known = {each.source_id for each in setting.evidence}
    for id in action.citations:
        if id not in known:
            yield f"it cites {id}, which is not in the evidence", None
    if (
        action.purpose == "answer"
        and not action.citations
        and not _is_fixed_wording(action, setting)
    ):
        yield "it answers without a source", None


def _is_fixed_wording(reply: Reply, setting: Setting) -> bool:
    """A template with nothing to fill in is the team's own word, and needs no source."""
    said = " ".join(reply.text.split())
    bodies = (" ".join(each.split()) for each in setting.workspace.templates.values())
    fixed = [re.split(r"\{[{%#].*?[}%#]\}", body) for body in bodies]
    return any(
        any(map(str.strip, parts)) and all(part.strip() in said for part in parts)
        for parts in fixed
    )


def permitted(action: Action, setting: Setting) -> Iterator[Fault]:
    if not isinstance(action, Reply):
        return
    context = setting.context
    if context is None or context.interpretation.role != "request":
        yield "there is no customer's request that it replies to", None
        return
    audiences = context.profile.audiences
    for each in setting.cited(action.citations):
        if not may_see(audiences, each.audience):
            yield f"the recipient may not see {each.source_id}", None
    hidden = [each for each in setting.evidence if not may_see(audiences, each.audience)]
    hidden += [each for each in setting.evidence if each.kind == "log"]
    shown = [each for each in setting.evidence if each not in hidden]
    yield from _quotations(action.text, hidden, shown)


def current(action: Action, setting: Setting) -> Iterator[Fault]:
    if not isinstance(action, Reply):
        return
    docs = {e.source_id: e.version for e in setting.cited(action.citations) if e.kind == "doc"}
    for id, version in docs.items():
        if setting.doc_versions.get(id) != version:
            yield f"{id} has changed, was removed, or is closed to the recipient", None


def _quotations(text: str, hidden: list[Evidence], shown: list[Evidence]) -> Iterator[Fault]:
    secret = {run: each.source_id for each in hidden for run in _runs(each.text)}
    for each in shown if secret else []:
        for run in _runs(each.text):
            secret.pop(run, None)
    quoted = {secret[run]: span for run, span in _runs(text).items() if run in secret}
    for id, span in quoted.items():
        yield f"it quotes {id}, which is not for customers", span


def _runs(text: str) -> dict[tuple[str, ...], tuple[int, int]]:
    words = list(_WORD.finditer(text))
    runs = (words[at : at + _TELLING_RUN] for at in range(len(words) - _TELLING_RUN + 1))
    return {tuple(w[0].casefold() for w in run): (run[0].start(), run[-1].end()) for run in runs}
