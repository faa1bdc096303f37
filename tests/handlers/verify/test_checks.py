"""Proposals are forged here, as a faulty `decide` might make them."""

import pytest

from deskhand.domain.actions import Assign, Brief, Escalate, Reply
from deskhand.domain.conversation import Conversation
from deskhand.domain.events import caused_by, parse_event
from deskhand.domain.payloads import Proposal, Verdict
from deskhand.domain.ports import Job
from deskhand.domain.recorded_reads import ReadRecorder
from deskhand.handlers.verify.checks.registry import STANDARD
from deskhand.handlers.verify.context_loader import ActionsToCheck
from tests.support.desk import CHARGED_TWICE, of_type, verified

VERDICTS = ("actions.verified", "actions.review", "actions.blocked")


class Forger:
    def __init__(self, shop, text=CHARGED_TWICE, customer="C-101"):
        self.shop, self._count = shop, 0
        shop.send(text, customer=verified(customer))
        self.event = parse_event(shop.events("actions.proposed")[-1])
        self.reply = next(each for each in self.event.data.actions if isinstance(each, Reply))

    def propose(self, *actions, **changes):
        self._count += 1
        proposal = self.event.data.model_copy(update={"actions": actions, **changes})
        [event] = caused_by(self.event, f"forger {self._count}", [proposal], self.shop.now)
        self.shop.app.stores.event_store.append([event])
        self.shop.runner.drain()
        return [
            e["data"]["action"] for e in self.shop.events(*VERDICTS) if e["causationid"] == event.id
        ]

    def failed_checks(self, **changes):
        reply, *others = self.propose(self.reply.model_copy(update=changes))
        assert (reply["status"] == "blocked") == bool(of_type(others, "escalate"))
        return {failure["check"] for failure in reply["checks"]}


@pytest.fixture
def forger(shop):
    return Forger(shop)


def test_every_changed_figure_is_blocked_with_its_span(forger):
    text = forger.reply.text
    day = text.split("again on ")[1].split(" (")[0]
    changes = {
        "49.90 EUR": "59.90 EUR",
        "49.90 EUR ": "49.90 GBP ",
        "100 EUR": "100 days",
        "TX-88124": "TX-88125",
        "E-4821": "E-4822",
        day: "1 May 2019",
        "https://help.example.com/refund-policy": "https://help.example.com/refund",
    }
    assert forger.failed_checks() == set()
    for old, new in changes.items():
        changed = text.replace(old, new)
        reply, escalation = forger.propose(forger.reply.model_copy(update={"text": changed}))
        [failure] = [each for each in reply["checks"] if each["check"] == "figures"]
        assert reply["status"] == "blocked"
        assert changed[slice(*failure["span"])] == new.strip()
        assert (escalation["type"], escalation["team"]) == ("escalate", "billing")


def test_citations_must_exist_and_an_answer_needs_one(forger):
    assert "citations" in forger.failed_checks(citations=(*forger.reply.citations, "charges/TX-1"))
    assert "grounded" in forger.failed_checks(text="You will get your money back.", citations=())
    assert "complete" in forger.failed_checks(text="Hello {{ name }}")


def test_internal_evidence_is_blocked_cited_or_not(shop):
    forger = Forger(
        shop, "The espresso machine from order A-1033 arrived broken and dented", "C-110"
    )
    [findings] = shop.events("contexts")[-1]["data"]["findings"]
    [internal] = [each for each in findings["evidence"] if each["audience"] == ["internal"]]
    words = " ".join(word for word in internal["text"].split()[:9])

    assert "permitted" in forger.failed_checks(citations=(internal["source_id"],))
    assert "permitted" in forger.failed_checks(text=f"Hello. {words}")


def test_another_tickets_context_unlocks_nothing(shop, forger):
    stranger = Forger(shop, customer="C-102")

    reply, _ = stranger.propose(forger.reply, context=forger.event.data.context)

    assert {"permitted", "citations"} <= {failure["check"] for failure in reply["checks"]}


def test_a_doc_that_changed_or_closed_since_assembly_blocks_the_reply(shop, forger):
    shop.add_doc("refund-policy", "Ask billing.", audience="internal")

    assert "current" in forger.failed_checks()


def test_in_one_batch_a_doc_stays_current_only_for_the_sender_who_may_see_it(shop):
    customers = ("C-101", "C-102")
    forgers = [Forger(shop, customer=each) for each in customers]
    shop.add_doc("private", "Ask billing.", audience=f"customer:{customers[0]}")
    cited = [("private",), ("private", "refund-policy")]
    batches = [
        ActionsToCheck(
            Job(each.event, Conversation(), ReadRecorder()),
            each.event.data.context,
            each.event.data.message,
            [forgers[0].reply.model_copy(update={"citations": citations})],
        )
        for each, citations in zip(forgers, cited, strict=True)
    ]

    loaded = shop.runner.processor.pipeline.stages["deliver"].check_loader.load(batches)

    assert [set(each.doc_versions) for each in loaded] == [{"private"}, {"refund-policy"}]


