"""Picks the passage that best answers a message, and says how sure that is."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from deskhand.context.answers.confidence import (
    ANSWER_THRESHOLD,
    RELEVANCE_ESTIMATE,
    AnswerModel,
    AnswerSignals,
    RelevanceEstimate,
)
from deskhand.context.answers.plain_text import as_sent
from deskhand.context.answers.question_types import SHORT_QUESTION, cannot_answer, was_sent
from deskhand.context.answers.quotes import Quote, best_rows, quote
from deskhand.context.answers.variants import on_named_subject, select_variant
from deskhand.context.search.hits import Hit, id_of, passage_hits, text_of
from deskhand.context.search.links import names_meant, names_of
from deskhand.context.search.query import Query
from deskhand.context.search.terms import terms
from deskhand.context.search.views import label_of
from deskhand.domain.models import Encoder, Reranker
from deskhand.inference.onnx.entailment import Entailment
from deskhand.text.markup.markdown import clip, readable, spelled_out, table
from deskhand.text.places import is_about_elsewhere, places_in
from deskhand.text.sentences import split_sentences

RERANKER_WEIGHT = 0.19
"""What one unit of the reranker's log-odds adds to a score. Chosen on the training threads."""

_MAX_RERANKED = 3
# In log-odds. The reranker seldom makes up for more, so a passage further behind is not read.
_RERANKED_WITHIN = 1.5
# In log-odds, this is certainty. The default reranker stays just below it.
_MAX_RELEVANCE = 12.0
_QUOTED_TOGETHER_WITHIN = 1.0
_SAME_POINT_WITHIN = 2.0
_MAX_SENTENCES_COMPARED = 8
_LIST_OR_TABLE = re.compile(r"[-*|#]|\d+[.)]")
_MAX_LEAD = 6.0
_PARAPHRASE = 0.75
_QUESTION_LENGTH, _PASSAGE_LENGTH = 400, 900


@dataclass(frozen=True)
class DocAnswer:
    matches: list[Hit]
    """One passage each, best first. The answer comes from the first."""
    quote: Quote
    signals: AnswerSignals
    confidence: float
    options: tuple[str, ...]
    """If there are any, the answer depends on which of these the customer has."""

    @property
    def hit(self) -> Hit:
        return self.matches[0]


