"""Computes a playbook's facts, which no single source holds, and keeps what each came from."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import JsonValue, TypeAdapter, ValidationError

from deskhand.context.template_scope import TemplateRow, by_need, picked_rows, source_of
from deskhand.domain.audience import INTERNAL, PUBLIC, audience, may_see
from deskhand.domain.base import digest
from deskhand.domain.evidence import Evidence, Missing, Profile
from deskhand.templates.sandbox import TemplateError, evaluate, names_in_expression
from deskhand.workspace.playbooks import Playbook

_JSON: TypeAdapter[JsonValue] = TypeAdapter(JsonValue)


def compute_facts(
    playbook: Playbook, scope: dict[str, Any], evidence: Sequence[Evidence], profile: Profile
) -> tuple[list[Evidence], list[Missing]]:
    scope, served = dict(scope), by_need([*evidence, *filter(None, [profile.record])])
    facts, unknown = [], []
    for name, expression in playbook.facts.items():
        try:
            value = evaluate(expression, scope)
            values = _stored(value)
        except (TemplateError, ValidationError) as error:
            detail = str(error).partition("\n")[0]
            unknown.append(Missing(need=name, cause="not_computed", detail=detail))
            continue
        used = [
            each for key in sorted(names_in_expression(expression)) for each in served.get(key, [])
        ]
        fact = _fact(name, expression, values, used, profile, scope["now"])
        scope[name], served[name] = value, [fact]
        facts.append(fact)
    return facts, unknown


def _stored(value: Any) -> dict[str, JsonValue]:
    """Rows are stored as references to their evidence."""
    if _is_source_row(value):
        return {"row": source_of(value)}
    if value and isinstance(value, list) and all(map(_is_source_row, value)):
        return {"rows": [source_of(row) for row in value]}
    return {"value": _JSON.validate_python(value)}


def _is_source_row(value: Any) -> bool:
    # One doc can serve several needs with different values, so its id does not identify a row.
    return isinstance(value, TemplateRow) and not {"title", "url", "text"} <= value.keys()


def _fact(
    name: str,
    expression: str,
    values: dict[str, JsonValue],
    used: Sequence[Evidence],
    profile: Profile,
    now: datetime,
) -> Evidence:
    inputs = [
        id for each in used for id in (each.inputs if each.kind == "fact" else [each.source_id])
    ]
    is_visible = all(may_see(profile.audiences, each.audience) for each in used)
    theirs = audience("customer", profile.customer_id) if profile.customer_id else PUBLIC
    fact = Evidence(
        kind="fact",
        source_id=f"facts/{name}",
        version=digest(values)[:12],
        time=now,
        authority=min((each.authority for each in used), default=0),
        audience=(theirs if is_visible else INTERNAL,),
        need=name,
        title=expression,
        values=values,
    )
    return fact.model_copy(update={"inputs": tuple(dict.fromkeys(picked_rows(fact) or inputs))})
