import pytest

from deskhand.domain.errors import InputError
from deskhand.inference.grounding.check import Grounder
from deskhand.inference.onnx.entailment import OnnxEntailment

ORDER = {
    "order_id": "A-10482",
    "status": "shipped",
    "placed_at": "2026-03-02T10:15:00Z",
    "shipped_at": "2026-03-04",
    "total": 84.5,
    "shipping_fee": 4.9,
    "currency": "EUR",
    "carrier": "DHL",
    "giftWrapped": False,
    "is_insured": True,
    "signature_required": None,
}
BRANCH = {
    "address": "18 Mill Street",
    "hours": {"Monday": "9:0-17:0", "Tuesday": "9:0-17:0", "Wednesday": "9:0-20:30"},
    "services": {"WiFi": "no", "Repairs": True, "Parking": {"street": False, "garage": True}},
}


@pytest.fixture(scope="module")
def grounder(encoder):
    return Grounder(encoder, OnnxEntailment())


@pytest.mark.parametrize(
    ("record", "reply"),
    [
        (ORDER, "Order A-10482 was placed on March 2 and shipped on 4 March 2026 with DHL."),
        (ORDER, "The total is €84.50, including a shipping fee of €4.90."),
        (ORDER, "It is insured but not gift-wrapped."),
        (ORDER, "It is not clear whether a signature is required."),
        (BRANCH, "We are at 18 Mill Street."),
        (BRANCH, "We open Monday to Tuesday from 9 am to 5 pm, and Wednesday 9:00-20:30."),
        (BRANCH, "We are open three days a week and closed on weekends."),
        (BRANCH, "We offer repairs and garage parking, but no Wi-Fi or street parking."),
        (BRANCH, "WiFi and street parking are not available."),
    ],
)
def test_true_claims_pass(grounder, record, reply):
    assert grounder.check(reply, [record]).unsupported == ()


@pytest.mark.parametrize(
    ("record", "reply", "reason"),
    [
        (ORDER, "It shipped on 2 March 2026.", "the evidence has 2026-03-04"),
        (ORDER, "The total is €4.90.", "the evidence has 84.5"),
        (ORDER, "The total is $84.50.", "not in the evidence"),
        (ORDER, "It is insured and gift wrapped.", "“gift wrapped” as false"),
        (ORDER, "It is uninsured.", "“is insured” as true"),
        (ORDER, "No signature is required.", "“signature required” empty"),
        (ORDER, "Your order has not shipped yet.", "shipped"),
        (ORDER, "Your order shipped with Hermes.", "hermes"),
        (BRANCH, "We are open Monday to Wednesday from 9 am to 5 pm.", "20:30 for Wednesday"),
        (BRANCH, "We are open daily.", "no hours for Thursday"),
        (BRANCH, "We are closed on Mondays.", "17:00 for Monday"),
        (BRANCH, "There is Wi-Fi.", "“wifi” as false"),
        (BRANCH, "Street and garage parking are available.", "“street” as false"),
        (BRANCH, "We have no Wi-Fi or repairs.", "“repairs” as true"),
    ],
)
def test_false_claims_are_blocked_with_the_field(grounder, record, reply, reason):
    assert reason in " ".join(each.reason for each in grounder.check(reply, [record]).unsupported)


def test_a_stray_word_in_each_sentence_does_not_pile_up(encoder):
    lexical = Grounder(encoder, None)
    sentences = [
        "Order A-10482 has shipped safely and swiftly.",
        "The carrier is DHL, a large courier.",
        "It is insured against mishaps on the journey.",
        "The total is €84.50, a modest sum.",
        "The shipping fee is €4.90, a flat tariff.",
        "It was placed on March 2, a busy morning.",
        "The status is shipped, a welcome update.",
        "The currency is EUR, a familiar money.",
        "The order id is A-10482, a handy label.",
    ]
    assert lexical.check(" ".join(sentences), [ORDER]).grounded


def test_endless_nesting_is_refused(grounder):
    record = {}
    record["self"] = record
    with pytest.raises(InputError, match="nested"):
        grounder.check("Hello", [record])
