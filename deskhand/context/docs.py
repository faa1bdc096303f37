"""Meets a need from the docs: search, set aside what does not hold, and settle conflicts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from pydantic import JsonValue

from deskhand.context.answers.answerer import Answerer, DocAnswer
from deskhand.context.answers.confidence import ANSWER_THRESHOLD, DEFAULT_MODEL
from deskhand.context.answers.plain_text import as_sent, without_tables
from deskhand.context.answers.suggestions import suggested_quotes
from deskhand.context.applicability import why_inapplicable, why_outdated, why_stale, why_uncertain
from deskhand.context.conflict_resolution import Side, resolve
from deskhand.context.conflicts import disagreements, without_duplicates
from deskhand.context.conversational_search import search_in_conversation
from deskhand.context.doc_evidence import doc_evidence
from deskhand.context.extraction import first_match, typed
from deskhand.context.request import ContextRequest, FetchResult
from deskhand.context.search.hits import Hit, id_of, passage_hits, ranked, text_of
from deskhand.context.search.protocol import DocSearch
from deskhand.context.search.query import Query
from deskhand.domain.audience import INTERNAL, audience, may_see
from deskhand.domain.evidence import MAX_SUGGESTIONS, CandidateCause, Evidence
from deskhand.workspace.playbooks import DocsNeed, answers_ticket

RETRIEVED = 10
# More than are reported, because some turn out to be expired or for someone else.
_SEARCH_LIMIT = 20
_MAX_COMPARED_DOCS = 4
_MAX_LINKS_FOLLOWED = 3
_UNSETTLED = "contradicted, and nothing settles it"


@dataclass(frozen=True)
class DocFinder:
    index: DocSearch
    answerer: Answerer
    default_language: str
    translates: bool

    def fetch(self, name: str, need: DocsNeed, request: ContextRequest) -> FetchResult:
        """For one need by itself. A batch uses `start`, so that its searches run in groups."""
        return self._search_in_conversation(name, need, request, self._query(need, request))

    def start(
        self, name: str, need: DocsNeed, request: ContextRequest
    ) -> Callable[[], FetchResult]:
        """Tells the index which search to expect. The function returned does the fetch."""
        query = self._query(need, request)
        # A follow-up may be rewritten before it is searched for.
        if not query.earlier:
            self.index.expect(query, _audiences(need, request), _SEARCH_LIMIT)
        return partial(self._search_in_conversation, name, need, request, query)

    def _search_in_conversation(
        self, name: str, need: DocsNeed, request: ContextRequest, query: Query
    ) -> FetchResult:
        search = partial(self._search, name, need, request)
        if need.query or not answers_ticket(need) or request.language != "en":
            return search(query)
        return search_in_conversation(search, query, request, self.answerer.encoder)

    def _search(
        self, name: str, need: DocsNeed, request: ContextRequest, query: Query
    ) -> FetchResult:
        result, audiences = FetchResult(name), _audiences(need, request)
        hits = self.index.search(query, audiences, _SEARCH_LIMIT)
        hits = self._applicable(hits, audiences, request, result)[:RETRIEVED]
        retrieved = list(map(id_of, hits))
        if need.extract and hits:
            linked = self._linked(hits[0], audiences, request)
            hits += [hit for hit in linked if id_of(hit) not in retrieved]
        usable = [hit for hit in hits if self._is_usable(hit, need, request, result)]
        answer = None
        if need.extract:
            self._extract(re.compile(need.extract, re.IGNORECASE), usable, request, result)
        else:
            usable = without_duplicates(usable, result)
            finder = self if answers_ticket(need) else self._uncalibrated()
            answer = finder._answer(query, usable, audiences, request, result)
        if not need.internal:
            result.retrieved = sorted(
                retrieved, key=lambda id: not answer or id != id_of(answer.hit)
            )
            self._suggest(query, hits, answer, request, result)
        if result.evidence or result.missing:
            return result
        if any(each.cause is CandidateCause.STALE for each in result.candidates):
            return result.lack("stale", "the docs that match are older than the playbook allows")
        return result.lack("not_found", "no doc that this sender may see settles it")

    def explaining(self, code: str, request: ContextRequest) -> Evidence | None:
        """The doc that explains an error code."""
        audiences = request.profile.audiences
        hits = self._applicable(
            self.index.mentioning(code, audiences), audiences, request, FetchResult("")
        )
        return self._evidence("", hits[0], text_of(hits[0])) if hits else None

    def _uncalibrated(self) -> "DocFinder":
        """Reviews of answers to customers say nothing about a playbook's own lookups."""
        return replace(self, answerer=replace(self.answerer, model=DEFAULT_MODEL))

    def _query(self, need: DocsNeed, request: ContextRequest) -> Query:
        if need.query:
            return Query(need.query)
        is_english, audiences = request.language == "en", _audiences(need, request)
        text = self.index.corrected(request.text, audiences) if is_english else request.text
        return Query(text, request.earlier)

    def _applicable(
        self,
        hits: Sequence[Hit],
        audiences: frozenset[str],
        request: ContextRequest,
        result: FetchResult,
    ) -> list[Hit]:
        kept = []
        for hit in hits:
            info = hit.document.info
            why = why_outdated(info, request) or why_inapplicable(info, request)
            if why := why or self._why_superseded(info.id, audiences, request):
                result.note(info.id, CandidateCause.NOT_APPLICABLE, why, hit.score)
            else:
                kept.append(hit)
        return kept

    def _why_superseded(
        self, id: str, audiences: frozenset[str], request: ContextRequest
    ) -> str | None:
        for successor in self.index.successors(id):
            has_begun = not successor.valid_from or successor.valid_from <= request.now.date()
            applies = not why_inapplicable(successor, request)
            if has_begun and applies and may_see(audiences, successor.audience):
                return f"superseded by {successor.id}"
        return None

    def _is_usable(
        self, hit: Hit, need: DocsNeed, request: ContextRequest, result: FetchResult
    ) -> bool:
        if why := why_stale(hit.document.info.updated_at, need.max_age, request.now):
            result.note(id_of(hit), CandidateCause.STALE, why, hit.score)
            return False
        if answers_ticket(need) and not self.translates and self._language(hit) != request.language:
            result.note(id_of(hit), CandidateCause.NOT_APPLICABLE, "in another language", hit.score)
            return False
        return True

    def _linked(self, hit: Hit, audiences: frozenset[str], request: ContextRequest) -> list[Hit]:
        linked = self._applicable(
            self.index.linked(hit, audiences), audiences, request, FetchResult("")
        )
        return linked[:_MAX_LINKS_FOLLOWED]

    def _answer(
        self,
        query: Query,
        hits: list[Hit],
        audiences: frozenset[str],
        request: ContextRequest,
        result: FetchResult,
    ) -> DocAnswer | None:
        answer = self.answerer.answer(query, hits)
        while answer and (losers := self._resolve_conflicts(query, answer, request, result)):
            hits = [hit for hit in hits if id_of(hit) not in losers]
            answer = self.answerer.answer(query, hits)
        if answer:
            self._record(answer, audiences, request, result)
        for hit in hits:
            if not answer or id_of(hit) != id_of(answer.hit):
                result.note(id_of(hit), CandidateCause.OUTRANKED, "ranked lower", hit.score)
        return answer

    def _record(
        self,
        answer: DocAnswer,
        audiences: frozenset[str],
        request: ContextRequest,
        result: FetchResult,
    ) -> None:
        """Keeps the answer as evidence, or says why not."""
        hit, percent = answer.hit, f"{answer.confidence:.0%}"
        note = partial(result.note, id_of(hit), score=hit.score)
        if result.missing:
            note(CandidateCause.CONTRADICTED, _UNSETTLED)
        elif answer.confidence < ANSWER_THRESHOLD:
            why = f"closest, but unlikely to answer ({percent})"
            note(CandidateCause.LOW_CONFIDENCE, why, answer=answer)
        elif doubt := why_uncertain(hit.document.info, request):
            note(CandidateCause.NOT_APPLICABLE, doubt)
            result.lack("ambiguous", doubt)
        elif answer.options:
            doubt = f"the answer differs for {' and '.join(answer.options)}"
            note(CandidateCause.NOT_APPLICABLE, doubt)
            result.lack("ambiguous", doubt, answer.options)
        else:
            text, passage = without_tables(answer.quote.text), answer.quote.passages[0]
            result.evidence.append(self._evidence(result.need, hit, text, passage=passage))
            note(CandidateCause.KEPT, f"answers ({percent})", answer=answer)
            for linked in self._linked(hit, audiences, request):
                related = self._evidence(result.need, linked, text_of(linked))
                result.support(related, f"linked from {id_of(hit)}")

    def _resolve_conflicts(
        self, query: Query, answer: DocAnswer, request: ContextRequest, result: FetchResult
    ) -> set[str]:
        """Records any conflict about the answer, and returns the ids of the docs that lost it."""
        if answer.options:
            return set()
        best_of_each = {id_of(hit): hit for hit in reversed(answer.matches)}
        others = [hit for hit in answer.matches[1:] if best_of_each[id_of(hit)] is hit]
        sides = disagreements(query.text, answer, others[:_MAX_COMPARED_DOCS], self.answerer)
        winners = resolve(sides, request, result) if sides else []
        return {id_of(hit) for hit, _, _ in sides} - set(winners) if winners else set()

    def _suggest(
        self,
        query: Query,
        hits: Sequence[Hit],
        answer: DocAnswer | None,
        request: ContextRequest,
        result: FetchResult,
    ) -> None:
        """Docs in another language are suggested too, since the agent may be able to read them."""
        stale = {each.source_id for each in result.candidates if each.cause is CandidateCause.STALE}
        matches = passage_hits(hit for hit in hits if id_of(hit) not in stale)
        first = None
        if answer:
            foreign = [each for each in matches if self._language(each) != request.language]
            matches, first = answer.matches, answer.quote
            if foreign and not result.evidence and foreign[0].score > answer.hit.score:
                matches, first = ranked([*matches, *foreign]), None
        for hit, found in islice(suggested_quotes(query.text, matches, first), MAX_SUGGESTIONS):
            evidence = self._evidence(result.need, hit, "", passage=found.passages[0])
            result.suggestions.append(evidence.model_copy(update={"text": found.text}))
            if not result.missing and (doubt := _why_for_agents_only(hit, answer, request)):
                result.note(id_of(hit), CandidateCause.NOT_APPLICABLE, doubt, hit.score)

    def _extract(
        self,
        pattern: re.Pattern[str],
        hits: Sequence[Hit],
        request: ContextRequest,
        result: FetchResult,
    ) -> None:
        stated: dict[str, Evidence] = {}
        sides: list[Side] = []
        for hit in hits:
            if found := first_match(pattern, hit):
                text, match = found
                values = {name: typed(value) for name, value in match.groupdict().items()}
                stated[id_of(hit)] = self._evidence(result.need, hit, text, **values)
                sides.append((hit, match[0], str(values).casefold()))
            else:
                result.note(id_of(hit), CandidateCause.NO_MATCH, "does not state it", hit.score)
        agreeing = resolve(sides, request, result) if sides else []
        for hit, _, _ in sides:
            if agreeing[:1] == [id_of(hit)] and (
                doubt := why_uncertain(hit.document.info, request)
            ):
                result.lack("ambiguous", doubt).note(
                    id_of(hit), CandidateCause.NOT_APPLICABLE, doubt, hit.score
                )
            elif agreeing[:1] == [id_of(hit)]:
                result.keep(stated[id_of(hit)], "states it", hit.score)
            elif id_of(hit) in agreeing:
                result.note(
                    id_of(hit), CandidateCause.DUPLICATE, f"agrees with {agreeing[0]}", hit.score
                )
            elif not agreeing:
                result.note(id_of(hit), CandidateCause.CONTRADICTED, _UNSETTLED, hit.score)

    def _language(self, hit: Hit) -> str:
        return re.split("[-_]", hit.document.info.language or self.default_language)[0].lower()

    def _evidence(self, need: str, hit: Hit, text: str, /, **values: JsonValue) -> Evidence:
        return doc_evidence(need, hit.document, as_sent(text), self._language(hit), **values)


def _audiences(need: DocsNeed, request: ContextRequest) -> frozenset[str]:
    if need.internal:
        return frozenset({INTERNAL, audience("team", request.team)})
    return request.profile.audiences


def _why_for_agents_only(hit: Hit, answer: DocAnswer | None, request: ContextRequest) -> str | None:
    """An agent can find out whether such a passage applies. The language model would guess."""
    if answer and id_of(hit) in map(id_of, answer.matches[: len(answer.options)]):
        return f"the answer differs for {' and '.join(answer.options)}"
    return why_uncertain(hit.document.info, request)
