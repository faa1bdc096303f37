"""A model-written help centre, with questions that it answers and questions that it does not."""

from unittest.mock import Mock

import numpy as np
import pytest

from deskhand.context.answers.answerer import Answerer
from deskhand.context.answers.confidence import ANSWER_THRESHOLD, DEFAULT_MODEL
from deskhand.context.answers.question_types import SHORT_QUESTION
from deskhand.context.search.index import DocIndex
from deskhand.context.search.indexing import index_documents
from deskhand.context.search.query import Query
from deskhand.domain.documents import Document
from deskhand.domain.payloads import Turn

ARTICLES = {
    "returns": """# Returns
We want you to love your bike gear. This page explains our returns policy.

## Time limit
You can return unused items within 30 days of delivery. Sale items can be returned within 14 days.

## How to send something back
To start a return:

1. Open **Orders** in your account.
2. Choose the item and select **Return**.
3. Print the prepaid label.
4. Drop the parcel at any post office.

## What cannot be returned
Helmets and nutrition products cannot be returned once opened.""",
    "refunds": """# Refunds
We refund to the original payment method. The money reaches you 5 to 7 working days after we
receive the parcel. Delivery charges are refunded only when the item was faulty.""",
    "shipping": """# Delivery options
| Service | Time | Price |
|---|---|---|
| Standard | 3 to 5 working days | 4.90 EUR |
| Express | next working day | 12.00 EUR |
| Freight, for complete bikes | 7 to 10 working days | 39.00 EUR |

Standard delivery is free on orders over 60 EUR.""",
    "countries": """# Where we deliver
We deliver to all EU countries, Norway, Switzerland and the United Kingdom. Outside the EU, the
recipient pays any customs duties.""",
    "tracking": """# Tracking a parcel
When your order leaves the warehouse we e-mail you a tracking link. It can take 24 hours before the
link shows any movement.""",
    "password": """# Resetting your password
Forgotten your password? It happens to all of us.

1. Select **Sign in**, then **Forgot password**.
2. Enter your e-mail address.
3. Follow the link that we send you. It is valid for 60 minutes.

Was this article helpful? Let us know.""",
    "delete-account": """# Closing your account
Go to Settings, then Privacy, and select Delete account. We erase your personal data within 30
days. Invoices are kept for ten years, as the law requires.""",
    "payment": """# Payment methods
We accept Visa, Mastercard, PayPal and bank transfer. We do not offer cash on delivery. Your card is
charged when the order ships.""",
    "warranty": """# Warranty
## Cover
Frames are guaranteed for five years and all other parts for two. Tyres, chains and brake pads wear
out and are not covered.

## Making a claim
Send photos of the fault and your order number to warranty@example.com. We reply within three
working days.""",
    "cancel": """# Cancelling an order
You can cancel an order until it is packed. Open Orders and select Cancel. After that, wait for the
parcel and return it.""",
    "address": """# Changing the delivery address
You can edit the address under Orders for two hours after buying. Later, ask the carrier to redirect
the parcel.""",
    "gift-cards": """# Gift cards
Gift cards come in values from 10 to 500 EUR and are valid for three years. Enter the card's code at
checkout. They cannot be exchanged for cash.""",
    "invoices": """# Invoices
Download a PDF invoice from Orders once the order has shipped. Businesses can add a VAT number under
Settings, Billing.""",
    "battery": """# E-bike battery care
## Charging
A full charge takes about four hours. Use only the supplied charger.

## Winter storage
Store the battery indoors at about 60% charge, and top it up every two months.

## Range
Expect 60 to 100 km from a charge, depending on hills and assistance level.""",
    "errors": """# Display error codes
| Code | Meaning | What to do |
|---|---|---|
| E-010 | The speed sensor has no signal | Line the spoke magnet up with the sensor |
| E-021 | The motor is too hot | Switch off for 20 minutes |
| E-035 | The battery is not seated | Remove the battery and click it in again |""",
    "sizing": """# Choosing a frame size
| Your height | Frame |
|---|---|
| 155 to 168 cm | S |
| 169 to 180 cm | M |
| 181 to 195 cm | L |

Between two sizes, choose the smaller one.""",
    "pairing": """# The app does not find my bike
PROBLEM
The app shows "No bike found" when you try to pair over Bluetooth.

CAUSE
The display is still paired with another phone.

SOLUTION
Hold the plus and minus buttons for ten seconds to clear old pairings. Then pair again in the app.

RELATED INFORMATION
See our other articles about the app.""",
    "club": """# Club membership
Club costs 29 EUR a year and gives free express delivery. It renews automatically. To end it, go to
Settings, Membership and switch off renewal.""",
    "faq": """# Common questions
Do you have a shop that I can visit?
Our showroom in Utrecht is open Tuesday to Saturday, 10:00 to 18:00.

Can I use two discount codes?
No. Only one code can be used for each order.

Do you match prices?
Yes, if an EU shop has the same item in stock for less.""",
    "damaged": """# Damaged on arrival
If a parcel arrives damaged, photograph the box and the item and tell us within 48 hours. We send a
replacement at no cost.""",
    "newsletter": """# Newsletter
To stop our marketing e-mails, select Unsubscribe at the foot of any of them. Order updates are
always sent.""",
    "assembly": """# Assembling your bike
Bikes arrive almost ready to ride.

## Step 1: Handlebar
Turn the handlebar straight and tighten both bolts to 6 Nm.

## Step 2: Pedals
Screw in the pedals. The left one tightens anticlockwise.

## Step 3: Tyres
Pump the tyres to 4 bar.""",
}

