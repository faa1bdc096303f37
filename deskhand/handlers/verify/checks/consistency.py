"""Checks that a reply says only what was really done, and that actions agree with each other."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from deskhand.domain.actions import Action, Assign, Call, Escalate, Reply
from deskhand.domain.conversation import Conversation
from deskhand.domain.evidence import Evidence
from deskhand.handlers.verify.checks import Fault
from deskhand.handlers.verify.checks.completion import normalised_verb, records_show
from deskhand.text.sentences import sentence_spans
from deskhand.text.spans import Span

_ACTION_VERBS = (
    "refunded|credited|reimbursed|cancell?ed|updated|changed|reset|unlocked|deleted|removed|closed"
    "|resent|re-sent|reshipped|replaced|waived|upgraded|downgraded|extended"
)
_WE = r"\b(?:I|we)(?:['’]ve| have)?(?: (?:just|now|already|also|gone ahead and))* "
_HAS_BEEN = r" (?:has|have)(?: now| already)? been "
_DONE = re.compile(
    rf"(?:{_WE}|\byour\b[^.\n]{{0,60}}{_HAS_BEEN}(?:\w+ and )?)(?P<verb>{_ACTION_VERBS})\b"
    rf"|{_WE}(?:issued|processed|sent) (?:\w+ ){{0,3}}refund\b"
    rf"|\brefund\b[^.\n]{{0,40}}{_HAS_BEEN}(?:issued|processed|sent|paid)\b",
    re.IGNORECASE,
)
# "Once we have sent the refund" is about what is still to come.
_NOT_YET = re.compile(r"\b(?:once|as soon as|until) (?:the |your )?\Z", re.IGNORECASE)
_PASSED_ON = "(?:passed|forwarded|escalated|transferred|handed|referred)"
_TICKET = r"(?:this|your (?:request|ticket|message|case|question|issue|complaint))"
_HANDED_OVER = re.compile(
    rf"(?:{_WE}{_PASSED_ON} {_TICKET}|\b{_TICKET}{_HAS_BEEN}{_PASSED_ON})\b[^.\n]{{0,120}}"
    r"|\b(?:a person|a colleague|someone)\b[^.\n]{0,40} will "
    r"(?:take (?:this|the rest|over)|reply|contact you|get back|be in touch|look into)",
    re.IGNORECASE,
)
_PROMISE = re.compile(
    r"\b(?:I|we)(?: can)? (?:guarantee|promise|assure you)\b|\bnever happen again\b"
    r"|\b(?:I|we)(?:['’]ll| will) (?:refund|reimburse|compensate|waive|credit)\b",
    re.IGNORECASE,
)


def forbidden(reply: Reply, patterns: Iterable[str]) -> Iterator[Fault]:
    for pattern in patterns:
        for match in re.finditer(pattern, reply.text, re.IGNORECASE):
            yield "the workspace forbids saying this", match.span()


def one_owner(route: Assign, siblings: Iterable[Action]) -> Iterator[Fault]:
    for other in siblings:
        if isinstance(other, Assign | Escalate) and other.team != route.team:
            yield f"the ticket is also being sent to {other.team}", None


def call_made(reply: Reply, needed: Call | None, called: Collection[str]) -> Iterator[Fault]:
    if needed and reply.purpose != "acknowledge" and needed.workflow not in called:
        yield f"it rests on {needed.workflow}, which has not succeeded", None


def claimed_actions(
    reply: Reply, cited: Sequence[Evidence], done_verbs: Iterable[str]
) -> Iterator[Fault]:
    """A claim such as "I have refunded you" needs a successful call, or a cited record."""
    done = set(map(normalised_verb, done_verbs))
    records = [each for each in cited if each.kind == "record"]
    for match in _unquoted(_DONE.finditer(reply.text), reply, cited):
        is_perfect = re.search(r"['’]ve\b|\bha(?:ve|s)\b", match[0])
        if is_perfect and _NOT_YET.search(reply.text, max(match.start() - 20, 0), match.start()):
            continue
        verb = match["verb"] or "refunded"
        around = (span for span in sentence_spans(reply.text) if span[1] > match.start())
        sentence = reply.text[slice(*next(around, match.span()))]
        if normalised_verb(verb) not in done and not records_show(verb, sentence, records):
            yield f"no call or record shows that anything was {verb}", match.span()


def owning_teams(conversation: Conversation, siblings: Iterable[Action]) -> set[str]:
    """The teams that the ticket has been handed to, or is being handed to now."""
    owners = {each.team for each in siblings if isinstance(each, Escalate)}
    if conversation.team and conversation.is_with_person:
        owners.add(conversation.team)
    return owners


def claimed_hand_over(
    reply: Reply, cited: Sequence[Evidence], owners: Collection[str], teams: Collection[str]
) -> Iterator[Fault]:
    for match in _unquoted(_HANDED_OVER.finditer(reply.text), reply, cited):
        words = set(re.findall(r"[\w-]+", match[0].casefold()))
        named = {team for team in teams if team.casefold() in words}
        if not owners or (named and named.isdisjoint(owners)):
            yield "the ticket was not handed over as it says", match.span()
            return


def promises(reply: Reply, cited: Sequence[Evidence], free_text: list[Span]) -> Iterator[Fault]:
    """Only free text is searched: the team chose to make the promises in its templates and docs."""
    for span in free_text:
        for match in _unquoted(_PROMISE.finditer(reply.text, *span), reply, cited):
            yield "it makes a promise that no source does", match.span()


def makes_commitment(text: str) -> bool:
    """Whether it makes a promise, or says that something has been done."""
    return bool(_PROMISE.search(text) or _DONE.search(text))


def _unquoted(
    matches: Iterator[re.Match[str]], reply: Reply, cited: Sequence[Evidence]
) -> Iterator[re.Match[str]]:
    """Skips quotations: a doc's "once we have issued a refund" is no claim about this ticket."""
    docs = [" ".join(each.text.split()) for each in cited]
    for match in matches:
        start = max(reply.text.rfind(mark, 0, match.start()) for mark in ".!?\n") + 1
        lead = " ".join(reply.text[start : match.end()].split())
        if not any(lead in doc for doc in docs):
            yield match
