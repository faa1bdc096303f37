import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.text.email.auto_replies import reads_like_auto_reply
from deskhand.text.email.quoted_history import NewWords, new_words

OURS = "Thanks for writing to us about the kettle. Which order is it? We can refund it in full."
HEADERS = [
    "On Mon, 2 Mar 2026 at 10:15, Shop <help@shop.example> wrote:",
    "On Mon, Mar 2, 2026 at 10:15 AM Shop Support <\nhelp@shop.example> wrote:",
    "On Mon, Mar 2, 2026 at 10:15 AM Shop Support <help@shop.example>\nwrote:",
    "On 02/03/2026 10:15, Shop wrote:",
    "On 2 March 2026, Shop wrote:",
    "Am Mo., 2. März 2026 um 10:15 Uhr schrieb Shop <\nhelp@shop.example>:",
    "Shop <help@shop.example> schrieb am Mo., 2. März 2026,\n10:15:",
    "Shop <help@shop.example> hat am 2. März 2026 um 10:15 geschrieben:",
    "Le lun. 2 mars 2026 à 10:15, Shop <help@shop.example> a\nécrit\xa0:",
    "El lun, 2 mar 2026 a las 10:15, Shop (<help@shop.example>) escribió:",
    "Il giorno lun 2 mar 2026 alle ore 10:15 Shop <help@shop.example> ha scritto:",
    "Em seg., 2 de mar. de 2026 às 10:15, Shop <help@shop.example> escreveu:",
    "Op ma 2 mrt. 2026 om 10:15 schreef Shop <help@shop.example>:",
    "Op 2 mrt. 2026 om 10:15 heeft Shop <help@shop.example> het volgende\ngeschreven:",
    "Den mån 2 mars 2026 kl 10:15 skrev Shop <help@shop.example>:",
    "man. 2. mar. 2026 kl. 10.15 skrev Shop <help@shop.example>:",
    "Shop <help@shop.example> kirjoitti 2.3.2026 kello 10.15:",
    "W dniu 2.03.2026 o 10:15, Shop pisze:",
    "Shop <help@shop.example> ezt írta (időpont: 2026. márc. 2., H, 10:15):",
    "Shop <help@shop.example>, 2 Mar 2026 Pzt, 10:15 tarihinde şunu yazdı:",
    "пн, 2 мар. 2026 г. в 10:15, Shop <help@shop.example>:",
    "2026-03-02 10:15 GMT+01:00 Shop <help@shop.example>:",
    "2026/3/2 Shop <help@shop.example>:",
    "2026年3月2日(月) 10:15 Shop <help@shop.example>:",
    "Shop <help@shop.example> 于2026年3月2日周一 10:15写道：",
    "在 2026年3月2日，10:15，Shop <help@shop.example> 写道：",
    "2026년 3월 2일 (월) 오전 10:15, Shop <help@shop.example>님이 작성:",
    "Quoting Shop <help@shop.example>:",
    "Shop <help@shop.example> writes:",
    "----- On Mar 2, 2026, at 10:15 AM, Shop help@shop.example wrote:",
    "--- On Mon, 3/2/26, Shop <help@shop.example> wrote:",
    "In a message dated 3/2/2026 10:15:00 A.M. Eastern Time,\nhelp@shop.example writes:",
    "----- Mail original -----",
    ">>> Shop <help@shop.example> 3/2/2026 10:15 AM >>>",
    "From: Shop\nSent: Monday, 2 March 2026 10:15",
    "From: Shop [mailto:help@shop.example] Sent: Monday To: Ann Subject: Kettle",
    "------------------ 原始邮件 ------------------",
    "________\nFrom: Shop\nSent: Monday, March 2, 2026 10:15 AM\nTo: Ann\nSubject: Kettle",
    "*From:* Shop [mailto:help@shop.example]\n*Sent:* Monday\n*Subject:* Kettle",
    "De : Shop\nEnvoyé : lundi 2 mars 2026 10:15\nÀ : Ann\nObjet : Kettle",
    "发件人: Shop\n发送时间: 2026年3月2日 10:15\n收件人: Ann\n主题: Kettle",
    "Saatja: Shop <help@shop.example>\nSaadetud: 2. märts 2026 10:15\nAdressaat: Ann\nTeema: Hi",
    "##- Please type your reply above this line -##",
]
FOOTERS = [
    "-- \nAnn Lee\nHead of Legal",
    "--\nAnn",
    "______\nAnn Lee | Acme\nwww.acme.example",
    "Sent from my iPhone",
    "Sent from my Verizon, Samsung Galaxy smartphone",
    "Sent with Proton Mail secure email.",
    "Get Outlook for Android<https://aka.ms/x>",
    "Von meinem iPhone gesendet",
    "Enviado desde mi iPad",
    "Отправлено с iPhone",
    "iPhoneから送信",
    "This e-mail is confidential. If you are not the intended recipient, notify the sender.",
    "Diese E-Mail enthält vertrauliche Informationen. Wenn Sie nicht der richtige Adressat\n"
    "sind, informieren Sie bitte den Absender.",
    "Please consider the environment before printing this e-mail.",
]
WHOLE = [
    "On 3 March 2026 you wrote:\nwe will refund you\nbut nothing came",
    "On Monday I wrote:\nplease cancel",
    "My ticket is wrong.\nFrom: London\nTo: Paris\nDate: 3 May 2026 10:15",
    "Here is the log:\n------\nconnection refused\n------\nWhat should I do?",
    "Steps\n-----\nopen the app\ntap pay",
    "First problem is the lid.\n\n---\n\nAlso the cable is frayed.",
    "I get this error:\n> Payment declined\nWhat now?",
    "It prints\n```\n> run\n-- \nOn 2 March 2026, Shop wrote:\n```",
    "The parcel is late.\nSent from Germany on 3 May",
    "The photo is missing.\nSent from my iPhone but it never arrived",
    "Hello\n\nThis message is confidential: I am not the intended recipient of your invoice.",
    "It broke.\n--\nAnn\nP.S. cancel order A-17",
    "Thanks,\nAnn\nPlease ship to 4 Mill Road\nTel: 020 7946 0000",
    "The log has\n2026-03-02 10:15 mail to Ann <ann@acme.example>\nand then nothing",
    ">5 items are missing",
    "It fails.\n\n" + "The query failed. " * 9 + "If you got this message in error, call us.",
]