# A question, the article that answers it, and words that the answer must hold.
ANSWERED = [
    ("How long do I have to send something back?", "returns", "30 days"),
    ("how do i return a jacket that doesnt fit", "returns", "Drop the parcel"),
    ("Can I return a helmet I've already unboxed?", "returns", "Helmets"),
    ("What's the return window on sale items?", "returns", "14 days"),
    ("When will I get my money back?", "refunds", "5 to 7"),
    ("Refund\n\nHi, I posted my return on Monday. How long do refunds take?", "refunds", "5 to 7"),
    ("Do you refund the delivery charge too?", "refunds", "faulty"),
    ("How much is express shipping?", "shipping", "12.00"),
    ("How long does standard delivery take?", "shipping", "3 to 5"),
    ("Is there a minimum spend for free shipping?", "shipping", "60 EUR"),
    ("Do you ship to Norway?", "countries", "Norway"),
    ("Who pays customs for an order to the UK?", "countries", "recipient"),
    ("My tracking link shows nothing yet", "tracking", "24 hours"),
    ("How can I track my package?", "tracking", "tracking link"),
    ("I forgot my password", "password", "Follow the link"),
    ("Locked out\n\nHello, I can't remember my password. Help! Ann", "password", "Follow the link"),
    ("How long is the password reset link valid?", "password", "60 minutes"),
    ("Please tell me how to delete my account", "delete-account", "Privacy"),
    ("Can I pay with PayPal?", "payment", "PayPal"),
    ("When do you charge my card?", "payment", "ships"),
    ("Can I pay cash when it arrives?", "payment", "cash on delivery"),
    ("How long is the warranty on the frame?", "warranty", "five years"),
    ("My shifter broke after a year. How do I claim on the warranty?", "warranty", "photos"),
    ("Are brake pads covered by the guarantee?", "warranty", "not covered"),
    ("I ordered by mistake, can I cancel?", "cancel", "until it is packed"),
    ("I put the wrong address on my order, how do I change it?", "address", "two hours"),
    ("Do gift cards expire?", "gift-cards", "three years"),
    ("How do I redeem a gift voucher?", "gift-cards", "checkout"),
    ("Where can I get an invoice for my order?", "invoices", "PDF"),
    ("I need my company's VAT number on the bill", "invoices", "Billing"),
    ("How long does the battery take to charge?", "battery", "four hours"),
    ("I won't ride until spring. How should I store the battery?", "battery", "60%"),
    ("How far can the e-bike go on one charge?", "battery", "100 km"),
    ("My display says E-021, what does it mean?", "errors", "too hot"),
    ("Error E010\n\nThis came up on my commute today. What should I do?", "errors", "magnet"),
    ("What frame size for a height of 175 cm?", "sizing", "169 to 180"),
    ("I'm between two sizes, which should I take?", "sizing", "smaller"),
    ("The app says no bike found on my new phone", "pairing", "ten seconds"),
    ("Bluetooth won't connect to my bike", "pairing", "ten seconds"),
    ("How much is Club membership?", "club", "29 EUR"),
    ("How do I stop my membership from renewing?", "club", "switch off"),
    ("What are the showroom's opening hours?", "faq", "10:00"),
    ("Can I combine discount codes?", "faq", "Only one"),
    ("I found it cheaper elsewhere, will you match the price?", "faq", "in stock"),
    ("The box was crushed and my lamp arrived broken. What now?", "damaged", "48 hours"),
    ("How do I stop getting your marketing emails?", "newsletter", "Unsubscribe"),
    ("How do I assemble my new bike?", "assembly", "4 bar"),
    ("Which way does the left pedal tighten?", "assembly", "anticlockwise"),
]

ON_TOPIC = [
    "Can I return an item at your partner's store in Berlin?",
    "Why was my refund 10 EUR less than I paid?",
    "Can I choose a delivery time slot?",
    "Which courier company do you use?",
    "Is your delivery carbon neutral?",
    "My parcel says delivered but it is not here",
    "What are the rules for password length?",
    "How do I turn on two-factor authentication?",
    "How do I merge two accounts?",
    "How do I change the e-mail address on my account?",
    "Can I pay in monthly instalments?",
    "Why was my card declined?",
    "Does the warranty transfer to a second owner?",
    "Can I buy an extended warranty?",
    "Why did you cancel my order?",
    "Can I add an item to my order?",
    "I lost my gift card, can you replace it?",
    "How do I check my gift card balance?",
    "Can I get my invoice in French?",
    "Can I take the battery on a plane?",
    "How much does a spare battery cost?",
    "How much does the battery weigh?",
    "My display says E-099, what does it mean?",
    "How do I change the display from km to miles?",
    "What size helmet do I need?",
    "What is the maximum rider weight for the frame?",
    "The app crashes when I export a ride",
    "Does the app work on an Apple Watch?",
    "Can I share my Club membership with my wife?",
    "Is there parking at the showroom?",
    "Do you have a student discount?",
    "How often does the newsletter come out?",
    "How do I adjust the gears on my bike?",
    "When will the blue jersey be back in stock?",
]

