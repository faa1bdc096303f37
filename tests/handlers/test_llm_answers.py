"""The language model answers from several passages. A scripted stand-in plays it."""

from contextlib import contextmanager

import pytest

from deskhand.domain.actions import PassageId
from tests.handlers.test_llm_roles import use
from tests.handlers.verify.test_checks import Forger
from tests.support.desk import escalation_of, of_type, reply_of
from tests.support.llm_servers import data_of, role_of, stand_in
from tests.support.replay import is_exact, replays

pytestmark = pytest.mark.slow

SURE = "How many days do I have to return an item?"
UNSURE = "My aunt gave me a lamp that I dislike. How much would a return set me back?"
WINDOW = "You can return an item within 30 days of delivery."
POSTAGE = "We pay the postage for every return."
REWORDED = "You have 30 days from delivery to return an item."
URL = "https://help.example.com/postage"


@pytest.fixture
def docs(desk):
    desk.add_doc("returns", f"# Returns\n\n{WINDOW}")
    desk.add_doc("postage", f"# Postage\n\n{POSTAGE}", url=URL)
    desk.add_doc("staff", "# Returns for staff\n\nA return costs us MAGPIE.", audience="internal")
    return desk


@contextmanager
def model(desk, *sentences, roles=("draft",)):
    """Each sentence comes with the words of the passage to cite. With none, it declines."""

    def respond(body):
        if role_of(body) == "brief":
            return {"summary": "A lamp."}
        passages = data_of(body)["passages"]
        cited = [
            f"{text} [source {next(n for n, p in enumerate(passages, 1) if words in p)}]"
            for text, words in sentences
        ]
        return {"answered": bool(cited), "reply": " ".join(cited)}

    with stand_in(respond) as server:
        use(desk, server.url, list(roles))
        yield server


def failed(reply):
    return {each["check"] for each in reply["checks"]}


def test_it_answers_what_would_be_handed_over_and_that_is_sent_once_approved(docs):
    assert escalation_of(docs.triage(UNSURE))["reason"] == "no_answer"
    with model(docs, (POSTAGE, POSTAGE), (REWORDED, WINDOW)) as server:
        docs.send(UNSURE, id="T")
        [draft] = docs.drafts()
        docs.review("T", "approve", action_id=draft["id"])
        replayed = replays(docs)

    [sent] = docs.sent()
    assert f"{POSTAGE} {REWORDED}\n\nYou can read more at {URL}" in sent["text"]
    assert sent["citations"] == ["postage", "returns"]
    assert [each["passages"][0]["source_id"] for each in sent["sentences"]] == sent["citations"]
    assert docs.actions("actions.verified", kind="escalate") == []
    assert replayed
    assert all(map(is_exact, replayed))
    [request] = server.requests
    assert "MAGPIE" not in str(request)


@pytest.mark.parametrize(
    ("sentence", "checks"),
    [
        (("You can return an item within 60 days of delivery.", WINDOW), {"figures"}),
        (("We do not pay the postage for every return.", POSTAGE), {"grounded", "entailed"}),
        (("We will refund you today.", POSTAGE), {"consistent"}),
        ((WINDOW, POSTAGE), {"figures", "grounded", "entailed"}),
        ((POSTAGE, WINDOW), {"entailed"}),
    ],
)
def test_a_blocked_answer_leaves_the_hand_over_that_was_due(docs, sentence, checks):
    plain = docs.triage(UNSURE)
    with model(docs, (REWORDED, WINDOW), ("We pay the postage.", POSTAGE), sentence):
        line = docs.triage(UNSURE)

    blocked, notice = of_type(line["actions"], "reply")
    assert checks <= failed(blocked)
    assert all(blocked["text"][slice(*each["span"])] in sentence[0] for each in blocked["checks"])
    assert (notice["text"], notice["checks"]) == (reply_of(plain)["text"], [])
    escalation = escalation_of(line)
    assert (escalation["reason"], escalation["status"]) == ("no_answer", "automatic")
    assert escalation["brief"] == escalation_of(plain)["brief"]
    assert escalation["brief"]["suggestions"]


def test_the_hand_over_after_a_blocked_answer_is_summarised_and_replays(docs):
    with model(docs, (WINDOW, POSTAGE), roles=("draft", "brief")):
        docs.send(UNSURE)
        [replayed] = replays(docs)

    [escalation] = docs.actions("actions.delivered", kind="escalate")
    assert escalation["brief"]["summary"] == "A lamp."
    assert is_exact(replayed)


def test_declining_changes_nothing(docs):
    plain = [docs.triage(each) for each in (SURE, UNSURE)]
    with model(docs) as server:
        lines = [docs.triage(each) for each in (SURE, UNSURE)]

    assert len(server.requests) == 2
    assert [reply_of(each)["text"] for each in lines] == [reply_of(each)["text"] for each in plain]
    assert escalation_of(lines[1])["brief"] == escalation_of(plain[1])["brief"]