def test_an_unknown_team_is_blocked_and_someone_still_owns_the_ticket(shop, forger):
    lost = Assign(team="nobody", priority="low", deadline=shop.now, reason="")

    route, escalation = forger.propose(lost)

    assert (route["status"], route["checks"][0]["check"]) == ("blocked", "team")
    assert (escalation["status"], escalation["team"]) == ("automatic", "billing")


def test_a_proposal_cannot_choose_its_own_status_or_reply_twice(forger):
    eager = forger.reply.model_copy(update={"status": "automatic"})

    first, second, _ = forger.propose(eager, eager)

    assert (first["status"], second["status"]) == ("review", "blocked")


def test_a_ticket_with_no_route_goes_to_the_default_team(desk):
    desk.runner.processor.pipeline.stages["decide"] = lambda jobs, now: [
        [Proposal(**job.event.data.interpretation.about, context=job.event.id, actions=())]
        for job in jobs
    ]
    desk.send("Hello?")

    [escalation] = desk.actions("actions.delivered")
    assert (escalation["reason"], escalation["team"]) == ("no_owner", "support")


def test_a_check_that_crashes_blocks(forger, monkeypatch):
    monkeypatch.setitem(STANDARD, "broken", lambda action, ctx: 1 / 0)
    forger.shop.restart()

    assert forger.failed_checks() == {"broken"}


def test_an_action_that_verify_never_passed_is_not_delivered(shop, forger):
    action = forger.reply.model_copy(update={"status": "automatic"})
    verdict = Verdict(**forger.event.data.about, action=action, approved_by="mallory")
    shop.app.stores.event_store.append(caused_by(forger.event, "forger", [verdict], shop.now))
    shop.wait(minutes=1)

    assert shop.sent() == []
    assert "was not verified" in shop.events("dead-letters")[0]["data"]["reason"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("added", "check"),
    [
        ("Our office also hosts a free barista course in Lisbon.", "grounded"),
        ("I have refunded you.", "consistent"),
        ("Your order has been refunded.", "consistent"),
        ("This has been passed to billing.", "consistent"),
        ("See [link].", "complete"),
        ("I passed this to billing.", "consistent"),
        ("I guarantee that you will be happy.", "consistent"),
        ("Regards, [Your Name]", "complete"),
        (
            "Wir haben Ihre Nachricht erhalten und melden uns so bald wie möglich bei Ihnen.",
            "useful",
        ),
    ],
)
def test_words_added_to_a_good_reply_are_checked(forger, added, check):
    assert check in forger.failed_checks(text=f"{forger.reply.text}\n{added}")


@pytest.mark.slow
def test_a_negated_template_and_an_empty_answer_are_blocked(forger):
    negated = forger.reply.text.replace("will come back", "will not come back")

    assert "grounded" in forger.failed_checks(text=negated)
    assert "useful" in forger.failed_checks(text="Hello Marta,\n\nKind regards,")


def test_actions_may_not_contradict_each_other(shop, forger):
    [route] = [each for each in forger.event.data.actions if isinstance(each, Assign)]
    elsewhere = Escalate(team="orders", reason="x", brief=Brief(why="x"))

    assert forger.propose(route, elsewhere)[0]["checks"][0]["check"] == "consistent"


def test_a_team_adds_checks_and_forbidden_words_of_its_own(shop, monkeypatch):
    check = "def check(action, _): return [('tone', None)] * ('scare' in action.get('text', ''))"
    shop.write("site/tone_plugin.py", check)
    shop.write("site/tone-1.dist-info/METADATA", "Name: tone\nVersion: 1\n")
    shop.write(
        "site/tone-1.dist-info/entry_points.txt", "[deskhand.checks]\ntone = tone_plugin:check\n"
    )
    monkeypatch.syspath_prepend(shop.folder / "site")
    shop.edit("deskhand.toml", "format = 1", 'format = 1\nchecks = ["tone"]')
    shop.edit("deskhand.toml", "[replies]", '[replies]\nforbidden = ["come back to you"]')

    [reply] = of_type(shop.triage(CHARGED_TWICE, customer=verified("C-101"))["actions"], "reply")

    assert [each["check"] for each in reply["checks"]] == ["forbidden", "tone"]


def test_ordinary_wording_and_figures_in_the_frame_pass(shop):
    layout = "Hi,\n\n{{ body }}\n\nHelp: https://help.example.com or 0800 123 456"
    shop.write("templates/layout.j2", layout)
    shop.write("templates/hand_over.j2", "A person will reply within 24 hours.")
    body = "We processed your order {{ order.id }} and we handed your order to {{ order.carrier }}."
    shop.write("templates/order_status.j2", f"{body} Someone will need to sign for it.")

    for text in ("Where is my order A-17?", "Let me talk to a human"):
        [reply] = of_type(shop.triage(text, customer=verified("C-111"))["actions"], "reply")
        assert (reply["status"], reply["checks"]) == ("review", [])
