import pytest

from deskhand.domain.models import LlmSettings
from deskhand.inference.grounding.check import Grounder
from deskhand.inference.grounding.premises import Premises
from deskhand.inference.grounding.sources import Sources
from deskhand.inference.grounding.tokens import tokenize
from deskhand.inference.llm.assistant import Assistant
from deskhand.inference.onnx.entailment import OnnxEntailment
from tests.support.llm_servers import Ledger, real_server

pytestmark = pytest.mark.slow

POLICY = (
    "You can return an unopened item within 30 days of delivery. "
    "Refunds reach your card in 5 business days."
)


@pytest.fixture(scope="module")
def assistant():
    with real_server() as (url, model):
        roles = ("draft", "rewrite", "judge")
        settings = LlmSettings(url=url, small={"name": model}, roles=roles, timeout="3m")
        yield Assistant(settings, Ledger())


@pytest.fixture(scope="module")
def grounder(encoder):
    return Grounder(encoder, OnnxEntailment())


def test_a_faithful_draft_passes_the_verifier(assistant, grounder):
    llm = assistant.session("shop")
    draft = llm.draft("When will my refund reach my card?", [POLICY], "en").text
    assert "5 business days" in draft
    assert grounder.check(draft, [POLICY]).grounded
    [call] = llm.calls
    assert call.input_tokens > call.output_tokens > 0


def test_an_invented_fee_reaches_the_verifier_and_is_caught(assistant, encoder):
    draft = assistant.session("shop").draft("Is there a restocking fee?", [POLICY], "en")
    claim = next(each for each in tokenize(draft.text) if "fee" in each.text)
    premise = Premises(Sources([POLICY]), encoder).of(claim).narrow
    assert OnnxEntailment().judge([(premise, claim.text)])[0].entailed < 0.5


def test_a_ticket_is_rewritten_as_a_query(assistant):
    assert "kettle" in assistant.session("shop").rewrite("my kettle wont turn on")


def test_a_model_too_small_to_judge_gives_no_verdict(assistant):
    llm = assistant.session("shop")
    assert llm.judge("You have 90 days.", [POLICY]) is None
    [call] = llm.calls
    assert call.output
    assert call.error == "invalid output: cut off before its end"
