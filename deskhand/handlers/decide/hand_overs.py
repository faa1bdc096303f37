"""Turns the reasons why a person has to take a ticket into one escalation."""

from collections.abc import Sequence

from deskhand.domain.actions import Assign, Escalate
from deskhand.domain.conversation import Conversation
from deskhand.domain.payloads import Context
from deskhand.handlers.decide.playbook import HandOver
from deskhand.handlers.decide.routing import most_serious_concern
from deskhand.handlers.escalations import escalation
from deskhand.inference.llm.assistant import Consultation

_IN_QUOTED_TEXT = (
    "That is in quoted, forwarded or attached text, or a footer: read the whole message."
)


def hand_over(
    context: Context,
    conversation: Conversation,
    assigned: Assign,
    hand_overs: Sequence[HandOver],
    llm: Consultation,
) -> Escalate:
    first, *others = dict.fromkeys(each.why for each in hand_overs)
    why = " ".join([first, *where_raised(context), *others])
    action = escalation(context, conversation, assigned, hand_overs[0].reason, why)
    summary = llm.brief("\n".join(each.text for each in context.interpretation.requests))
    return action.model_copy(update={"brief": action.brief.model_copy(update={"summary": summary})})


def where_raised(context: Context) -> list[str]:
    is_quoted = most_serious_concern(context) in context.interpretation.quoted_concerns
    return [_IN_QUOTED_TEXT] if is_quoted else []
