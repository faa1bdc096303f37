"""Checks that the sources that an action cites, and the team that it names, exist."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from deskhand.domain.actions import Action, Assign, Call, Escalate, Reply, passage_id
from deskhand.domain.evidence import Evidence
from deskhand.handlers.verify.checks import Fault


def citations(action: Action, evidence: Iterable[Evidence]) -> Iterator[Fault]:
    known = {each.source_id for each in evidence}
    for id in action.citations if isinstance(action, Reply | Call) else ():
        if id not in known:
            yield f"it cites {id}, which is not in the evidence", None


def sentence_citations(reply: Reply, offered: Iterable[Evidence]) -> Iterator[Fault]:
    """The other checks look at a reply's `citations`, so a sentence may cite nothing else."""
    known = {passage_id(each) for each in offered if each.source_id in reply.citations}
    for cited in dict.fromkeys(id for each in reply.sentences for id in each.passages):
        if cited not in known:
            yield f"it cites a passage of {cited.source_id} that it may not answer from", None


def current(
    action: Action, evidence: Iterable[Evidence], doc_versions: Mapping[str, str]
) -> Iterator[Fault]:
    cited = action.citations if isinstance(action, Reply | Call) else ()
    docs = {e.source_id: e.version for e in evidence if e.kind == "doc" and e.source_id in cited}
    for id, version in docs.items():
        if doc_versions.get(id) != version:
            yield f"{id} has changed, was removed, or is closed to the recipient", None


def team(action: Action, teams: Collection[str]) -> Iterator[Fault]:
    if isinstance(action, Assign | Escalate) and action.team not in teams:
        yield f"there is no team called {action.team}", None
