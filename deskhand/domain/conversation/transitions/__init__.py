"""How each event changes a conversation.

The transitions assign to a shallow copy of the state. They replace its dictionaries and never
change them in place, because the previous conversation shares them.
"""

from datetime import datetime

from deskhand.domain.base import Model
from deskhand.domain.conversation.ownership import hold_open
from deskhand.domain.conversation.state import ConversationState
from deskhand.domain.conversation.transitions.actions import on_delivery, on_verdict
from deskhand.domain.conversation.transitions.messages import on_message
from deskhand.domain.conversation.transitions.reviews import on_resolution, on_review
from deskhand.domain.payloads import Delivery, Interpretation, Resolution, Verdict
from deskhand.domain.reviews import ReviewOutcome


def apply(state: ConversationState, data: Model, at: datetime) -> bool:
    """Applies an event's payload to the state, and returns whether any transition ran."""
    match data:
        case Interpretation():
            return on_message(state, data)
        case ReviewOutcome(accepted=True, deadline=datetime() as deadline):
            on_review(state, data.review)
            hold_open(state, data, deadline, at)
        case ReviewOutcome(accepted=True):
            return on_review(state, data.review)
        case ReviewOutcome() if data.warnings:
            state.warnings = data.warnings
        case Verdict():
            on_verdict(state, data)
        case Delivery():
            on_delivery(state, data, at)
        case Resolution():
            on_resolution(state, data)
        case _:
            return False
    return True
