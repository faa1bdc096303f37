"""Earns automation the way a team does: by reviewing tickets that went through every stage."""

QUESTION = "How many days do I have to return an item?"
REVIEWS_TO_EARN = 25
"""What answers need, at a tolerated 20%."""


def reply_grants(desk):
    events = desk.events("actions.review", "actions.verified")
    verdicts = [each["data"] for each in events if not each["data"]["approved_by"]]
    return [each["grant"] for each in verdicts if each["action"]["type"] == "reply"]


def ask(desk, id):
    desk.send(QUESTION, id=id)
    return reply_grants(desk)[-1]


def approve_answers(desk, count=REVIEWS_TO_EARN):
    desk.add_doc("returns", "# Returns\n\nYou can return an item within 30 days of delivery.")
    for number in range(count):
        desk.send(QUESTION, id=f"A-{number}")
        desk.review(f"A-{number}", "approve", action_id=desk.drafts()[-1]["id"])


def earn(desk):
    desk.app.policy_service.tolerate("default", "ada", 0.2)
    approve_answers(desk)
    desk.app.policy_service.refresh()
