"""Opens a session with the language model, with the personal data that it must not be sent."""

from collections.abc import Iterator

from deskhand.domain.evidence import Profile
from deskhand.domain.ports import Job
from deskhand.domain.records import PERSONAL_COLUMNS, leaves
from deskhand.domain.tickets import Customer
from deskhand.inference.llm.assistant import Assistant, LlmSession

_MIN_ADDRESS_PART = 4


def open_session(
    assistant: Assistant, job: Job, sender: Customer, profile: Profile | None = None
) -> LlmSession:
    return assistant.session(job.event.tenant, personal_values(sender, profile), job.reads)


def personal_values(sender: Customer, profile: Profile | None = None) -> list[str]:
    on_record = _on_record(profile) if profile else ()
    return [each for each in (sender.name, sender.email, sender.id, *on_record) if each]


def _on_record(profile: Profile) -> Iterator[str]:
    for column in PERSONAL_COLUMNS:
        value = profile.values.get(column)
        # A short part of an address, such as the state IN, would hide ordinary words.
        is_address = column == "address" and isinstance(value, dict | list)
        yield from (e for e in leaves(value) if not is_address or len(e) >= _MIN_ADDRESS_PART)
