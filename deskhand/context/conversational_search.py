"""Searches for a follow-up in its conversation, and if that fails as a question by itself."""

import math
from collections.abc import Callable
from dataclasses import replace

from deskhand.context.answers.question_types import was_sent
from deskhand.context.request import ContextRequest, FetchResult
from deskhand.context.search.follow_ups import standalone
from deskhand.context.search.query import Query
from deskhand.domain.evidence import Candidate
from deskhand.domain.models import Encoder
from deskhand.text.places import places_in

_MIN_RELEVANCE = 0.0
# A second search is a second chance to be wrong, so its answer must be surer than the first's.
_SURE_OF_ANOTHER_DOC, _SURE_OF_THE_SAME_DOC = 0.8, 0.9
_AGREED_RANKS = 2

Search = Callable[[Query], FetchResult]


def search_in_conversation(
    search: Search, query: Query, request: ContextRequest, encoder: Encoder
) -> FetchResult:
    alone = standalone(query, request.utterances[0].move == "likewise", encoder)
    # If we have not answered yet, the earlier turns are only an unrelated request.
    is_aside = all(each.author == "customer" for each in query.earlier)
    if alone and is_aside and (alone.focus or alone.text in query.text):
        query, alone = alone, None
    result = search(replace(query, focus=alone.focus) if alone else query)
    # Earlier turns can rank a passage first although it is irrelevant to this message.
    if alone and (alone.focus or _relevance(result) < _MIN_RELEVANCE):
        second = search(alone)
        if _agrees(second, result, _ranks_trusted(alone, query, request, result)):
            result = second if alone.focus or _is_better(second, result) else result
    if request.general_question and not result.evidence:
        general = search(Query(request.general_question))
        return general if _agrees(general, result, _AGREED_RANKS) else result
    return result


def _agrees(second: FetchResult, first: FetchResult, ranks: int) -> bool:
    """Whether its answer is from a doc that the first search ranked high as well."""
    return any(each.source_id in first.retrieved[:ranks] for each in second.evidence)


def _ranks_trusted(alone: Query, query: Query, request: ContextRequest, first: FetchResult) -> int:
    """How many of the first search's top docs the second search's answer may come from.

    With no subject, "what documents do you need?" gets a confident answer about anything.
    """
    if alone.focus:
        # Another country often has a doc of its own, which the conversation does not favour.
        return _AGREED_RANKS + 1 if places_in(alone.text) else 1
    has_subject = alone.text not in query.text or request.turns_to_new_subject
    # The passage that was just sent resembles the conversation, and so takes first place.
    is_crowded_out = any(was_sent(query, each.text) for each in first.suggestions[:1])
    return _AGREED_RANKS if has_subject or is_crowded_out else 1


def _is_better(second: FetchResult, first: FetchResult) -> bool:
    if first.evidence:
        return _relevance(second) > _relevance(first)
    if (answer := _answer(second)) is None or _relevance(second) < _MIN_RELEVANCE:
        return False
    is_same_doc = answer.source_id in first.retrieved[:1]
    return (answer.confidence or 0) >= (
        _SURE_OF_THE_SAME_DOC if is_same_doc else _SURE_OF_ANOTHER_DOC
    )


def _answer(result: FetchResult) -> Candidate | None:
    return next((each for each in result.candidates if each.kept and each.signals), None)


def _relevance(result: FetchResult) -> float:
    """The reranker's log-odds that the answer is relevant to the query's own words."""
    answer = _answer(result)
    return answer.signals["relevance"] if answer else -math.inf