@dataclass(frozen=True)
class Answerer:
    encoder: Encoder
    reranker: Reranker
    entailment: Entailment
    model: AnswerModel
    estimate: RelevanceEstimate | None = RELEVANCE_ESTIMATE
    """Without one, the reranker reads every answer."""

    def answer(self, query: Query, hits: Sequence[Hit]) -> DocAnswer | None:
        matches = [e for e in on_named_subject(query, passage_hits(hits)) if _may_answer(query, e)]
        if not matches or not terms(query.text) or not any(each.is_related for each in matches):
            return None
        matches, relevance = self._reranked(query, matches)
        (best, *others), options, alternatives = select_variant(query, matches)
        close = (e for e in others if best.score - e.score < _QUOTED_TOGETHER_WITHIN)
        runners_up = [each.passage for each in close if id_of(each) == id_of(best)]
        found = quote(query.text, best.document.passages, best.passage, runners_up)
        # Nothing is left of a passage that only points to a link which the customer cannot open.
        if found is None or not as_sent(found.text):
            return None
        # A follow-up is read alone for this, or the old topic's passage would seem to answer it.
        judged, known = (best, None) if query.earlier_questions else (matches[0], relevance)
        signals = self._with_relevance(_search_signals(query, best, others), query, judged, known)
        confidence = self.model.confidence(signals)
        if cannot_answer(query, found, best):
            confidence = min(confidence, 0.5)
        elif was_sent(query, found.text) and not _LIST_OR_TABLE.match(found.text):
            found = replace(found, text=self._to_the_point(query, found.text))
        return DocAnswer([best, *alternatives, *others], found, signals, confidence, options)

    def _to_the_point(self, query: Query, quoted: str) -> str:
        """Of a passage that the customer has had already, the sentences that bear on this."""
        sentences = [each for each in split_sentences(quoted) if not _LIST_OR_TABLE.match(each)]
        if not 0 < len(sentences) <= _MAX_SENTENCES_COMPARED or table(quoted):
            return quoted
        odds = self.reranker.score([(query.text, readable(each)) for each in sentences])
        kept = sorted(odds.argsort()[::-1][:2])
        return " ".join(sentences[at] for at in kept if odds[at] >= odds.max() - _SAME_POINT_WITHIN)

    def _reranked(self, query: Query, matches: list[Hit]) -> tuple[list[Hit], float | None]:
        """The matches in their new order, and the reranker's log-odds for the first, if it ran."""
        close = [
            e for e in matches[:_MAX_RERANKED] if matches[0].score - e.score < _RERANKED_WITHIN
        ]
        # It reads too little of a long ticket to know the doc better than the words do.
        if len(close) == 1 or len(query.text) > SHORT_QUESTION:
            return matches, None
        odds = self._relevance(query.with_last_question, close)
        order = sorted(
            range(len(close)), key=lambda at: -close[at].score - RERANKER_WEIGHT * odds[at]
        )
        return [*(close[at] for at in order), *matches[len(close) :]], odds[order[0]]

    def _with_relevance(
        self, signals: AnswerSignals, query: Query, judged: Hit, known: float | None
    ) -> AnswerSignals:
        """Skips the reranker for a long ticket where its score would not change the decision.

        A short question is always read. That costs less and tells more, and reviews calibrate the
        confidence in suggestions too.
        """

        def given(relevance: float) -> AnswerSignals:
            of_follow_up = relevance if query.earlier_questions else 0.0
            return signals._replace(relevance=relevance, follow_up_relevance=of_follow_up)

        def is_draft(relevance: float) -> bool:
            return self.model.confidence(given(relevance)) >= ANSWER_THRESHOLD

        if len(query.text) > SHORT_QUESTION and self.estimate:
            if not is_draft(_MAX_RELEVANCE):
                return signals
            intercept, slope, margin = self.estimate
            expected = intercept + slope * signals.similarity_in_context
            # A follow-up's cosine is partly with the earlier turns, so it predicts nothing.
            if not query.earlier and is_draft(expected - margin):
                return given(expected)
        return given(self._relevance(query.text, [judged])[0] if known is None else known)

    def _relevance(self, question: str, matches: Sequence[Hit]) -> list[float]:
        question = clip(" ".join(question.split()), _QUESTION_LENGTH)
        pairs = [(question, self._reranker_text(question, each)) for each in matches]
        return list(self.reranker.score(pairs).tolist())

    def _reranker_text(self, question: str, hit: Hit) -> str:
        text = text_of(hit)
        if parsed := table(text):
            text = ". ".join(spelled_out(parsed[0], row) for row in best_rows(question, *parsed))
        label = label_of(hit.document.info.title, hit.document.passages[hit.passage])
        parts = [*self._approved_question(question, hit), label, readable(text)]
        return clip("\n".join(parts), _PASSAGE_LENGTH)

    def _approved_question(self, question: str, hit: Hit) -> list[str]:
        """A paraphrase of the question that a person answered with this passage, if any."""
        views, vectors = hit.document.views, hit.document.vectors
        approved = [
            at for at, v in enumerate(views) if v.kind == "approved" and v.passage == hit.passage
        ]
        if not approved:
            return []
        cosines = vectors[approved] @ self.encoder.encode_queries([question])[0]
        if cosines.max() < _PARAPHRASE:
            return []
        return [clip(views[approved[int(cosines.argmax())]].text, _QUESTION_LENGTH // 2)]


def _may_answer(query: Query, hit: Hit) -> bool:
    """To the models, delivery to Brazil reads just like delivery to France."""
    if not (query.places or query.focus):
        return True
    headings = hit.document.passages[hit.passage].headings
    text = "\n".join([hit.document.info.title, *headings, readable(text_of(hit))])
    if query.places and is_about_elsewhere(text, query.places):
        return False
    if places_in(query.focus):
        return bool(places_in(text))
    return not query.focus or not set(terms(query.focus)).isdisjoint(terms(text))


def _search_signals(query: Query, best: Hit, others: Sequence[Hit]) -> AnswerSignals:
    """Until the reranker has read the passage, its odds are even."""
    return AnswerSignals(
        lead=_lead(best, others),
        relevance=0.0,
        follow_up_relevance=0.0,
        similarity_in_context=best.passages[0].similarity_in_context,
        log_terms=math.log(len(set(terms(query.text)))),
    )


def _lead(best: Hit, others: Sequence[Hit]) -> float:
    """A doc whose matching passage links to the best doc agrees with it, and is no rival."""
    best_of_each = {id_of(e): e for e in sorted([best, *others], key=lambda each: each.score)}
    own_score, own_names = best_of_each.pop(id_of(best)).score, set(names_of(best.document.info))
    rivals = [
        hit.score
        for hit in best_of_each.values()
        if all(
            own_names.isdisjoint(names_meant(hit.document.info, link))
            for link in hit.document.passages[hit.passage].links
        )
    ]
    return own_score - float(np.logaddexp.reduce([own_score - _MAX_LEAD, *rivals]))
