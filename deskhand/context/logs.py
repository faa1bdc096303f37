"""Meets a need from the sender's recent log lines, with repeats folded into one fact."""

import re
from collections import defaultdict
from collections.abc import Sequence

from deskhand.context.docs import DocFinder
from deskhand.context.records import UNVERIFIED, RecordFinder
from deskhand.context.request import ContextRequest, FetchResult
from deskhand.domain.audience import audience
from deskhand.domain.base import digest
from deskhand.domain.evidence import CandidateCause, Evidence
from deskhand.domain.records import LogLine
from deskhand.workspace.playbooks import LogsNeed

_MAX_FACTS = 20
_CODES_EXPLAINED = 3


def fetch_logs(
    name: str, need: LogsNeed, request: ContextRequest, records: RecordFinder, docs: DocFinder
) -> FetchResult:
    result, customer_id = FetchResult(name), request.profile.customer_id
    if customer_id is None:
        return result.lack("not_permitted", UNVERIFIED)
    since = request.written_at - need.within
    lines = records.notable_log_lines(request.tenant, customer_id, since, request.now)
    requests = {each.casefold() for each in request.fields.get(need.request_id or "", ())}
    if requests:
        lines = [line for line in lines if (line.request_id or "").casefold() in requests]
    for key, repeats in group_repeats(lines).items():
        fact = _fact(name, key, repeats)
        if need.codes and key not in {code.upper() for code in need.codes}:
            result.note(
                fact.source_id,
                CandidateCause.NOT_APPLICABLE,
                "not a code that the playbook asks for",
            )
        elif len(result.evidence) >= _MAX_FACTS:
            result.note(fact.source_id, CandidateCause.NOT_APPLICABLE, "older than the others")
        else:
            result.keep(fact, fact.title)
    for fact in result.evidence[:_CODES_EXPLAINED]:
        if (code := fact.values["code"]) and (doc := docs.explaining(str(code), request)):
            result.support(doc, f"explains {code}")
    return (
        result
        if result.evidence
        else result.lack("not_found", "nothing in the customer's recent log")
    )


def group_repeats(lines: Sequence[LogLine]) -> dict[str, list[LogLine]]:
    """Lines without a code are the same when only their numbers differ."""
    groups: dict[str, list[LogLine]] = defaultdict(list)
    for line in lines:
        shape = re.sub(r"\b[\da-f-]{8,}\b|\d+", "", line.message)
        groups[line.code.upper() if line.code else digest(shape)[:8]].append(line)
    return groups


def _fact(need: str, key: str, repeats: Sequence[LogLine]) -> Evidence:
    last, first, count = repeats[0], repeats[-1], len(repeats)
    times = "once, at" if count == 1 else f"{count} times, last at"
    return Evidence(
        kind="log",
        source_id=f"logs/{key}",
        version=digest(count, last.time)[:12],
        time=last.time,
        audience=(audience("customer", last.customer_id),),
        need=need,
        title=f"{last.code or last.level}, {times} {last.time:%Y-%m-%d %H:%M} UTC",
        # A log's message was written for engineers. Reviewers see it; templates do not.
        text=last.message,
        values={
            "code": last.code,
            "count": count,
            "first": first.time.isoformat(),
            "last": last.time.isoformat(),
        },
    )
