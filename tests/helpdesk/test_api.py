import json

import pytest

from deskhand.domain.tickets import Ticket
from deskhand.handlers.intake.events import ticket_event
from deskhand.store.auth.tokens import TokenScope
from tests.support.desk import CHARGED_TWICE, eventually, verified
from tests.support.http_client import program, visitor

TICKETS, ACTIONS, REVIEWS = "/api/v1/tickets", "/api/v1/actions", "/api/v1/reviews"


def listed(client, **filters):
    return client.get(ACTIONS, params=filters).json()["actions"]


def waiting_reply(shop, client):
    ticket = {"id": "T-1", "text": CHARGED_TWICE, "customer": verified("C-1001")}
    assert client.post(TICKETS, json=ticket).status_code == 202
    shop.runner.drain()
    [draft] = eventually(lambda: listed(client, state="review", type="reply"))
    return {"ticket_id": draft["thread_id"], "action_id": draft["action"]["id"]}


def test_a_ticket_is_stored_for_the_tokens_tenant_before_it_is_acknowledged(desk):
    client = program(desk, TokenScope.SUBMIT, tenant="acme")

    receipt = client.post(TICKETS, json={"text": "My card is 4111 1111 1111 1111"})

    [event] = desk.events("tickets")
    assert receipt.status_code == 202
    assert (event["tenant"], event["data"]["id"]) == ("acme", receipt.json()["ticket_id"])
    assert "4111 1111" not in event["data"]["text"]
    assert client.post(TICKETS, json={"text": "a", "tenant": "default"}).status_code == 403


def test_a_retry_is_one_ticket_and_a_new_message_is_never_dropped(desk):
    client, other = program(desk, TokenScope.SUBMIT), program(desk, TokenScope.SUBMIT, name="chat")

    def is_duplicate(key=None, by=client, **ticket):
        headers = {"idempotency-key": key} if key else {}
        return by.post(TICKETS, json={"text": "Hi", **ticket}, headers=headers).json()["duplicate"]

    assert [is_duplicate(id=7), is_duplicate(id="7")] == [False, True]
    assert not is_duplicate(id="7", text="And another thing")
    assert [is_duplicate(message_id="m"), is_duplicate(message_id="m")] == [False, True]
    assert [is_duplicate("k"), is_duplicate("k"), is_duplicate("k", other)] == [False, True, False]
    assert [is_duplicate(), is_duplicate()] == [False, False]
    by_file = ticket_event(Ticket(id="7", text="Hi"), desk.now)
    assert not desk.app.stores.event_store.append([by_file])


def test_only_a_token_that_may_vouch_can_say_who_the_sender_is(desk):
    form, trusted = program(desk, TokenScope.SUBMIT), program(desk, *TokenScope, name="shop")
    claims = [{"customer": verified("C-1")}, {"author": "agent"}, {"internal_note": "true"}]
    for claim in claims:
        assert "tickets:vouch" in form.post(TICKETS, json={"text": "a", **claim}).json()["error"]
    assert not desk.events("tickets")
    for claim in claims:
        assert trusted.post(TICKETS, json={"text": "a", **claim}).status_code == 202


def test_a_bad_ticket_is_refused_with_its_cause_and_without_its_text(desk):
    client = program(desk, TokenScope.SUBMIT)
    client.headers["content-type"] = "application/json"
    large = {"attachments": [{"text": "private " * 12_000}] * 10}
    for body, cause in [
        ("", "body: must be given"),
        ("{}", "the ticket is empty"),
        ("[1]", "body: "),
        ('{"text": "private', "not valid JSON"),
        ('{"text": ["private"]}', "`text` must be text"),
        ('{"text": "private", "created_at": "\\ud800"}', "created_at: "),
        (json.dumps({"text": "private " * 20_000}), "text: "),
        (json.dumps(large), "the limit is 900,000"),
        ("[" * 100_000, "pars"),
        (b'{"text": "\xff"}', "pars"),
    ]:
        answer = client.post(TICKETS, content=body)
        assert answer.status_code == (400 if cause == "pars" else 422)
        assert cause in answer.json()["error"]
        assert "private" not in answer.text
    assert client.post(TICKETS, content='{"id": "\\u0000a", "text": "\\ud800b"}').status_code == 202
    assert desk.events("tickets")[0]["data"]["text"] == "\ufffdb"


