"""Cites the docs whose passages a person has put into a reply: suggested, searched or pasted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from deskhand.context.answers.plain_text import as_sent, without_tables
from deskhand.context.doc_evidence import doc_evidence
from deskhand.context.search.query import Query
from deskhand.domain.actions import Reply
from deskhand.domain.audience import may_see
from deskhand.domain.documents import IndexedDocument
from deskhand.domain.evidence import RELATED, Evidence
from deskhand.domain.payloads import Context
from deskhand.handlers.sent_passages import SentText, is_recognisable, words_of
from deskhand.handlers.verify.checks import CheckContext

_NEED = "passage"
_DOCS_COMPARED = 3
_MAX_PARAGRAPHS = 20
_MAX_PARAGRAPH_LENGTH = 2_000


def citing_passages(reply: Reply, ctx: CheckContext) -> tuple[Reply, CheckContext]:
    """The reply with those citations, and a context in which the passages are evidence.

    A suggestion's doc that has changed since is cited only if the reply repeats words that the doc
    has lost. The check `current` then refuses the reply, as it does if the doc is gone or closed.
    """
    if ctx.context is None or not ctx.context.findings:
        return reply, ctx
    index, audiences = ctx.check_models.indexes.current(ctx.tenant).index, ctx.recipient.audiences

    def visible(ids: Sequence[str]) -> dict[str, IndexedDocument]:
        return {id: e for id, e in index.read(ids).items() if may_see(audiences, e.info.audience)}

    held = SentText.of(reply.text).suggestions(ctx.context)
    current = visible([each.source_id for each in held])
    cited = [each for each in held if _rests_on(reply, each, current.get(each.source_id))]
    cited += _searched(reply.text, [ctx.edited_from or "", *(each.text for each in held)], ctx)
    ids = [each.source_id for each in cited]
    # A reply that a pause held still cites its passages, which an edit may have taken out.
    kept = {each.source_id for each in ctx.evidence}
    citations = dict.fromkeys([*(id for id in reply.citations if id in kept), *ids])
    versions = {**ctx.doc_versions, **{id: each.version for id, each in visible(ids).items()}}
    return (
        reply.model_copy(update={"citations": tuple(citations)}),
        replace(ctx, context=_with_evidence(ctx.context, cited), doc_versions=versions),
    )


def _searched(text: str, accounted_for: Sequence[str], ctx: CheckContext) -> list[Evidence]:
    """For each other paragraph, the passage that it was taken from, if any."""
    known = SentText.of("\n\n".join(accounted_for))
    paragraphs = [each[:_MAX_PARAGRAPH_LENGTH] for each in text.split("\n\n")]
    new = [each for each in paragraphs if is_recognisable(each) and not known.holds(each)]
    found: list[Evidence] = []
    for paragraph in new[:_MAX_PARAGRAPHS]:
        if source := max(_sources(paragraph, text, ctx), key=lambda each: each[0], default=None):
            found += [source[1]] if source[1] not in found else []
    return found


def _sources(
    paragraph: str, text: str, ctx: CheckContext
) -> Iterator[tuple[tuple[bool, int], Evidence]]:
    """Each with a rank, since docs that disagree can differ in one word. A link settles that."""
    index, own = (
        ctx.check_models.indexes.current(ctx.tenant).with_recorder(ctx.reads),
        SentText.of(paragraph),
    )
    for hit in index.search(Query(paragraph), ctx.recipient.audiences, _DOCS_COMPARED):
        is_linked = hit.document.info.url in text.split()
        for passage in hit.document.passages:
            words = as_sent(without_tables(passage.text))
            theirs = SentText.of(words)
            # Without its link, a line that many articles share would cite one of them.
            if theirs.holds(paragraph) and (is_linked or SentText.of(text).holds(words)):
                evidence = doc_evidence(_NEED, hit.document, words, hit.document.info.language)
                yield (is_linked, len(own.pairs & theirs.pairs)), evidence


def _rests_on(reply: Reply, suggestion: Evidence, current: IndexedDocument | None) -> bool:
    if current is None or current.version == suggestion.version:
        return True
    texts = (text for each in current.passages for text in (*each.headings, each.text))
    lost = set(words_of(suggestion.text)).difference(*map(words_of, texts))
    return not lost.isdisjoint(words_of(reply.text))


def _with_evidence(context: Context, passages: list[Evidence]) -> Context:
    """They are added as background, so that they change nothing in the playbooks' plan."""
    main, *others = context.findings
    added = (each.model_copy(update={"need": each.need + RELATED}) for each in passages)
    extended = main.model_copy(update={"evidence": (*main.evidence, *added)})
    return context.model_copy(update={"findings": (extended, *others)})
