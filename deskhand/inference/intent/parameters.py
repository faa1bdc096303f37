"""Everything that training learns."""

from dataclasses import dataclass

from deskhand.inference.intent.classifier import Classifier
from deskhand.inference.intent.probabilities import ProbabilityModel
from deskhand.inference.intent.teams import TeamModel
from deskhand.inference.intent.tfidf import Lexicon


@dataclass(frozen=True)
class Parameters:
    encoder_name: str
    intents: tuple[str, ...]
    """The classifier's labels are these, then out of scope."""
    scarce_intents: tuple[str, ...]
    """Those with too few examples to test, which are never confident."""
    threshold: float
    usual_length: int
    """A ticket with more characters than this is also read sentence by sentence."""
    min_wording_score: float | None
    """Nearly every confident request scores higher by its wording. None if too few were seen."""
    lexicon: Lexicon
    classifier: Classifier
    probability_model: ProbabilityModel
    teams: TeamModel | None
    tuned_encoder: bytes | None
