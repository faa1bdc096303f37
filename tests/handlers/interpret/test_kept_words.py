"""No guess about a message's wording may hide it from a person. The samples are model-written."""

import base64
import quopri

import pytest

from deskhand.text.email.undecoded import is_undecoded
from tests.support import forms
from tests.support.desk import escalation_of, of_type, reply_of, verified
from tests.support.http_client import signed_in

QUESTION = "How do I descale the kettle?"
FIRE = "The base of my kettle started smoking and burnt my hand."
MARTA = verified("C-101")


def quoted(text):
    return "\n".join(f"> {line}" for line in text.splitlines())


def test_stripped_text_is_read_for_concerns_on_any_channel(shop):
    lines = shop.triage_all(
        [
            {"text": f"{QUESTION}\n\nOn 2 March 2026, Shop wrote:\n> Anything else? {FIRE}"},
            {"text": f"{QUESTION}\n\nFrom: Ines\nSent: Monday\nSubject: Kettle\n\n{FIRE}"},
            {"text": f"{QUESTION}\n-- \nInes\n{FIRE}"},
            {"text": QUESTION, "forwarded": FIRE},
            {"text": QUESTION, "attachments": [{"text": f"09:00 unauthorized access\n{FIRE}"}]},
        ]
    )

    for line in lines:
        escalation = escalation_of(line)
        assert (line["text"], line["concerns"]) == (QUESTION, ["danger"])
        assert (escalation["reason"], escalation["priority"]) == ("danger", "urgent")
        assert "read the whole message" in escalation["brief"]["why"]


def test_a_disclaimer_or_a_job_title_is_no_concern_but_a_threat_beside_it_is(shop):
    footer = (
        "-- \nJo Park\nAttorney at Law\n\n{}This e-mail is confidential and intended for the"
        " addressee. Unauthorised use is prohibited and may result in legal action."
    )
    texts = [f"{QUESTION}\n{footer.format(e)}" for e in ("", "Our lawyer will be in touch.\n")]

    lines = shop.triage_all([{"text": each} for each in texts])

    assert [line["concerns"] for line in lines] == [[], ["legal"]]


def test_the_page_unfolds_stripped_text_that_raised_a_concern(shop):
    shop.send(f"{QUESTION}\n\nOn 2 March 2026, Ines wrote:\n> {FIRE}", id="T")

    page = forms.Ticket(signed_in(shop, "admin")).response

    assert FIRE in forms.page_text(page)
    assert " open><summary>The whole message" in page.text


def test_what_the_thread_has_already_seen_raises_nothing_again(shop):
    ours = "If the kettle caught fire, unplug it. We will not take legal action over the return."
    thread = {"thread_id": "T", "customer": MARTA}
    history = f"On 2 March 2026, Shop wrote:\n{quoted(ours)}\n>\n{quoted(quoted(FIRE))}"
    *_, line = shop.triage_all(
        [
            {"text": FIRE, "created_at": "2026-03-01T10:00:00Z", **thread},
            {"text": ours, "author": "agent", "thread_id": "T"},
            {"text": f"{QUESTION}\n\n{history}", **thread},
        ]
    )

    assert (line["text"], line["concerns"]) == (QUESTION, [])


def test_words_like_an_auto_reply_reach_a_person_and_get_no_reply(shop):
    shop.edit("deskhand.toml", 'reply = "review"', 'reply = "automatic"')
    texts = [
        "I am travelling and have no access to my email, so the login code never reaches me",
        "You wrote that we have received your request and will get back to you. Still nothing.",
        "I am out of the office until Monday.",
    ]
    for number, text in enumerate(texts):
        shop.send(text, id=f"T-{number}")
    shop.wait(minutes=10)

    queue = signed_in(shop, "admin").get("/?status=escalated")
    assert sorted(forms.listed(queue)) == ["T-0", "T-1", "T-2"]
    assert shop.sent() + shop.drafts() == []


@pytest.mark.parametrize(
    "signature",
    ["Thanks,\nPia", "Pia Nowak\nHead of Sales | Nowak Dental\nTel: +48 22 000 00 00"],
)
def test_a_subject_above_a_bare_signature_is_the_request(shop, signature):
    assert "citric acid" in reply_of(shop.triage(signature, subject=QUESTION))["text"]


_LONG = "Grüße! My kettle cost 7 € and it does not boil the water any more, so what can I do? " * 2
_UNDECODED = {
    "ISO-2022-JP": "\x1b$B%Q%9%o!<%I$rK:$l$^$7$?\x1b(B",
    "base64": base64.encodebytes(_LONG.encode()).decode(),
    "base64 of Shift JIS": base64.encodebytes(("届いていません" * 9).encode("cp932")).decode(),
    "one line of base64": base64.b64encode(QUESTION.encode()).decode(),
    "quoted-printable": quopri.encodestring(_LONG.encode()).decode(),
    "quoted-printable Latin-1": "Die R=FCckgabe f=FCr den Kessel",
    "only soft breaks": quopri.encodestring(f"{QUESTION} ".encode() * 9).decode(),
    "MIME parts": f'--b1\nContent-Type: text/plain; charset="utf-8"\n\n{QUESTION}\n--b1--',
    "a MIME preamble": "This is a multi-part message in MIME format.\n\n--b\nMIME-Version: 1.0\n",
    "a whole mail": f"Received: by a\n\tfor b\nFrom: a@b.example\nMIME-Version: 1.0\n\n{QUESTION}",
    "encoded words": "=?UTF-8?B?R3LDvMOfZQ==?=",
}


def test_undecoded_text_is_handed_over_as_unreadable(shop):
    for line in shop.triage_all([{"text": each} for each in _UNDECODED.values()]):
        assert escalation_of(line)["reason"] == "unreadable", line["text"]
        assert (line["fields"], of_type(line["actions"], "reply")) == ({}, [])


@pytest.mark.parametrize(
    "text",
    [
        f"Why is this token refused?\n{_UNDECODED['base64']}",
        f"Your mail looks like this to me:\n{_UNDECODED['MIME parts']}",
        f"It shows\n```\n{_UNDECODED['quoted-printable']}\n```",
        "Content-Type: application/json is refused by your API",
        "The link https://shop.example/?a=C3=A9&b=20 fails with status=FF and retries=20",
        "\x1b[31mERROR\x1b[0m no connection",
        "1Z999AA10123456784",
        "d41d8cd98f00b204e9800998ecf8427e",
        "Kaffeemaschinenentkalker",
        "help with this item soon",
    ],
)
def test_readable_text_is_not_taken_for_undecoded(text):
    assert not is_undecoded(text)