OFF_TOPIC = [
    "What is the capital of Australia?",
    "Are you hiring?",
    "Give me a recipe for pancakes",
    "My printer is jammed",
    "asdf qwer zxcv",
    "???",
    "hello",
    "Thanks, that's all",
    "order",
    "lorem ipsum dolor sit amet",
    "I want to speak to your manager",
    "1234 5678",
]


@pytest.fixture(scope="module")
def index(encoder):
    documents = [
        Document(id=name, title=text.split("\n")[0][2:], text=text, audience="public")
        for name, text in ARTICLES.items()
    ]
    return DocIndex(index_documents(documents, {}, encoder, lambda _: ())[0], encoder)


@pytest.fixture(scope="module")
def ask(index, encoder, reranker):
    answerer = Answerer(encoder, reranker, None, DEFAULT_MODEL)

    def ask(question, among=ARTICLES):
        query, allowed = Query(question), np.array([name in among for name in ARTICLES])
        answer = answerer.answer(query, index.search(query, allowed))
        return answer.quote if answer and answer.confidence >= ANSWER_THRESHOLD else None

    return ask


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 3, len(ARTICLES)])
def test_most_questions_get_the_words_that_answer_them(ask, size):
    given = 0
    for question, article, words in ANSWERED:
        among = list(dict.fromkeys([article, *ARTICLES]))[:size]
        if answer := ask(question, among):
            given += 1
            assert words in answer.text, question
            assert all(e.lstrip("# ") in ARTICLES[article] for e in answer.text.split("\n"))
    assert given >= 0.6 * len(ANSWERED)


@pytest.mark.slow
def test_being_on_topic_is_rarely_enough(ask):
    assert sum(bool(ask(question)) for question in ON_TOPIC) <= 0.1 * len(ON_TOPIC)


@pytest.mark.parametrize("among", [["cancel"], ["returns", "shipping", "password"], ARTICLES])
def test_off_topic_text_and_gibberish_get_no_answer(ask, among):
    assert [question for question in OFF_TOPIC if ask(question, among)] == []


@pytest.mark.parametrize("among", [["cancel"], ARTICLES])
def test_asking_why_does_not_get_the_page_on_how(ask, among):
    assert ask("How do I cancel my order?", among)
    assert ask("Why did you cancel my order?", among) is None


def test_a_table_answers_with_one_row_and_only_for_its_own_codes(ask):
    text = ask("What does error code E-021 on the display mean?").text
    assert text.startswith("| Code |")
    assert "too hot" in text
    assert "E-010" not in text
    assert ask("What does error code E-099 on the display mean?") is None


def test_the_cure_is_quoted_rather_than_the_problem(ask):
    assert ask("The app says no bike found").text.startswith("Hold the plus")


def test_steps_are_quoted_whole_without_pleasantries(ask):
    text = ask("How do I reset my password?").text
    assert all(f"{number}. " in text for number in (1, 2, 3))
    assert "helpful" not in text


def _answer_and_pairs_read(index, encoder, reranker, query, **options):
    watched, hits = Mock(wraps=reranker), index.search(query, np.ones(len(ARTICLES), dtype=bool))
    answer = Answerer(encoder, watched, None, DEFAULT_MODEL, **options).answer(query, hits)
    return answer, [pair for call in watched.score.call_args_list for pair in call.args[0]]


def test_a_long_ticket_skips_the_reranker_only_where_it_would_not_change_the_decision(
    index, encoder, reranker
):
    outcomes = set()
    for question in [*(each for each, *_ in ANSWERED[::2]), *ON_TOPIC[::2]]:
        query = Query(" ".join([question] * (1 + SHORT_QUESTION // len(question))))
        answer, pairs = _answer_and_pairs_read(index, encoder, reranker, query)
        read, _ = _answer_and_pairs_read(index, encoder, reranker, query, estimate=None)
        if read is None:
            continue
        is_draft = read.confidence >= ANSWER_THRESHOLD
        assert answer.quote == read.quote
        assert (answer.confidence >= ANSWER_THRESHOLD) == is_draft
        if pairs:
            assert answer.confidence == read.confidence
        outcomes.add("read" if pairs else "drafted unread" if is_draft else "held unread")
    assert outcomes == {"read", "drafted unread", "held unread"}


def test_a_follow_up_with_one_clear_passage_is_read_once_and_alone(index, encoder, reranker):
    earlier = (Turn(author="customer", text="How do I assemble my new bike?"),)
    query = Query("Which way does the left pedal tighten?", earlier)
    answer, pairs = _answer_and_pairs_read(index, encoder, reranker, query)
    assert "anticlockwise" in answer.quote.text
    assert [question for question, _ in pairs] == [query.text]