def test_a_program_approves_a_draft_once_and_sees_it_delivered(shop):
    client = program(shop, *TokenScope)
    review = {**waiting_reply(shop, client), "decision": "approve", "reviewer": "ann"}
    assert listed(client, state="review", type="reply")[0]["waiting"]
    key = {"idempotency-key": "1"}

    answers = [client.post(REVIEWS, json=review, headers=each) for each in (key, key, {})]
    shop.wait(minutes=1)

    assert [each.status_code for each in answers] == [200, 200, 409]
    assert "token:crm/ann has already approved it" in answers[2].json()["error"]
    [sent] = eventually(lambda: listed(client, state="delivered", type="reply", thread_id="T-1"))
    assert (sent["approved_by"], sent["customer"]["id"]) == ("token:crm/ann", "C-1001")
    assert not listed(client, state="review", type="reply")[0]["waiting"]
    assert not listed(client, thread_id="T-2")
    reused = client.post(REVIEWS, json={**review, "decision": "reject"}, headers=key)
    assert (reused.status_code, "another review" in reused.text) == (422, True)


def test_an_edit_that_is_wrong_or_misspelt_sends_nothing(shop):
    client = program(shop, *TokenScope)
    review = {**waiting_reply(shop, client), "decision": "approve"}

    wrong = client.post(REVIEWS, json={**review, "text": "We have refunded $9,999.00."})
    misspelt = client.post(REVIEWS, json={**review, "txt": "Hello"})
    shop.wait(minutes=1)

    assert (wrong.status_code, bool(wrong.json()["failures"])) == (409, True)
    assert misspelt.json() == {"error": "txt: not a known field; check the spelling"}
    assert not shop.sent()
    assert client.get(ACTIONS, params={"status": "delivered"}).status_code == 422


@pytest.mark.parametrize(("audience", "is_shown"), [("internal", True), ("team:orders", False)])
def test_a_brief_names_no_doc_that_is_restricted_to_a_team(shop, audience, is_shown):
    text = (shop.folder / "docs/claims-review.md").read_text().split("---")[2]
    shop.add_doc("claims-review", text, title="Reviewing claims", audience=[audience])
    shop.send("The machine from order A-1033 arrived smashed.", customer=verified("C-109"))
    shop.wait(minutes=1)
    client = program(shop, TokenScope.LIST)

    eventually(lambda: listed(client, state="delivered", type="escalate"))

    shown = json.dumps(listed(client))
    assert ["claims-review" in shown, "Reviewing claims" in shown] == [is_shown] * 2


def test_paging_misses_no_action_that_commits_late(shop):
    client = program(shop, *TokenScope)
    waiting_reply(shop, client)
    copy = """
        insert into events (tenant, id, topic, thread_id, body, packed, base, due_at)
        select tenant, %(id)s, topic, thread_id, body, packed, base, due_at
        from events where topic = 'actions.review' limit 1"""
    seen, after = [], "0-0"

    def read_on():
        nonlocal after
        page = {"has_more": True}
        while page["has_more"]:
            page = client.get(ACTIONS, params={"after": after, "limit": 2}).json()
            seen.extend(each["id"] for each in page["actions"])
            after = page["next"]
        return "quick" in seen

    with shop.app.database.as_service() as slow:
        slow.execute(copy, {"id": "slow"})
        with shop.app.database.as_service() as quick:
            quick.execute(copy, {"id": "quick"})
        read_on()
    eventually(read_on)

    topics = [f"actions.{each}" for each in ("review", "blocked", "verified", "delivered")]
    assert seen == [each["id"] for each in shop.events(*topics)]
    assert seen[-2:] == ["slow", "quick"]


