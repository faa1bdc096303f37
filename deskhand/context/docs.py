"""Meets a need from the docs: search, set aside what does not hold, and settle conflicts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from deskhand.context.answers.answerability import ANSWER_THRESHOLD, DocAnswer, find_answer
from deskhand.context.answers.plain_text import as_sent, without_tables
from deskhand.context.applicability import why_inapplicable, why_outdated, why_stale, why_uncertain
from deskhand.context.conflict_resolution import Side, resolve
from deskhand.context.conflicts import disagreements, positions, repeats
from deskhand.context.extraction import first_match, typed
from deskhand.context.request import ContextRequest, FetchResult
from deskhand.context.search.hits import Hit, id_of, text_of
from deskhand.context.search.tenant_index import TenantIndex
from deskhand.domain.audience import INTERNAL, audience, may_see
from deskhand.domain.evidence import Evidence
from deskhand.domain.models import Encoder, Reranker
from deskhand.workspace.playbooks import DocsNeed, answers_ticket

RETRIEVED = 10
# More than are reported, because some turn out to be expired or for someone else.
_SEARCHED = 20
_RIVALS = 4
_LINKS_FOLLOWED = 3


@dataclass(frozen=True)
class DocFinder:
    shelf: TenantIndex
    encoder: Encoder
    reranker: Reranker
    default_language: str
    translates: bool

    def fetch(self, name: str, need: DocsNeed, inquiry: ContextRequest) -> FetchResult:
        haul, audiences = FetchResult(name), _audiences(need, inquiry)
        query = need.query or inquiry.text
        hits = self.shelf.search(query, audiences, _SEARCHED)
        hits = self._in_force(hits, audiences, inquiry, haul)[:RETRIEVED]
        if not need.internal:
            haul.retrieved = [hit.document.info.id for hit in hits]
        if need.extract and hits:
            linked = self._linked(hits[0], audiences, inquiry)
            hits += [hit for hit in linked if id_of(hit) not in set(map(id_of, hits))]
        usable = [hit for hit in hits if self._is_usable(hit, need, inquiry, haul)]
        if need.extract:
            self._extract(re.compile(need.extract, re.IGNORECASE), usable, inquiry, haul)
        else:
            self._answer(query, _distinct(usable, haul), audiences, inquiry, haul)
        if haul.evidence or haul.missing:
            return haul
        if any(each.why.startswith("stale") for each in haul.candidates):
            return haul.lack("stale", "the docs that match are older than the playbook allows")
        return haul.lack("not_found", "no doc that this sender may see settles it")

    def explaining(self, code: str, inquiry: ContextRequest) -> Evidence | None:
        """The doc that explains an error code."""
        audiences = inquiry.profile.audiences
        hits = self._in_force(
            self.shelf.mentioning(code, audiences), audiences, inquiry, FetchResult("")
        )
        return self._evidence("", hits[0], text_of(hits[0])) if hits else None

    def _in_force(
        self,
        hits: Sequence[Hit],
        audiences: frozenset[str],
        inquiry: ContextRequest,
        haul: FetchResult,
    ) -> list[Hit]:
        kept = []
        for hit in hits:
            info = hit.document.info
            why = why_outdated(info, inquiry) or why_inapplicable(info, inquiry)
            if why := why or self._why_superseded(info.id, audiences, inquiry):
                haul.drop(info.id, why, hit.score)
            else:
                kept.append(hit)
        return kept

    def _why_superseded(
        self, id: str, audiences: frozenset[str], inquiry: ContextRequest
    ) -> str | None:
        for successor in self.shelf.successors(id):
            has_begun = not successor.valid_from or successor.valid_from <= inquiry.now.date()
            applies = not why_inapplicable(successor, inquiry)
            if has_begun and applies and may_see(audiences, successor.audience):
                return f"superseded by {successor.id}"
        return None

    def _is_usable(
        self, hit: Hit, need: DocsNeed, inquiry: ContextRequest, haul: FetchResult
    ) -> bool:
        why = why_stale(hit.document.info.updated_at, need.max_age, inquiry.now)
        if answers_ticket(need) and not self.translates and self._language(hit) != inquiry.language:
            why = why or "in another language"
        if why:
            haul.drop(id_of(hit), why, hit.score)
        return not why

    def _linked(self, hit: Hit, audiences: frozenset[str], inquiry: ContextRequest) -> list[Hit]:
        linked = self._in_force(
            self.shelf.linked(hit, audiences), audiences, inquiry, FetchResult("")
        )
        return linked[:_LINKS_FOLLOWED]

    def _answer(
        self,
        query: str,
        hits: list[Hit],
        audiences: frozenset[str],
        inquiry: ContextRequest,
        haul: FetchResult,
    ) -> None:
        answer = find_answer(query, hits, self.encoder, self.reranker)
        while answer and (losers := self._settle(query, answer, hits, inquiry, haul)):
            hits = [hit for hit in hits if id_of(hit) not in losers]
            answer = find_answer(query, hits, self.encoder, self.reranker)
        for hit in hits:
            if not answer or id_of(hit) != id_of(answer.hit):
                haul.drop(id_of(hit), "ranked lower", hit.score)
            elif haul.missing:
                haul.drop(id_of(hit), "contradicted, and nothing settles it", hit.score)
            elif answer.confidence < ANSWER_THRESHOLD:
                why = f"closest, but unlikely to answer ({answer.confidence:.0%})"
                haul.drop(id_of(hit), why, hit.score)
            elif doubt := why_uncertain(hit.document.info, inquiry):
                haul.lack("ambiguous", doubt).drop(id_of(hit), doubt, hit.score)
            else:
                text = without_tables(answer.text)
                evidence = self._evidence(haul.need, hit, text, passage=answer.passages[0])
                haul.keep(evidence, f"answers ({answer.confidence:.0%})", hit.score)
                for linked in self._linked(hit, audiences, inquiry):
                    related = self._evidence(haul.need, linked, text_of(linked))
                    haul.support(related, f"linked from {id_of(hit)}")

    def _settle(
        self,
        query: str,
        answer: DocAnswer,
        hits: Sequence[Hit],
        inquiry: ContextRequest,
        haul: FetchResult,
    ) -> set[str]:
        """Records any conflict about the answer, and returns the ids of the docs that lost it."""
        if answer.hit.is_remote and answer.confidence < ANSWER_THRESHOLD:
            return set()
        others = [hit for hit in hits if id_of(hit) != id_of(answer.hit)][:_RIVALS]
        found = disagreements(query, answer.text, others, self.encoder)
        if not found:
            return set()
        docs = [answer.hit, *(each.rival for each in found)]
        said = [found[0].ours, *(each.theirs for each in found)]
        texts = (each.text for each in said)
        sides: list[Side] = list(zip(docs, texts, positions(said), strict=True))
        winners = resolve(sides, inquiry, haul)
        return {id_of(hit) for hit, _, _ in sides} - set(winners) if winners else set()

    def _extract(
        self,
        pattern: re.Pattern[str],
        hits: Sequence[Hit],
        inquiry: ContextRequest,
        haul: FetchResult,
    ) -> None:
        stated: dict[str, Evidence] = {}
        sides: list[Side] = []
        for hit in hits:
            if found := first_match(pattern, hit):
                text, match = found
                values = {name: typed(value) for name, value in match.groupdict().items()}
                stated[id_of(hit)] = self._evidence(haul.need, hit, text, **values)
                sides.append((hit, match[0], str(values).casefold()))
            else:
                haul.drop(id_of(hit), "does not state it", hit.score)
        agreeing = resolve(sides, inquiry, haul) if sides else []
        for hit, _, _ in sides:
            if agreeing[:1] == [id_of(hit)] and (
                doubt := why_uncertain(hit.document.info, inquiry)
            ):
                haul.lack("ambiguous", doubt).drop(id_of(hit), doubt, hit.score)
            elif agreeing[:1] == [id_of(hit)]:
                haul.keep(stated[id_of(hit)], "states it", hit.score)
            elif id_of(hit) in agreeing:
                haul.drop(id_of(hit), f"agrees with {agreeing[0]}", hit.score)
            elif not agreeing:
                haul.drop(id_of(hit), "contradicted, and nothing settles it", hit.score)

    def _language(self, hit: Hit) -> str:
        return re.split("[-_]", hit.document.info.language or self.default_language)[0].lower()

    def _evidence(self, need: str, hit: Hit, text: str, /, **values: JsonValue) -> Evidence:
        info = hit.document.info
        return Evidence(
            kind="doc",
            source_id=info.id,
            version=hit.document.version,
            time=info.updated_at,
            authority=info.authority,
            audience=info.audience,
            need=need,
            title=info.title,
            url=info.url,
            language=self._language(hit),
            text=as_sent(text),
            values=values,
        )


def _audiences(need: DocsNeed, inquiry: ContextRequest) -> frozenset[str]:
    if need.internal:
        return frozenset({INTERNAL, audience("team", inquiry.team)})
    return inquiry.profile.audiences


def _distinct(hits: Sequence[Hit], haul: FetchResult) -> list[Hit]:
    """Only docs that the reader may see get here, so merging cannot widen an audience."""
    kept: list[Hit] = []
    for hit in hits:
        if twin := next((each for each in kept if repeats(each, hit)), None):
            haul.drop(id_of(hit), f"repeats {id_of(twin)}", hit.score)
        else:
            kept.append(hit)
    return kept
