"""A replay sees the past as it stood, whatever has happened since."""

import random

import pytest

from deskhand.app.tasks import remove_expired
from deskhand.domain.errors import UnavailableError
from deskhand.domain.records import Record
from deskhand.domain.tickets import Ticket
from deskhand.handlers.intake.events import ticket_event
from deskhand.replay.case import CaseSelection
from deskhand.replay.fakes.environment import WhatIf
from deskhand.replay.replayer import Replayer
from tests.handlers.test_llm_roles import POLICY, QUESTION, use
from tests.support.desk import CHARGED_TWICE, verified
from tests.support.llm_servers import Http, stand_in
from tests.support.replay import (
    differences,
    edited,
    is_exact,
    outputs,
    records_of,
    replays,
    sample_tickets,
)

pytestmark = pytest.mark.replay

WARRANTY = "How long is the warranty on the grinder?"


def test_changes_to_everything_leave_each_event_the_same_in_any_order(shop):
    tickets = sample_tickets(shop)
    shop.app.publisher.submit([Ticket(**each) for each in tickets[:30]])
    shop.send(WARRANTY, id="W-1")
    shop.review("W-1", "approve", action_id=shop.drafts()[-1]["id"])
    shop.review("W-1", "resolve")
    shop.add_doc("warranty", "# Warranty\n\nThe grinder has a warranty of 9 years.")
    shop.edit("deskhand.toml", "The Copperwren Coffee team", "The roasters")
    shop.edit("playbooks/product_help.toml", "examples = [", 'examples = ["Is it covered?",')
    shop.wait(days=2)
    shop.send(WARRANTY, id="W-2")
    shop.send("It is TX-88127.", id="F", thread_id="T-2", customer=verified("C-102"))
    shop.app.publisher.submit([Ticket(**each) for each in tickets[30:]])
    shop.runner.drain()
    shop.app.stores.document_store.remove("default", ["warranty", "refund-policy"])
    shop.app.ingestor.add_records(
        "default", [Record(kind="customers", id="C-101", customer_id="C-101")]
    )
    shop.now = shop.now.replace(year=shop.now.year + 1)
    remove_expired(shop.app)

    with records_of(shop) as records:
        cases = list(records.live.cases(CaseSelection()))
        replayer = Replayer(records.live, WhatIf(), [shop.folder])
        assert [e.before.ticket.data.id for e in replayer.run(cases) if not is_exact(e)] == []
        shuffled = random.Random(1).sample(cases, 20)
        assert all(map(is_exact, replayer.run(shuffled, batch_size=3)))
    assert len(cases) == len(tickets) + 3
    assert len({case.steps[0].witness.model for case in cases}) == 2


def test_what_happened_between_two_stages_is_seen_by_the_later_one_only(shop):
    shop.send(CHARGED_TWICE, id="T", customer=verified("C-101"))
    again = Ticket(id="T2", thread_id="T", text="Any news?", customer=verified("C-101"))
    [event] = shop.app.stores.event_store.append([ticket_event(again, shop.now)])
    shop.app.processor().process("interpret", [event])
    shop.review("T", "take_over")

    replayed = replays(shop)

    assert [
        each.data.review.decision
        for each in replayed[1].before.steps[1].meanwhile
        if hasattr(each.data, "review")
    ] == ["take_over"]
    assert "with_person" in "".join(outputs(replayed[1].after))
    assert all(map(is_exact, replayed))


def test_a_ticket_in_flight_is_named_and_not_guessed_at(shop):
    shop.app.publisher.submit([Ticket(id="T", text=WARRANTY)])

    assert differences(shop)["T"].not_recorded == ("the stages have yet to finish with it",)


def test_the_language_model_is_not_asked_again(desk, tmp_path):
    desk.add_doc("returns", f"# Returns\n\n{POLICY}")
    answers = [
        Http(500),
        {"answered": True, "reply": "You have 30 days from delivery to return an item."},
    ]
    with stand_in(lambda _: answers.pop()) as server:
        use(desk, server.url, ["draft"])
        desk.send(QUESTION, id="drafted")
        desk.send(f"Hello. {QUESTION}", id="failed")
        replayed = replays(desk)
        other = differences(desk, edited(desk, tmp_path, "deskhand.toml", '"small"', '"newer"'))

    assert len(server.requests) == 2
    assert all(map(is_exact, replayed))
    assert ["You have 30 days" in each.after.outcome.actions[-1].text for each in replayed] == [
        True,
        False,
    ]
    assert other["drafted"].not_recorded == (
        "there is no record of what the language model would have answered",
    )


def test_a_live_source_is_not_asked_again(shop, tmp_path):
    asked = []
    row = {"id": "A-1", "status": "shipped", "contents": "a kettle", "eta": "2099-01-01"}

    def fetch(lookup):
        asked.append(lookup.customer_id)
        if lookup.customer_id == "C-102":
            raise TimeoutError
        return [row]

    shop.configure('[sources.orders]\ntype = "http"\nurl = "http://127.0.0.1/{customer_id}"')
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("deskhand.connectors.sources.http.HttpSource.fetch", staticmethod(fetch))
        for id in ("C-101", "C-102"):
            shop.send("Where is my order?", id=id, customer=verified(id))
        replayed = replays(shop)
        moved = edited(shop, tmp_path, "deskhand.toml", "127.0.0.1/", "127.0.0.1/v2/")
        other = differences(shop, moved)

    assert asked == ["C-101", "C-102"]
    assert all(map(is_exact, replayed))
    assert "a kettle" in "".join(outputs(replayed[0].after))
    assert {each.not_recorded for each in other.values()} == {
        ("there is no record of what the live source orders would have answered",)
    }


def test_postgres_itself_refuses_a_replays_writes(shop):
    with (
        records_of(shop) as records,
        pytest.raises(UnavailableError, match="read-only"),
        records.database.as_service() as connection,
    ):
        connection.execute("delete from events")
