"""Opens a session with the language model, with the personal data that it must not be sent."""

from deskhand.domain.evidence import Profile
from deskhand.domain.ports import Job
from deskhand.domain.records import PERSONAL_COLUMNS
from deskhand.domain.tickets import Customer
from deskhand.inference.llm.assistant import Assistant, Consultation


def consult(
    assistant: Assistant, job: Job, sender: Customer, profile: Profile | None = None
) -> Consultation:
    on_record = [profile.value(name) for name in PERSONAL_COLUMNS] if profile else []
    known = [sender.name, sender.email, sender.id, *on_record]
    return assistant.consult(job.event.tenant, [each for each in known if each], job.reads)
