"""A model-written help centre, and a question whose answer it can suggest but not draft."""

from tests.support.database import query

DESCALE = (
    "Fill the kettle with equal parts of water and white vinegar, boil it, and rinse it twice."
)
INTERVAL = "Repeat the treatment every 30 days where the water is hard, and twice a year elsewhere."
WARRANTY = "The warranty covers faults in materials and workmanship for two years from delivery."
UNSURE = "There are chalky flakes floating in my tea lately. Is my kettle broken?"
URL = "https://help.example.com/kettle"


def add_kettle_doc(desk, descale=DESCALE, **metadata):
    text = f"# Kettle care\n\n## Descaling\n\n{descale}\n\n## Schedule\n\n{INTERVAL}"
    desk.add_doc("kettle", text, **{"title": "Kettle care", "url": URL, **metadata})


def add_docs(desk):
    add_kettle_doc(desk)
    desk.add_doc("warranty", f"# Warranty\n\n{WARRANTY}", title="Warranty")


def handed_over(desk, id="T", **fields):
    """Returns the first suggestion."""
    desk.send(UNSURE, id=id, **fields)
    [first, *_] = desk.actions("actions.delivered", kind="escalate")[-1]["brief"]["suggestions"]
    assert first["source_id"] == "kettle"
    return first["text"]


def approvals(desk):
    return query(desk.url, "select doc_id, passage, question from approvals order by added_in")


def outcomes(desk):
    return query(desk.url, "select was_draft, is_right from answer_outcomes order by seq")
