"""Checks that a reply says only what was really done, and that actions agree with each other."""

import re
from collections.abc import Iterator

from deskhand.domain.actions import Action, Assign, Escalate, Reply
from deskhand.handlers.checks import Fault, Setting

_DEEDS = (
    "refunded|credited|reimbursed|cancell?ed|updated|changed|reset|unlocked|deleted|removed|closed"
    "|issued|processed|resent|re-sent|reshipped|replaced|waived|applied|upgraded|downgraded|extended"
)
_HANDINGS = "passed|forwarded|escalated|transferred|handed|referred"
_WE_DID = (
    r"\b(?:I|we)(?:['’]ve| have)?(?: (?:just|now|already|also|gone ahead and))* (?P<verb>{})\b"
)
_DONE = re.compile(_WE_DID.format(_DEEDS), re.IGNORECASE)
_HANDED_ON = re.compile(
    _WE_DID.format(_HANDINGS)
    + r"[^.\n]{0,120}|\b(?:a person|a colleague|someone)\b[^.\n]{0,40} will\b",
    re.IGNORECASE,
)
_PROMISE = re.compile(
    r"\b(?:I|we)(?: can)? (?:guarantee|promise|assure you)\b|\bnever happen again\b"
    r"|\b(?:I|we)(?:['’]ll| will) (?:refund|reimburse|compensate|waive|credit)\b",
    re.IGNORECASE,
)


def consistent(action: Action, setting: Setting) -> Iterator[Fault]:
    if isinstance(action, Assign):
        yield from _one_owner(action, setting)
    elif isinstance(action, Reply):
        yield from _waits_for_its_call(action, setting)
        yield from _deeds(action, setting)
        yield from _handings(action, setting)


def no_promises(action: Action, setting: Setting) -> Iterator[Fault]:
    if not isinstance(action, Reply):
        return
    for pattern in setting.workspace.settings.replies.forbidden:
        for match in re.finditer(pattern, action.text, re.IGNORECASE):
            yield "the workspace forbids saying this", match.span()
    # What a template or a doc promises, the team has chosen to promise.
    for span in setting.free_text(action):
        for match in _unquoted(_PROMISE.finditer(action.text, *span), action, setting):
            yield "it makes a promise that no source does", match.span()


def _one_owner(action: Assign, setting: Setting) -> Iterator[Fault]:
    for other in setting.siblings:
        if isinstance(other, Assign | Escalate) and other.team != action.team:
            yield f"the ticket is also being sent to {other.team}", None


def _waits_for_its_call(reply: Reply, setting: Setting) -> Iterator[Fault]:
    needed, context = setting.course.call, setting.context
    if needed and context and reply.purpose != "acknowledge":
        made = context.interpretation.message, needed.workflow
        if made not in setting.conversation.calls:
            yield f"it rests on {needed.workflow}, which has not succeeded", None


def _deeds(reply: Reply, setting: Setting) -> Iterator[Fault]:
    workflows = setting.workspace.settings.workflows
    called = [workflows[name] for _, name in setting.conversation.calls if name in workflows]
    # A record whose status is "cancelled" shows that too.
    states = [
        v for e in setting.cited(reply.citations) if e.kind == "record" for v in e.values.values()
    ]
    true = {_verb(str(each)) for each in (*states, *(verb for w in called for verb in w.does))}
    for match in _unquoted(_DONE.finditer(reply.text), reply, setting):
        if _verb(match["verb"]) not in true:
            yield f"no call or record shows that anything was {match['verb']}", match.span()


def _handings(reply: Reply, setting: Setting) -> Iterator[Fault]:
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
    matches: Iterator[re.Match[str]], reply: Reply, setting: Setting
) -> Iterator[re.Match[str]]:
    """A doc's "once we have issued a refund" is no claim about this ticket."""
    docs = [" ".join(each.text.split()) for each in setting.cited(reply.citations)]
    for match in matches:
        start = max(reply.text.rfind(mark, 0, match.start()) for mark in ".!?\n") + 1
        lead = " ".join(reply.text[start : match.end()].split())
        if not any(lead in doc for doc in docs):
            yield match


def _verb(word: str) -> str:
    return word.casefold().replace("ll", "l").replace("-", "")
