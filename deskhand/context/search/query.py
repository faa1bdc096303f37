"""What is searched for: a message, in the light of the conversation before it."""

from dataclasses import dataclass

from deskhand.domain.payloads import Turn

_RECENT_TURNS = 2


@dataclass(frozen=True)
class Query:
    text: str
    earlier: tuple[Turn, ...] = ()
    """Oldest first."""

    @property
    def with_recent_turns(self) -> str:
        return " ".join([*(turn.text for turn in self.earlier[-_RECENT_TURNS:]), self.text])

    @property
    def with_last_question(self) -> str:
        return " ".join([*self.earlier_questions[-1:], self.text])

    @property
    def earlier_questions(self) -> list[str]:
        return [turn.text for turn in self.earlier if turn.author == "customer"]

    @property
    def history(self) -> str:
        """Newest first, because the encoder stops reading after a few hundred words."""
        return " ".join(turn.text for turn in reversed(self.earlier))
