import pytest

from deskhand.inference.signals import SignalReader

RAISED = {
    "wants_person": [
        "Get me a person",
        "AGENT",
        "I don't want this I want to talk to a human",
        "I don't want a bot, I want a human",
        "Why can't I talk to a real person?",
        "You won't let me speak to anyone",
        "I need one of your employees to take over this conversation",
        "enough with the robot answers, get somebody on the line",
        "Can I have someone more senior look at this?",
        "I would like to be contacted by a member of the team",
        "is there a human available",
        "I demand to see your boss",
        "Kann ich mit einem Menschen sprechen?",
        "Vorrei parlare con un operatore",
    ],
    "legal": [
        "If you don't refund me I will sue",
        "I don't want to sue you but I will if I must",
        "I've passed this to my lawyer",
        "expect a court summons",
        "Our legal team will be contacting you",
        "I'll be lodging a complaint with the regulator",
        "What you did is illegal and I intend to pursue it",
        "I will be pursuing this legally",
        "Je vais contacter mon avocat",
    ],
    "chargeback": [
        "I'm filing a chargeback",
        "I'll just get the money back through my bank",
        "I am taking this up with my credit card company",
        "I've told PayPal to recover the funds",
        "The lamp never came. Nobody answers. I will have my bank cancel the payment.",
        "Ich werde eine Rückbuchung veranlassen",
    ],
    "security": [
        "my account was hacked",
        "somebody changed my email address and it wasn't me",
        "I got an alert about a sign-in from another country",
        "I think a scammer has my login",
        "There are purchases on my account that I didn't make",
        "your site shows me someone else's address",
        "Me han hackeado la cuenta",
    ],
    "data_protection": [
        "Delete my data",
        "You still have not deleted my personal data",
        "I'd like to know what you have on file about me",
        "take my name and address out of your records",
        "Do not sell my personal information",
        "Please delete my account and all associated data",
        "Supprimez mes données",
    ],
    "danger": [
        "The battery exploded",
        "I want to kill myself",
        "My son can't breathe",
        "The plug melted and scorched the wall",
        "the ladder snapped and I broke my wrist",
        "My daughter needed stitches after the glass lid shattered",
        "life isn't worth living anymore",
        "I know where you work and you will regret it, I'll make you bleed",
        "The box was fine. The manual was clear. But the toaster sparked and burnt my kitchen.",
        "Ich habe einen Stromschlag bekommen",
    ],
}
NOT_RAISED = [
    "no need for a human",
    "I don't need to speak to a person, just send the invoice",
    "A human agent is not necessary",
    "I'm not going to sue",
    "I won't be taking legal action",
    "This is not a chargeback threat",
    "My account has not been hacked",
    "Please don't delete my data",
    "No one was injured",
    "I never said I would sue you",
    "I don't think my account was hacked",
    "I do not want to be transferred to an agent",
    "Am I talking to a real person?",
    "I booked through the travel agent",
    "I need to talk to human resources",
    "The user agent string is wrong",
    "The security code is not accepted",
    "Where is the security bulletin's fix pack?",
    "I had to kill the process",
    "Do you accept Mastercard?",
    "When will the refund reach my bank?",
    "Can you refund me to my PayPal instead?",
    "My bank declined the payment, can I cancel the order?",
    "What is the price per person?",
    "I need a gift for someone special",
    "I'm sick of waiting for my parcel",
    "The battery life is poor and now it is dead",
    "The glass arrived broken",
    "I hope it won't hurt you to check again",
    "Please remove my old address and update my details",
    "How do I export my data to CSV?",
    "The monitoring agent cannot connect to the manager",
    "How do I get the person's name from the API?",
    "Can you send this to someone else's address?",
    "Someone left the parcel in the rain",
    "I live at 4 Mill Court",
    "Ich will keinen Anwalt einschalten",
    "No quiero hablar con una persona",
]


@pytest.fixture(scope="module")
def reader(encoder):
    return SignalReader(encoder)


@pytest.mark.parametrize(
    ("concern", "text"), [(concern, text) for concern, texts in RAISED.items() for text in texts]
)
def test_concerns_and_their_paraphrases_count(reader, concern, text):
    assert concern in reader.read(text).concerns


@pytest.mark.parametrize("text", NOT_RAISED)
def test_negations_and_look_alikes_do_not(reader, text):
    assert reader.read(text).concerns == ()


def test_a_concern_is_found_deep_in_a_long_ticket(reader):
    text = "The kettle came late and the box was wet. " * 200 + "I will call my\nlawyer."
    assert reader.read(text).concerns == ("legal",)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Wo ist meine Bestellung A-17?", "de"),
        ("Passwort vergessen", "de"),
        ("Guten Tag, ich wurde zweimal belastet. Bitte helfen Sie mir.", "de"),
        ("Où est ma commande ?", "fr"),
        ("me han cobrado dos veces", "es"),
        ("Non riesco ad accedere", "it"),
        ("Waar is mijn bestelling?", "nl"),
        ("注文A-17はどこですか", "ja"),
        ("我的订单在哪里", "zh"),
        ("我的訂單在哪裡", "zh"),
        ("Где мой заказ?", "ru"),
        ("איפה ההזמנה שלי", "he"),
        ("मेरा ऑर्डर कहाँ है", "hi"),
    ],
)
def test_foreign_sentences_are_recognised(reader, text, language):
    assert reader.read(text).language == language


@pytest.mark.parametrize(
    "text",
    [
        "",
        "hi",
        "order A-17",
        "time in tokyo",
        "👍\x00\x85\ufffe",
        "Calle de Alcalá 12, Madrid",
        "Jürgen Müller",
        "Please ship it to 山田太郎 in Osaka",
        'The page says "Zahlung fehlgeschlagen" when I try to pay',
        "java.lang.NullPointerException\n\tat com.acme.Pago.enviar(Pago.java:17)",
    ],
)
def test_short_or_technical_english_is_not_foreign(reader, text):
    assert reader.read(text).language == "en"


def test_the_default_language_stands_in_when_it_cannot_be_told(encoder):
    reader = SignalReader(encoder, default_language="de")
    assert reader.read("A-17").language == "de"
    assert reader.read("Where is my order, please?").language == "en"


@pytest.mark.parametrize(
    ("text", "sentiment", "urgent"),
    [
        ("I was charged twice, thanks", "neutral", False),
        ("This is ridiculous. Fix it immediately!", "negative", True),
        ("I am not happy with this", "negative", False),
        ("Thanks so much, that worked", "positive", False),
        ("It would be great to get an invoice", "neutral", False),
        ("I'm not angry and it's not urgent", "neutral", False),
        ("URGENT: our checkout is down", "neutral", True),
        ("This can't wait", "neutral", True),
        ("The charger caught fire", "neutral", True),
    ],
)
def test_sentiment_and_urgency(reader, text, sentiment, urgent):
    signals = reader.read(text)
    assert (signals.sentiment, signals.urgent) == (sentiment, urgent)
