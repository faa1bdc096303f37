"""Opens a consultation with the language model, telling it what to keep to ourselves."""

from deskhand.domain.evidence import Profile
from deskhand.domain.tickets import Customer
from deskhand.inference.llm.assistant import Assistant, Consultation

_PERSONAL_COLUMNS = ("name", "first_name", "last_name", "email", "phone", "address")


def consult(
    assistant: Assistant, tenant: str, sender: Customer, profile: Profile | None = None
) -> Consultation:
    on_record = [profile.value(name) for name in _PERSONAL_COLUMNS] if profile else []
    known = [sender.name, sender.email, sender.id, *on_record]
    return assistant.consult(tenant, [each for each in known if each])
