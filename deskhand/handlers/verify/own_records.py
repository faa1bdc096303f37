"""What the ticket page shows of a customer beyond the playbook's evidence, for checking an edit."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from deskhand.context.live_sources import SourceDownError
from deskhand.context.records import ERROR_DAYS, record_evidence
from deskhand.domain.actions import Action, Failure, Reply
from deskhand.domain.audience import audience
from deskhand.domain.evidence import Evidence
from deskhand.domain.records import LogLine, Record
from deskhand.handlers.verify.checks import Check, CheckContext, check_with_announcement, run_checks
from deskhand.handlers.verify.checks.registry import DRAFTS_ONLY
from deskhand.text.quantities import find_quantities

_NEED = "customer"
_MAX_UNNAMED_ROWS = 50


def check_with_own_records(
    checks: Mapping[str, Check], action: Action, ctx: CheckContext, now: datetime
) -> list[Failure]:
    """The customer's other records are read only when they might settle a warning."""
    failures = check_with_announcement(checks, action, ctx)
    is_doubted = ctx.edited_from is not None and any(e.check in DRAFTS_ONLY for e in failures)
    if is_doubted and isinstance(action, Reply) and (own := _own_records(action, ctx, now)):
        return run_checks(checks, action, replace(ctx, own_records=own))
    return failures


def _own_records(edit: Reply, ctx: CheckContext, now: datetime) -> list[Evidence]:
    """The rows and error codes that the edit names, by an id or a link.

    An answer is about its own evidence, so another row's amount in it is likely to be a slip. A
    holding reply is about no row yet, and may tell of any if the customer has few.
    """
    if (customer_id := ctx.recipient.customer_id) is None:
        return []
    finder, named = ctx.check_models.records.with_recorder(ctx.reads), _names(edit.text)
    rows: list[Record] = []
    for fetch in finder.start_all(ctx.tenant, ctx.recipient, now).values():
        with suppress(SourceDownError):
            rows += fetch()
    if edit.purpose != "acknowledge" or len(rows) > _MAX_UNNAMED_ROWS:
        rows = [each for each in rows if named & _names(f"{each.id} {each.values}")]
    lines = finder.notable_log_lines(ctx.tenant, customer_id, now - timedelta(days=ERROR_DAYS), now)
    errors = {each.code: each for each in lines if named & _names(each.code or "")}
    found = [record_evidence(_NEED, each) for each in rows]
    found += [_error_evidence(each, customer_id) for each in errors.values()]
    known = {each.source_id for each in ctx.cited(edit.citations)}
    return [each for each in found if each.source_id not in known]


def _names(text: str) -> set[str]:
    return {each.value for each in find_quantities(text) if each.kind in ("id", "link")}


def _error_evidence(line: LogLine, customer_id: str) -> Evidence:
    """Without its message, which is not for the customer."""
    return Evidence(
        kind="log",
        source_id=f"logs/{line.code}",
        version="",
        time=line.time,
        audience=(audience("customer", customer_id),),
        need=_NEED,
        values={"code": line.code, "last": line.time.isoformat()},
    )
