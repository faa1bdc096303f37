"""What the runners ask of the `ingest` stage, which applies the docs, records and logs topics."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Protocol

from deskhand.domain.topics import Topic
from deskhand.handlers.intake.envelopes import RawMessage


class IngestStage(Protocol):
    def read(
        self, topic: Topic, raw: RawMessage, origin: str, sent_at: datetime | None = None
    ) -> Sequence[Any]:
        """The changes that one message makes."""

    def apply(self, changes: Sequence[Any], /) -> None:
        """Stores what `read` gave, in order."""
