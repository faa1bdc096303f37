"""Checks that a reply says only what was really done, and that actions agree with each other."""

import re
from collections.abc import Iterator

from deskhand.domain.actions import Action, Assign, Escalate, Reply
from deskhand.handlers.verify.checks import CheckContext, Fault
from deskhand.handlers.verify.checks.completion import plain_verb, records_show
from deskhand.text.markup.markdown import sentence_places

_DEEDS = (
    "refunded|credited|reimbursed|cancell?ed|updated|changed|reset|unlocked|deleted|removed|closed"
    "|resent|re-sent|reshipped|replaced|waived|upgraded|downgraded|extended"
)
_WE = r"\b(?:I|we)(?:['’]ve| have)?(?: (?:just|now|already|also|gone ahead and))* "
_HAS_BEEN = r" (?:has|have)(?: now| already)? been "
_DONE = re.compile(
    rf"(?:{_WE}|\byour\b[^.\n]{{0,60}}{_HAS_BEEN}(?:\w+ and )?)(?P<verb>{_DEEDS})\b"
    rf"|{_WE}(?:issued|processed|sent) (?:\w+ ){{0,3}}refund\b"
    rf"|\brefund\b[^.\n]{{0,40}}{_HAS_BEEN}(?:issued|processed|sent|paid)\b",
    re.IGNORECASE,
)
_HANDINGS = "(?:passed|forwarded|escalated|transferred|handed|referred)"
_TICKET = r"(?:this|your (?:request|ticket|message|case|question|issue|complaint))"
_HANDED_ON = re.compile(
    rf"(?:{_WE}{_HANDINGS} {_TICKET}|\b{_TICKET}{_HAS_BEEN}{_HANDINGS})\b[^.\n]{{0,120}}"
    r"|\b(?:a person|a colleague|someone)\b[^.\n]{0,40} will "
    r"(?:take (?:this|the rest|over)|reply|contact you|get back|be in touch|look into)",
    re.IGNORECASE,
)
_PROMISE = re.compile(
    r"\b(?:I|we)(?: can)? (?:guarantee|promise|assure you)\b|\bnever happen again\b"
    r"|\b(?:I|we)(?:['’]ll| will) (?:refund|reimburse|compensate|waive|credit)\b",
    re.IGNORECASE,
)


def consistent(action: Action, setting: CheckContext) -> Iterator[Fault]:
    if isinstance(action, Assign):
        yield from _one_owner(action, setting)
    elif isinstance(action, Reply):
        yield from _waits_for_its_call(action, setting)
        yield from _deeds(action, setting)
        yield from _handings(action, setting)
        yield from _promises(action, setting)


def nothing_forbidden(action: Action, setting: CheckContext) -> Iterator[Fault]:
    if not isinstance(action, Reply):
        return
    for pattern in setting.workspace.settings.replies.forbidden:
        for match in re.finditer(pattern, action.text, re.IGNORECASE):
            yield "the workspace forbids saying this", match.span()


def _promises(reply: Reply, setting: CheckContext) -> Iterator[Fault]:
    """What a template or a doc promises, the team has chosen to promise."""
    for span in setting.free_text(reply):
        for match in _unquoted(_PROMISE.finditer(reply.text, *span), reply, setting):
            yield "it makes a promise that no source does", match.span()


def _one_owner(action: Assign, setting: CheckContext) -> Iterator[Fault]:
    for other in setting.siblings:
        if isinstance(other, Assign | Escalate) and other.team != action.team:
            yield f"the ticket is also being sent to {other.team}", None


def _waits_for_its_call(reply: Reply, setting: CheckContext) -> Iterator[Fault]:
    needed, context = setting.course.call, setting.context
    if needed and context and reply.purpose != "acknowledge":
        made = context.interpretation.message, needed.workflow
        if made not in setting.conversation.calls:
            yield f"it rests on {needed.workflow}, which has not succeeded", None


def _deeds(reply: Reply, setting: CheckContext) -> Iterator[Fault]:
    workflows, context = setting.workspace.settings.workflows, setting.context
    message = context.interpretation.message if context else None
    called = [name for about, name in setting.conversation.calls if about == message]
    true = {
        plain_verb(verb) for name in called if name in workflows for verb in workflows[name].does
    }
    records = [each for each in setting.cited(reply.citations) if each.kind == "record"]
    for match in _unquoted(_DONE.finditer(reply.text), reply, setting):
        verb = match["verb"] or "refunded"
        around = (span for span in sentence_places(reply.text) if span[1] > match.start())
        sentence = reply.text[slice(*next(around, match.span()))]
        if plain_verb(verb) not in true and not records_show(verb, sentence, records):
            yield f"no call or record shows that anything was {verb}", match.span()


def _handings(reply: Reply, setting: CheckContext) -> Iterator[Fault]:
    conversation = setting.conversation
    owners = {each.team for each in setting.siblings if isinstance(each, Escalate)}
    if conversation.team and (conversation.escalated or conversation.with_agent):
        owners.add(conversation.team)
    for match in _unquoted(_HANDED_ON.finditer(reply.text), reply, setting):
        words = set(re.findall(r"[\w-]+", match[0].casefold()))
        named = {team for team in setting.teams if team.casefold() in words}
        if not owners or (named and named.isdisjoint(owners)):
            yield "the ticket was not handed over as it says", match.span()
            return
    if reply.purpose == "acknowledge" and not owners:
        yield "it promises a person, but the ticket was not handed over", None


def _unquoted(
    matches: Iterator[re.Match[str]], reply: Reply, setting: CheckContext
) -> Iterator[re.Match[str]]:
    """A doc's "once we have issued a refund" is no claim about this ticket."""
    docs = [" ".join(each.text.split()) for each in setting.cited(reply.citations)]
    for match in matches:
        start = max(reply.text.rfind(mark, 0, match.start()) for mark in ".!?\n") + 1
        lead = " ".join(reply.text[start : match.end()].split())
        if not any(lead in doc for doc in docs):
            yield match