def quoted(text):
    return "\n".join(f"> {line}" for line in text.splitlines())


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("history", [OURS, quoted(OURS)])
def test_history_is_dropped(header, history):
    assert new_words(f"It is A-17.\n\n{header}\n\n{history}\n") == NewWords("It is A-17.")


@pytest.mark.parametrize("header", [HEADERS[0], "-------- Original message --------"])
def test_history_run_into_the_replys_line_is_dropped(header):
    assert new_words(f"It is A-17.{header}{OURS}") == NewWords("It is A-17.")
    assert new_words(f"It is A-17. {header}\n> {OURS}") == NewWords("It is A-17.")


@pytest.mark.parametrize("footer", FOOTERS)
def test_signatures_and_footers_are_dropped(footer):
    assert new_words(f"It is A-17.\n\n{footer}\n").text == "It is A-17."
    assert new_words(f"It is A-17.\n\n{footer}\n\n{HEADERS[0]}\n> Hi").text == "It is A-17."


def test_a_footer_with_no_gap_above_it_takes_no_words_along():
    body = "Hello\n\nCancel order A-17"
    assert new_words(f"{body}\n{FOOTERS[-1]}").text == body
    assert new_words(f"{body}\n{FOOTERS[-3]}").text == body


def test_a_business_card_goes_and_the_name_stays():
    body = "Hello\n\nKind regards,\nAnn Lee\nLegal Counsel, Acme\nTel: +44 20 7946 0000"
    assert new_words(body).text == "Hello\n\nKind regards,\nAnn Lee"