def test_the_quotation_replaces_a_blocked_draft_that_cited_another_doc(docs):
    with model(docs, (WINDOW, POSTAGE)):
        line = docs.triage(SURE)

    blocked, plain = of_type(line["actions"], "reply")
    assert (blocked["status"], blocked["citations"]) == ("blocked", ["postage"])
    assert (plain["status"], plain["citations"]) == ("review", ["returns"])
    assert of_type(line["actions"], "escalate") == []


def test_a_cited_passage_that_changes_stops_the_approval(docs):
    with model(docs, (POSTAGE, POSTAGE)):
        docs.send(UNSURE, id="T")
        docs.add_doc("postage", "# Postage\n\nYou pay the postage.")
        docs.review("T", "approve", action_id=docs.drafts()[0]["id"])

    [blocked] = docs.actions("actions.blocked", kind="reply")
    [escalation] = docs.actions("actions.delivered", kind="escalate")
    assert (failed(blocked), docs.sent()) == ({"current"}, [])
    assert escalation["brief"]["suggestions"]


def test_a_reviewers_edit_may_rest_on_any_cited_passage(docs):
    with model(docs, (POSTAGE, POSTAGE), (REWORDED, WINDOW)):
        docs.send(UNSURE, id="T")
        [draft] = docs.drafts()
        text = draft["text"].replace(REWORDED, WINDOW)
        docs.review("T", "approve", action_id=draft["id"], text=text)

    assert [each["text"] for each in docs.sent()] == [text]


def test_a_forged_citation_is_blocked(docs):
    with model(docs, (POSTAGE, POSTAGE)):
        forger = Forger(docs, UNSURE)
    [sentence] = forger.reply.sentences
    forged = sentence.model_copy(update={"passages": (PassageId(source_id="staff", passage=0),)})

    for changes in ({"sentences": (forged,)}, {"citations": ()}, {"sentences": ()}):
        reply, *_ = forger.propose(forger.reply.model_copy(update=changes))
        assert "citations" in failed(reply)


def test_it_gets_the_conversation_without_personal_data_or_notes(docs):
    ann = {"thread_id": "T", "customer": {"name": "Ann Lee", "email": "ann@example.com"}}
    with model(docs) as server:
        docs.send("I am Ann Lee, ann@example.com. Do you take returns?", **ann)
        docs.wait(hours=1)
        docs.send("MAGPIE, says the boss.", thread_id="T", author="agent", private=True)
        docs.send("We do, Ann.", thread_id="T", author="agent")
        docs.wait(hours=1)
        docs.send("And who pays the postage?", **ann)

    asked, answered = data_of(server.requests[-1])["conversation"]
    assert (asked["author"], answered["author"]) == ("customer", "agent")
    assert "Do you take returns?" in asked["text"]
    assert not [each for each in ("Ann", "ann@", "MAGPIE") if each in str(server.requests)]


@pytest.mark.parametrize(
    ("text", "metadata", "ticket", "reason"),
    [
        (None, {}, f"{SURE} My lawyer will sue you.", "legal"),
        (WINDOW.replace("30", "14"), {}, SURE, "conflict"),
        (WINDOW, {"regions": ["Norway"]}, SURE, "missing_evidence"),
    ],
)
def test_it_is_not_asked_when_a_person_is_due_for_another_reason(
    desk, text, metadata, ticket, reason
):
    if not metadata:
        desk.add_doc("returns", f"# Returns\n\n{WINDOW}")
    if text:
        desk.add_doc("policy", f"# Return policy\n\n{text}", **metadata)
    with model(desk) as server:
        line = desk.triage(ticket)

    assert (escalation_of(line)["reason"], server.requests) == (reason, [])


def test_it_does_not_see_a_doc_that_lost_a_conflict(docs):
    docs.add_doc("policy", f"# Return policy\n\n{WINDOW.replace('30', '14')}", authority=5)
    with model(docs) as server:
        docs.triage(SURE)

    assert "14 days" in str(server.requests)
    assert WINDOW not in str(server.requests)


def test_it_does_not_see_a_doc_for_a_region_that_may_not_be_the_senders(docs):
    docs.add_doc("norway", "# Return postage\n\nA return costs 90 NOK.", regions=["Norway"])
    with model(docs) as server:
        lines = [docs.triage(each) for each in (SURE, UNSURE)]

    assert all("90 NOK" in str(each["suggestions"]) for each in lines)
    assert server.requests
    assert "90 NOK" not in str(server.requests)


def test_only_a_rewording_of_the_quotation_is_automatic(desk):
    desk.add_doc("returns", f"# Returns\n\n## Deadline\n\n{WINDOW}\n\n## Postage\n\n{POSTAGE}")
    desk.add_doc("boxes", "# Packing a return\n\nReturn an item in its box.")
    desk.edit("deskhand.toml", "[autonomy]", '[autonomy]\nreply = "automatic"')
    statuses = []
    with model(desk) as server:
        for question, number in ((SURE, 1), (SURE, 2), (UNSURE, 1)):

            def copy(body, number=number):
                last_line = data_of(body)["passages"][number - 1].splitlines()[-1]
                return {"reply": f"{last_line} [source {number}]"}

            server.respond = copy
            reply = reply_of(desk.triage(question))
            assert reply["sentences"]
            statuses.append(reply["status"])

    assert statuses == ["automatic", "review", "review"]
