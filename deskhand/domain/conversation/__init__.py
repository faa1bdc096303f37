"""A conversation: the fold over the events that the stages emit about it."""

from typing import Self

from pydantic import ConfigDict

from deskhand.domain.conversation.outcomes import next_episode
from deskhand.domain.conversation.state import ConversationState
from deskhand.domain.conversation.transitions import apply
from deskhand.domain.endings import Ending, QuietCheck
from deskhand.domain.events import AnyEvent

# Copying this is several times faster than `model_construct`, and every event needs a copy.
_BLANK = ConversationState()


class Conversation(ConversationState):
    """The state in its frozen form, which is what the stages read and the event store keeps."""

    model_config = ConfigDict(frozen=True)

    def after(self, event: AnyEvent) -> Self:
        """A new conversation with the event applied, or this one if the event does not apply."""
        state = _BLANK.model_copy(update=vars(self))
        if not (
            apply(state, event.data, event.time) or isinstance(event.data, Ending | QuietCheck)
        ):
            return self
        state.episode = next_episode(self, state, event.data, event.time)
        state.through = event.id
        return self.model_copy(update=vars(state))
