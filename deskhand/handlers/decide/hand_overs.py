"""Turns the reasons why a person has to take a ticket into one escalation."""

from collections.abc import Sequence

from deskhand.domain.actions import Assign, Escalate
from deskhand.domain.conversation import Conversation
from deskhand.domain.payloads import Context
from deskhand.domain.tickets import is_email
from deskhand.handlers.decide.reply_parts import HandOver
from deskhand.handlers.decide.routing import most_serious_concern
from deskhand.handlers.escalations import escalation
from deskhand.inference.llm.assistant import LlmSession

_IN_QUOTED_TEXT = (
    "That is in quoted, forwarded or attached text, or a footer: read the whole message."
)


def hand_over(
    context: Context,
    conversation: Conversation,
    assigned: Assign,
    hand_overs: Sequence[HandOver],
    llm: LlmSession,
) -> Escalate:
    first, *others = dict.fromkeys(each.why for each in hand_overs)
    why = " ".join([first, *where_raised(context), *others])
    action = escalation(context, conversation, assigned, hand_overs[0].reason, why)
    summary = llm.brief("\n".join(each.description for each in context.interpretation.requests))
    brief = action.brief.model_copy(update={"summary": summary})
    # An escalation may wait a few seconds for a correction, but none comes that fast by e-mail.
    can_wait = not is_email(context.interpretation.channel) and all(
        e.is_provisional for e in hand_overs
    )
    return action.model_copy(update={"brief": brief, "provisional": can_wait})


def where_raised(context: Context) -> list[str]:
    is_quoted = most_serious_concern(context) in context.interpretation.quoted_concerns
    return [_IN_QUOTED_TEXT] if is_quoted else []
