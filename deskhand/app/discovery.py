"""Discovers intents with what a workspace adds: its language model, intents and docs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from uuid import uuid4

from deskhand.app.bootstrap import App
from deskhand.discovery.doc_answers import try_docs
from deskhand.discovery.groups import (
    Discovery,
    Group,
    Progress,
    even_sample,
    find_groups,
    no_progress,
)
from deskhand.discovery.names import unused_intent_name
from deskhand.discovery.openings import Opening
from deskhand.discovery.out_of_scope import OutOfScope
from deskhand.discovery.redaction import GAP
from deskhand.domain.events import new_event
from deskhand.domain.models import OUT_OF_SCOPE
from deskhand.domain.util.strings import one_line
from deskhand.insights.off_topic import OffTopicDetector

_EXAMPLES_FOR_NAMING = 8
_SAMPLE_SIZE = 10
# A request of an unknown kind gets the nearest intent, with a confidence that is below this.
_MIN_CONFIDENCE = 0.5


def discover(
    app: App, openings: Sequence[Opening], tenant: str, progress: Progress = no_progress
) -> Discovery:
    """The groups, named, and each with the intent that takes it already if there is one."""
    found = with_known_intents(app, find_groups(openings, app.encoder, progress), tenant)
    return with_model_names(app, found, tenant, progress)


def new_intents(app: App, tenant: str) -> Discovery:
    """The groups among the stored requests that fit no intent, and that none would take today."""
    index = app.resources.indexes.current(tenant)
    is_off_topic = OffTopicDetector(app.encoder, index, index.audiences)
    found = OutOfScope(app.database, app.encoder).groups(tenant, is_off_topic)
    groups = with_known_intents(app, found, tenant).groups
    return replace(found, groups=[each for each in groups if not each.known_intent])


def with_known_intents(app: App, discovery: Discovery, tenant: str) -> Discovery:
    if not discovery.groups or not (model := app.models.active(tenant).model):
        return discovery

    def known(group: Group) -> str | None:
        read = model.predict([each.text for each in discovery.sample(group, _SAMPLE_SIZE)])
        likely = (e.intent if e.confidence >= _MIN_CONFIDENCE else OUT_OF_SCOPE for e in read)
        [(intent, count)] = Counter(likely).most_common(1)
        return intent if intent != OUT_OF_SCOPE and 2 * count > len(read) else None

    return replace(discovery, groups=[replace(e, known_intent=known(e)) for e in discovery.groups])


def with_model_names(
    app: App, discovery: Discovery, tenant: str, progress: Progress = no_progress
) -> Discovery:
    """A group keeps its name if there is no language model, or if that fails."""
    if not app.assistant.has("brief"):
        return discovery
    advance, groups = progress("Naming the groups", len(discovery.groups)), list[Group]()
    for group in discovery.groups:
        name = _model_name(app, group, tenant)
        if not name or name.casefold() in {each.name.casefold() for each in groups}:
            name = group.name
        intent = unused_intent_name(name, {each.intent for each in groups})
        groups.append(replace(group, name=name, intent=intent))
        advance(1)
    return replace(discovery, groups=groups)


def with_doc_answers(
    app: App, discovery: Discovery, tenant: str, progress: Progress = no_progress
) -> Discovery:
    """Puts a sample of each group through a dry run, unless nothing could answer it."""
    has_replies = any(each.is_specific for each in app.workspace.playbooks.values())
    if not (discovery.groups and (has_replies or app.stores.document_store.catalogue(tenant))):
        return discovery
    advance, groups = progress("Trying the docs", len(discovery.groups)), []
    for group in discovery.groups:
        docs = try_docs(discovery.sample(group, _SAMPLE_SIZE), app.dry_run(), tenant, app.clock())
        groups.append(replace(group, docs=docs))
        advance(1)
    return replace(discovery, groups=groups)


def _model_name(app: App, group: Group, tenant: str) -> str:
    """It sees only the examples, which hold no personal details."""
    llm, key, now = app.assistant.session(tenant), (tenant, "discover/names"), app.clock()
    name = llm.name(even_sample(group.examples, _EXAMPLES_FOR_NAMING)) or ""
    # So that their cost is counted with the stages' calls.
    app.stores.event_store.append(
        [new_event(each, id=str(uuid4()), key=key, stage="intake", time=now) for each in llm.calls]
    )
    return one_line(name).strip(f" .{GAP}")
