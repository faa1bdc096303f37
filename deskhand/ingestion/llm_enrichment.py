"""Has the language model write a summary and questions by which a doc can be found."""

import uuid
from dataclasses import dataclass

from deskhand.domain.audience import INTERNAL
from deskhand.domain.documents import Document, View
from deskhand.domain.events import new_event
from deskhand.domain.util.clock import Clock
from deskhand.inference.llm.assistant import Assistant
from deskhand.store.event_store import EventStore


@dataclass(frozen=True)
class Enricher:
    assistant: Assistant
    event_store: EventStore
    clock: Clock

    def __call__(self, tenant: str, document: Document) -> tuple[View, ...]:
        """These only rank the doc, and are never quoted. A staff-only doc is not sent out."""
        is_for_staff = all(
            each == INTERNAL or each.startswith("team:") for each in document.audience
        )
        if is_for_staff or not self.assistant.has("index"):
            return ()
        llm = self.assistant.session(tenant)
        written = llm.index(document.title, document.text)
        key, now = (tenant, f"docs/{document.id}"[:300]), self.clock()
        self.event_store.append(
            [
                new_event(call, id=str(uuid.uuid4()), key=key, stage="ingest", time=now)
                for call in llm.calls
            ]
        )
        texts = [written[0], *written[1]] if written else []
        return tuple(View("question", text, 0) for text in texts)
