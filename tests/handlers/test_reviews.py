from tests.desk import CHARGED_TWICE, of_type, verified


def drafted(shop):
    shop.send(CHARGED_TWICE, id="T", customer=verified("C-101"))
    return shop.drafts()[-1]


def refusals(shop):
    return [event["data"]["reason"] for event in shop.events("dead-letters")]


def test_nothing_is_sent_until_approved_and_then_only_once(shop):
    draft = drafted(shop)
    shop.wait(minutes=30)
    assert shop.sent() == []

    shop.review("T", "approve", action_id=draft["id"])
    shop.review("T", "approve", action_id=draft["id"])

    assert [each["text"] for each in shop.sent()] == [draft["text"]]
    assert "not waiting for review" in refusals(shop)[0]


def test_an_edit_is_checked_too(shop):
    draft = drafted(shop)

    shop.review("T", "approve", action_id=draft["id"], text=draft["text"].replace("49.90", "499"))

    assert shop.sent() == []
    assert "499 EUR" in shop.actions("actions.blocked")[0]["checks"][0]["reason"]


def test_a_rejected_reply_goes_to_a_person(shop):
    shop.review("T", "reject", action_id=drafted(shop)["id"], reason="too chatty")

    [escalation] = shop.actions("actions.delivered", kind="escalate")
    assert "too chatty" in escalation["brief"]["why"]
    assert shop.sent() == []


def test_a_draft_cannot_be_approved_once_the_customer_has_written_again(shop):
    draft = drafted(shop)
    shop.send("Never mind, where is order A-1042?", id="T", customer=verified("C-101"))

    shop.review("T", "approve", action_id=draft["id"])

    assert shop.sent() == []
    assert "moved on" in refusals(shop)[0]


def test_a_held_reply_does_not_go_if_its_source_changes(shop):
    shop.edit("deskhand.toml", 'reply = "review"', 'reply = "automatic"')
    shop.send(CHARGED_TWICE, customer=verified("C-101"))
    shop.app.library.remove("default", ["refund-policy"])
    shop.wait(minutes=1)

    assert shop.sent() == []
    assert shop.actions("actions.delivered", kind="escalate")[0]["reason"] == "blocked"


def test_an_approved_doc_ranks_higher_next_time(desk):
    desk.add_doc("returns", "# Returns\n\nYou can return an item within 30 days of delivery.")
    question = "How many days do I have to return an item?"

    def score():
        desk.send(question)
        return desk.events("contexts")[-1]["data"]["findings"][0]["candidates"][0]["score"]

    before = score()
    desk.review("N-1", "approve", action_id=desk.drafts()[0]["id"])
    desk.restart()

    assert score() > before


def test_similar_resolved_tickets_route_a_new_one_and_are_never_quoted(desk):
    desk.edit("deskhand.toml", 'teams = ["support"]', 'teams = ["support", "facilities"]')
    desk.send("The office radiator is leaking water, says Zebedee", id="old")
    desk.review("old", "resolve", team="facilities")

    desk.send("The office radiator is leaking water again", id="new")
    elsewhere = desk.triage("The office radiator is leaking water again", tenant="other")

    context = desk.events("contexts")[-1]
    assert [each["thread_id"] for each in context["data"]["similar"]] == ["old"]
    assert "Zebedee" not in str(context)
    assert desk.actions("actions.review", kind="route")[-1]["team"] == "facilities"
    assert of_type(elsewhere["actions"], "route")[0]["team"] == "support"
