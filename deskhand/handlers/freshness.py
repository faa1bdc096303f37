"""Whether the customer's records still say what they said when a reply was drafted."""

from collections.abc import Collection, Iterator
from datetime import datetime

from deskhand.context.inquiry import Inquiry
from deskhand.context.records import RecordFinder
from deskhand.domain.playbooks import RecordsNeed
from deskhand.handlers.checks import Setting


def changed_records(
    citations: Collection[str], setting: Setting, records: RecordFinder, now: datetime
) -> Iterator[str]:
    context = setting.context
    if context is None or context.profile.customer_id is None or not citations:
        return
    reading, then = context.interpretation, context.profile
    profile = records.start_profile(setting.tenant, reading.customer, now)()
    is_cited = then.record is not None and then.record.source_id in citations
    versions = {each.record.version if each.record else None for each in (then, profile)}
    if not profile.audiences >= then.audiences or (is_cited and len(versions) > 1):
        yield "the customer's record has changed"
    inquiry = Inquiry.of(setting.tenant, "", reading, profile, "", now)
    for request, findings in zip(reading.requests, context.findings, strict=True):
        cited = [
            each
            for each in findings.evidence
            if each.kind == "record" and each.source_id in citations
        ]
        for name, need in setting.workspace.playbook(request.intent).needs.items():
            rows = {(each.source_id, each.version) for each in cited if each.need == name}
            if rows and isinstance(need, RecordsNeed):
                fresh = records.start(name, need, inquiry)().evidence
                for id, _ in sorted(rows - {(each.source_id, each.version) for each in fresh}):
                    yield f"{id} has changed, or can no longer be read"