def test_openapi_describes_the_api_with_its_scopes_and_no_page(desk):
    paths = visitor(desk).get("/api/v1/openapi.json").json()["paths"]
    scopes = {
        path: each["security"] for path, methods in paths.items() for each in methods.values()
    }
    assert scopes == {
        TICKETS: [{"token": ["tickets:write"]}],
        ACTIONS: [{"token": ["actions:read"]}],
        REVIEWS: [{"token": ["reviews:write"]}],
    }


def test_an_idempotency_key_is_refused_for_any_other_ticket(desk):
    client, first = program(desk, TokenScope.SUBMIT), {"text": "Hi", "customer": {"id": "C-1"}}
    others = [first | {"customer": {"id": "C-2"}}, first | {"channel": "chat"}, first | {"id": "7"}]

    answers = [
        client.post(TICKETS, json=each, headers={"idempotency-key": "k"})
        for each in (first, *others, first)
    ]

    assert [each.status_code for each in answers] == [202, 422, 422, 422, 202]
    assert "Idempotency-Key" in answers[1].json()["error"]
    assert answers[-1].json()["duplicate"]
    assert len(desk.events("tickets")) == 1


def test_a_retry_with_its_key_is_a_duplicate_even_after_our_reply(shop):
    client, ticket = program(shop, TokenScope.SUBMIT), {"id": "T", "text": "Hello?"}
    client.post(TICKETS, json=ticket, headers={"idempotency-key": "k"})
    shop.wait(seconds=1)
    shop.review("T", "reply", text="Hello!")
    shop.wait(seconds=1)

    retry = client.post(TICKETS, json=ticket, headers={"idempotency-key": "k"})
    again = client.post(TICKETS, json=ticket, headers={"idempotency-key": "other"})

    assert (retry.json()["duplicate"], again.json()["duplicate"]) == (True, False)


def test_a_ticket_is_read_as_a_files_row_is_and_every_spelling_needs_the_same_rights(desk):
    client = program(desk, TokenScope.SUBMIT)
    claims = [{"verified": 1}, {"is_private": 1}, {"public": 0}, {"author_role": "Agent"}]
    for claim in [*claims, {"tenant_id": "eu"}]:
        assert client.post(TICKETS, json={"text": "a", **claim}).status_code == 403
    assert client.post(TICKETS, json={"text": "a"}, headers={"ce-tenant": "eu"}).status_code == 403

    client.post(TICKETS, json={"subject": "Help", "body": "It caught fire", "customer_id": 7})

    [ticket] = [each["data"] for each in desk.events("tickets")]
    assert (ticket["text"], ticket["customer"]["id"]) == ("It caught fire", "7")


def test_an_oversized_ticket_is_refused_before_it_is_masked(desk, monkeypatch):
    masked = []
    monkeypatch.setattr(
        "deskhand.handlers.intake.events.mask_secrets", lambda t: masked.append(t) or t
    )
    ticket = {"text": "See these", "attachments": [{"text": "4111 " * 19_000}] * 20}

    answer = program(desk, TokenScope.SUBMIT).post(TICKETS, json=ticket)

    assert (answer.status_code, masked) == (422, [])
    assert "the limit is 900,000" in answer.json()["error"]


def test_an_approval_during_a_pause_is_refused(shop):
    client = program(shop, *TokenScope)
    review = {**waiting_reply(shop, client), "decision": "approve"}
    shop.app.stores.controls.set_paused(True)

    answer = client.post(REVIEWS, json=review)

    assert (answer.status_code, answer.json()["accepted"]) == (409, False)
    assert listed(client, state="review", type="reply")[0]["waiting"]