@pytest.mark.parametrize("body", WHOLE)
def test_the_customers_own_words_stay(body):
    assert new_words(body) == NewWords(body)


def test_answers_between_quoted_lines_survive():
    body = f"{HEADERS[0]}\n> Which order?\nA-17\n\n> Refund or replace?\n\nReplace it\n> Bye\n"
    assert new_words(body).text.split() == ["A-17", "Replace", "it"]


@pytest.mark.parametrize(
    "body",
    [
        f"A-17\n\n{OURS}",
        "Thanks for writing to us about\nthe kettle. Which order is it?\nA-17\n"
        "We can refund it in full.",
        "Which order is it? A-17",
        f"{HEADERS[0]}\n\nWhich order is it?\nA-17\n\n{HEADERS[3]}\n\nMy kettle leaks",
    ],
)
def test_our_unmarked_words_are_not_the_request(body):
    assert new_words(body, [OURS]) == NewWords("A-17")


def test_an_answer_may_repeat_a_few_of_our_words():
    assert new_words("refund it in full", [OURS]).text == "refund it in full"


def test_unmarked_history_that_may_hold_answers_is_kept_as_material():
    words = new_words(f"My answers are below.\n\n{HEADERS[0]}\n\nWhich order? A-17")
    assert words.text == "My answers are below."
    assert "A-17" in words.forwarded


@pytest.mark.parametrize(
    "forward",
    [
        "---------- Forwarded message ---------\nFrom: Bank\n\nYou paid twice",
        "Begin forwarded message:\n\n> From: Bank\n>\n> You paid twice",
        "> Anfang der weitergeleiteten Nachricht:\n>\n> From: Bank\n>\n> You paid twice",
    ],
)
def test_a_forwarded_message_is_material(forward):
    assert new_words(f"Is this right?\n\n{forward}", ["You paid twice"]) == NewWords(
        "Is this right?", "From: Bank\n\nYou paid twice"
    )


lines = st.sampled_from([*HEADERS, *FOOTERS, *WHOLE, OURS, "> quoted", "", "--", "```", "  x"])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(lines, max_size=8).map("\n".join))
def test_reading_twice_changes_nothing(body):
    once = new_words(body, [OURS]).text
    assert new_words(once, [OURS]) == NewWords(once)


@pytest.mark.parametrize(
    ("subject", "text"),
    [
        ("Automatic reply: Your order", "Back soon."),
        ("Out of Office", ""),
        ("Out of office", "I'm away until Monday."),
        ("", "I am out of the office until 5 January."),
        ("Re: Kettle", "I am on annual leave with no access to email. I will reply on my return."),
        ("", "Thank you for your email. I'm out of office. If you need help, please contact Bo."),
        ("", "I'm out of the office until Monday. Need help sooner? Please contact Bo."),
        ("", "Ich bin bis 5.1. nicht im Büro. In dringenden Fällen wenden Sie sich an Bo."),
        ("", "This is an automated response. Please do not reply."),
        ("", "We have received your request and will get back to you within a day."),
    ],
)
def test_auto_replies_are_recognised(subject, text):
    assert reads_like_auto_reply(subject, text)


@pytest.mark.parametrize(
    ("subject", "text"),
    [
        ("", "I was out of office and missed your invoice"),
        ("Out of office", "I was out of office and missed your invoice"),
        ("Re: Automatic reply: Kettle", "Still waiting."),
        ("Out of office: delivery", "Can you deliver next week instead?"),
        ("Auto-reply not working", "It stopped on Monday."),
        ("", "I am out of the office until Monday, so please hold my order."),
        ("", "I'm on holiday, back on Monday. Send the replacement after that."),
        ("", "I'm away and locked out, in urgent need of a new code"),
        ("", "I am out of the office and the VPN fails"),
        ("", "The app no longer works. Please contact support for me, it is urgent"),
        ("", "All I got was: this is an automated response."),
        ("", "We have received your message and will review the quote, but the price is wrong."),
    ],
)
def test_people_are_not_taken_for_machines(subject, text):
    assert not reads_like_auto_reply(subject, text)
