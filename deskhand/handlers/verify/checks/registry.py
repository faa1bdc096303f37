"""Lists the checks by the names that verdicts use, and passes each the inputs that it needs."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.metadata import entry_points
from typing import Any, TypeVar

from deskhand.domain.actions import Action, Assign, Call, Reply
from deskhand.domain.errors import InputError
from deskhand.handlers.verify.checks import (
    Check,
    CheckContext,
    Fault,
    calls,
    consistency,
    edits,
    grounding,
    permission,
    sources,
    usefulness,
)

ENTRY_POINT_GROUP = "deskhand.checks"

_Kind = TypeVar("_Kind", Reply, Call)


def _for(kind: type[_Kind], check: Callable[[_Kind, CheckContext], Iterable[Fault]]) -> Check:
    return lambda action, ctx: check(action, ctx) if isinstance(action, kind) else ()


def _citations(action: Action, ctx: CheckContext) -> Iterator[Fault]:
    yield from sources.citations(action, ctx.evidence)
    if isinstance(action, Reply) and action.sentences:
        yield from sources.sentence_citations(action, ctx.wording.offered_passages)


def _permitted(reply: Reply, ctx: CheckContext) -> Iterable[Fault]:
    reading = ctx.interpretation
    if not (ctx.is_reviewed or (reading and reading.role in ("request", "closing"))):
        return [("there is no customer's request that it replies to", None)]
    return permission.permitted(reply, reading, ctx.wording, _scope(ctx))


def _private_note(reply: Reply, ctx: CheckContext) -> Iterable[Fault]:
    if not ctx.is_reviewed:
        return ()
    return permission.note_references(reply, ctx.interpretation, ctx.wording, _scope(ctx))


def _scope(ctx: CheckContext) -> permission.AccessScope:
    return permission.AccessScope(
        tenant=ctx.tenant,
        recipient=ctx.recipient,
        evidence=ctx.evidence,
        private_notes=ctx.conversation.notes,
        indexes=ctx.check_models.indexes,
        customers=ctx.check_models.records.imported,
        reads=ctx.reads,
        is_reviewed=ctx.is_reviewed,
    )


def _figures(reply: Reply, ctx: CheckContext) -> Iterable[Fault]:
    if ctx.edited_from is None:
        return grounding.figures(reply, ctx.cited(reply.citations), ctx.wording)
    said = [*permission.asked(ctx.interpretation), *permission.references(ctx.conversation.notes)]
    check = partial(edits.figures, ctx.edited_from, reply.text, said=said)
    faults = list(check(ctx.shown_evidence))
    if not faults or not edits.keeps_every_figure(ctx.edited_from, reply.text):
        return faults
    # An agent who knows the cited article may add a figure from another part of it.
    index = ctx.check_models.indexes.current(ctx.tenant).with_recorder(ctx.reads)
    rest = edits.other_passages(ctx.cited(reply.citations), index, ctx.recipient.audiences)
    return check([*ctx.shown_evidence, *rest]) if rest else faults


def _grounded(reply: Reply, ctx: CheckContext) -> Iterable[Fault]:
    visible = [each for each in ctx.cited(reply.citations) if ctx.recipient.may_see(each)]
    if ctx.edited_from is not None:
        return edits.contradicted(ctx.edited_from, reply.text, visible)
    return grounding.grounded(reply, visible, ctx.wording, ctx.check_models.grounder, ctx.llm)


def _entailed(reply: Reply, ctx: CheckContext) -> Iterator[Fault]:
    if not ctx.is_reviewed:
        models = ctx.check_models
        yield from grounding.entailed(reply, ctx.wording, models.entailment, models.encoder)


def _consistent(action: Action, ctx: CheckContext) -> Iterator[Fault]:
    if isinstance(action, Assign):
        yield from consistency.one_owner(action, ctx.siblings)
    elif isinstance(action, Reply):
        cited, called = ctx.cited(action.citations), ctx.workflows_called
        workflows = ctx.workspace.settings.workflows
        done = [verb for name in called if name in workflows for verb in workflows[name].does]
        owners = consistency.owning_teams(ctx.conversation, ctx.siblings)
        yield from consistency.call_made(action, ctx.wording.plan.call, called)
        yield from consistency.claimed_actions(action, [*cited, *ctx.own_records], done)
        yield from consistency.claimed_hand_over(action, cited, owners, ctx.teams)
        if action.purpose == "acknowledge" and not (owners or ctx.is_closing):
            yield "it promises a person, but the ticket was not handed over", None
        yield from consistency.promises(action, cited, ctx.wording.free_text(action))
        if ctx.edited_from is not None:
            entailment = ctx.check_models.entailment
            yield from edits.offers(ctx.edited_from, action.text, cited, entailment)


def _confirmed(action: Action, ctx: CheckContext) -> Iterator[Fault]:
    if isinstance(action, Call):
        message = ctx.interpretation.message if ctx.interpretation else None
        yield from calls.confirmed(action, ctx.wording.plan.call, ctx.conversation, message)
    elif isinstance(action, Reply):
        yield from calls.summary_shown(action, [each.question for each in ctx.wording.plan.parts])


def _useful(reply: Reply, ctx: CheckContext) -> Iterable[Fault]:
    replies, encoder = ctx.conversation.replies, ctx.check_models.encoder
    reading, is_edited = ctx.interpretation, ctx.edited_from is not None
    return usefulness.useful(reply, reading, replies, ctx.wording, encoder, is_edited=is_edited)


STANDARD: dict[str, Check] = {
    "citations": _citations,
    "permitted": _for(Reply, _permitted),
    "private_note": _for(Reply, _private_note),
    "current": lambda a, c: sources.current(a, c.evidence, c.doc_versions),
    "figures": _for(Reply, _figures),
    "grounded": _for(Reply, _grounded),
    "entailed": _for(Reply, _entailed),
    "consistent": _consistent,
    "forbidden": _for(
        Reply, lambda a, c: consistency.forbidden(a, c.workspace.settings.replies.forbidden)
    ),
    "complete": _for(Reply, lambda a, c: usefulness.complete(a, c.cited(a.citations))),
    "useful": _for(Reply, _useful),
    "team": lambda a, c: sources.team(a, c.teams),
    "preconditions": _for(Call, lambda a, c: calls.preconditions(a, c.wording.plan.call)),
    "confirmed": _confirmed,
    "limits": _for(Call, lambda a, c: calls.limits(a, c.workspace.settings.workflows, c.tenant)),
}
DRAFTS_ONLY = frozenset({"figures", "grounded", "consistent", "useful"})
"""A reply that a person writes from scratch does not face these."""
OVERRIDABLE = DRAFTS_ONLY | {"private_note", "restored"}
"""A reviewer may override these: they may know more than the evidence, or have done the thing."""


def checks_with(names: Iterable[str]) -> dict[str, Check]:
    """The standard checks, and a team's own."""
    installed, checks = entry_points(group=ENTRY_POINT_GROUP), dict(STANDARD)
    for name in names:
        if name in STANDARD or name not in installed.names:
            raise InputError(
                f"deskhand.toml, checks: {name!r} must be a new name that an installed package "
                f"gives in the entry point group {ENTRY_POINT_GROUP}."
            )
        try:
            checks[name] = _adapted(installed[name].load())
        except Exception as error:
            raise InputError(f"deskhand.toml, checks: {name} cannot be loaded: {error}.") from error
    return checks


def _adapted(check: Callable[[Any, Any], Iterable[Fault]]) -> Check:
    """A team's check sees the JSON of the events, so that it does not depend on our classes."""

    def run(action: Action, ctx: CheckContext) -> Iterator[Fault]:
        context = ctx.context and ctx.context.model_dump(mode="json")
        yield from check(action.model_dump(mode="json"), context) or ()

    return run
