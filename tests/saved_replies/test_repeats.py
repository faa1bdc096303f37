"""The replies that agents sent again and again."""

import json

import pytest

from deskhand.domain.tickets import Ticket
from deskhand.ingestion.readers.conversations import read_conversations
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.saved_replies.exports import replies_in
from deskhand.saved_replies.repeats import find_repeated

BAG = "We are sorry about your bag. Please file a report with our Baggage Office at the airport."


def offered(replies, question="My bag is lost", saved=None, **fields):
    messages = [
        Ticket(id=f"{at}-{author}", thread_id=str(at), author=author, text=text, **fields)
        for at, reply in enumerate(replies)
        for author, text in (("customer", question), ("agent", reply))
    ]
    return find_repeated(replies_in(messages), saved or {})


def test_names_initials_and_one_customers_promise_are_left_out():
    [found] = offered(
        [
            f"Hello, Nicole. {BAG} I will add a voucher, just this once. *ARD",
            BAG.replace("bag.", "bag, Zbigniew.") + " ^Alex C",
            f"Dear Mr Okafor,\n\n{BAG}\n\nKind regards,\nSam Lee",
            f"Priya, {BAG} Your mother gets a wheelchair. (1/2) ^KM",
            "Your flight leaves from gate twelve, and boarding starts an hour before that.",
        ]
    )

    assert (found.text, len(found.replies), found.makes_promise) == (BAG, 4, False)
    assert found.name == "Please file a report with our Baggage Office at the airport"


def test_figures_are_blanks_unless_they_are_the_same_policy_for_all():
    reply = (
        "We have refunded $50 for flight 212 to your card, and you will see it in 5 days. "
        "Our colleague {} has noted the booking {} for you."
    )
    details = [("Ola", "XK42PL"), ("Ola", "BB91QZ"), ("Tom", "AC77RT")]

    [found] = offered([reply.format(*each) for each in details], "Flight 212 was cancelled")

    assert found.makes_promise
    assert found.text == (
        "We have refunded [fill in: amount] for flight [fill in: number] to your card, and you "
        "will see it in 5 days. Our colleague [fill in: name] has noted the booking "
        "[fill in: detail] for you."
    )


def test_a_promise_to_two_customers_and_a_name_that_one_got_are_dropped():
    promise = f"{BAG} We will refund your fare in full."
    thanks = f"{BAG} I will tell {{}} what you said about the flight."

    assert [each.text for each in offered([promise, promise, BAG])] == [BAG]
    [found] = offered([thanks.format(each) for each in ("Robert", "them", "them")])
    assert found.text == thanks.format("them")


def test_one_reply_in_two_wordings_is_offered_once():
    one = "Our creamer is lactose-free and gluten-free. There is no need for refrigeration at all."
    other = "Since all our creamers are free of gluten and lactose, they need no refrigeration."

    assert [each.text for each in offered([one] * 4 + [other] * 3)] == [one]


def test_what_is_not_worth_saving_is_not_offered():
    assert offered([BAG] * 3)
    assert not offered([BAG] * 2)
    assert not offered([BAG] * 5, customer={"email": "marta@example.com"})
    assert not offered([BAG] * 5, private=True)
    assert not offered([BAG] * 5, saved={"Bags": "Hi {{ customer.name }}! " + BAG})
    assert not offered(["You are very welcome!"] * 5)


def comments(at):
    said = [(at, "Lost", True), (99, "Looks like fraud to me", False), (99, BAG, True)]
    listed = [{"author_id": who, "body": text, "public": public} for who, text, public in said]
    return {"id": at, "requester_id": at, "description": "Lost", "comments": listed}


@pytest.mark.parametrize(
    "rows",
    [
        [comments(at) for at in (1, 2, 3)],
        [{"question": "Lost", "answer": f"<p>{BAG}</p>"}] * 3,
        [{"turns": [{"text": "Lost"}, {"author": "agent", "text": BAG}]}] * 3,
        [{"description": "Lost", "comments": [{"author": "agent", "body": BAG}]}] * 3,
    ],
)
def test_each_layout_of_an_export_gives_the_same_replies(rows, tmp_path):
    (file := tmp_path / "export.jsonl").write_text("\n".join(map(json.dumps, rows)))

    replies = list(replies_in(read_conversations(file, ReadOptions())))

    assert [(each.question, each.text) for each in replies] == [("Lost", BAG)] * 3
    assert len({each.sender for each in replies}) == 3
