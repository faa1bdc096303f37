"""The checks that every action goes through, by the names that verdicts give them."""

from deskhand.handlers.checks import Check, grounding, sources, validity

CHECKS: dict[str, Check] = {
    "citations": sources.citations,
    "permitted": sources.permitted,
    "current": sources.current,
    "figures": grounding.sourced_figures,
    "team": validity.team,
    "complete": validity.complete,
}
