import pytest

from deskhand.domain.evidence import Candidate, CandidateCause


@pytest.mark.parametrize(
    ("kept", "why", "cause", "confidence"),
    [
        (True, "answers (91%)", CandidateCause.KEPT, 0.91),
        (True, "stale session", CandidateCause.KEPT, None),
        (False, "closest, but unlikely to answer (7%)", CandidateCause.LOW_CONFIDENCE, 0.07),
        (False, "past the size budget", CandidateCause.OVER_BUDGET, None),
        (False, "ranked lower", CandidateCause.OUTRANKED, None),
        (False, "repeats returns", CandidateCause.DUPLICATE, None),
        (False, "agrees with returns", CandidateCause.DUPLICATE, None),
        (False, "does not state it", CandidateCause.NO_MATCH, None),
        (False, "contradicted, and nothing settles it", CandidateCause.CONTRADICTED, None),
        (False, "stale: undated", CandidateCause.STALE, None),
        (False, "for another region", CandidateCause.NOT_APPLICABLE, None),
    ],
)
def test_a_candidate_stored_without_a_cause_gets_one(kept, why, cause, confidence):
    stored = {"need": "policy", "source_id": "refunds", "kept": kept, "why": why}

    candidate = Candidate.model_validate(stored)

    assert (candidate.cause, candidate.confidence) == (cause, confidence)


def test_a_stated_cause_is_not_read_from_the_wording():
    cause = CandidateCause.NOT_APPLICABLE

    candidate = Candidate(need="n", source_id="s", kept=False, cause=cause, why="stale-bread")

    assert Candidate.model_validate_json(candidate.model_dump_json()).cause == cause
