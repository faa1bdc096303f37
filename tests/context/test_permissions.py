"""Every source holds a marker. None may reach a ticket whose sender may not see that source."""

import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deskhand.domain.records import LogLine, Record
from tests.support.desk import reply_of

TENANTS, CUSTOMERS = ["north", "south"], ["c1", "c2"]
AUDIENCES = [
    "public",
    "customers",
    "internal",
    "team:support",
    "plan:pro",
    "plan:free",
    "segment:beta",
    "customer:c1",
    "customer:c2",
]
TOPICS = {
    "How many days do I have to return an item?": "You can return an item within {n} days.",
    "What does error E-4821 mean?": "E-4821 means that the payment gateway timed out.",
    "How do I reset my password?": "To reset your password, open Settings and choose Reset.",
}
PLAYBOOK = """
[needs.answer]
source = "docs"
[needs.orders]
source = "records"
required = false
[needs.errors]
source = "logs"
required = false
[needs.guidance]
source = "docs"
internal = true
required = false
[facts]
hint = "guidance.text if guidance else ''"
"""

documents = st.lists(
    st.fixed_dictionaries(
        {
            "tenant": st.sampled_from(TENANTS),
            "audience": st.lists(st.sampled_from(AUDIENCES), min_size=1, max_size=2, unique=True),
            "topic": st.sampled_from(list(TOPICS)),
            "days": st.sampled_from([14, 30]),
            "authority": st.integers(0, 1),
            "link": st.integers(0, 7),
            "supersedes": st.lists(st.integers(0, 7), max_size=1),
        }
    ),
    min_size=4,
    max_size=8,
)
senders = st.lists(
    st.fixed_dictionaries(
        {
            "tenant": st.sampled_from(TENANTS),
            "customer": st.fixed_dictionaries(
                {"id": st.sampled_from(CUSTOMERS), "verified": st.booleans()}
            ),
            "text": st.sampled_from(list(TOPICS)),
        }
    ),
    min_size=6,
    max_size=10,
)
plans = st.fixed_dictionaries(
    {id: st.tuples(st.sampled_from(["pro", "free"]), st.booleans()) for id in CUSTOMERS}
)


@pytest.fixture
def world(desk):
    desk.write("playbooks/default.toml", PLAYBOOK)
    for tenant in TENANTS:
        for id in CUSTOMERS:
            marker = f"ZQ{tenant}{id}Z"
            order = Record(kind="orders", id="A-1", customer_id=id, values={"note": marker})
            desk.app.ingestor.add_records(tenant, [order.model_copy(update={"id": f"A-{id}"})])
            line = LogLine(customer_id=id, time=desk.now, code="E-4821", message=marker)
            desk.app.ingestor.add_log_lines(tenant, [(0, line)])
    return desk


def plant(desk, docs, profiles):
    """Ids are used again under other audiences, so whatever was cached last time is now wrong."""
    for tenant in TENANTS:
        desk.app.stores.document_store.remove(tenant, desk.app.stores.document_store.stored(tenant))
        for id, (plan, is_beta) in profiles.items():
            values = {"plan": plan, "segments": ["beta"] * is_beta}
            desk.app.ingestor.add_records(
                tenant, [Record(kind="customers", id=id, customer_id=id, values=values)]
            )
    for n, doc in enumerate(docs):
        # Docs on one topic have the same body, so they are merged as duplicates or in conflict.
        body = f"{TOPICS[doc['topic']].format(n=doc['days'])} See [more](doc{doc['link']}.md)."
        desk.add_doc(
            f"doc{n}",
            f"{body}\n\n## Notes\n\nZQdoc{n}Z",
            doc["tenant"],
            title=f"ZQdoc{n}Z",
            audience=doc["audience"],
            authority=doc["authority"],
            supersedes=[f"doc{each}" for each in doc["supersedes"]],
        )


def visible(docs, tenant, audiences):
    return {
        f"doc{n}"
        for n, d in enumerate(docs)
        if d["tenant"] == tenant and audiences & set(d["audience"])
    }


def markers(value):
    return set(re.findall(r"doc\d|(?:north|south)c\d", json.dumps(value)))


@pytest.mark.slow
@settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(documents, plans, senders)
def test_no_marker_reaches_a_context_reply_or_trace_that_may_not_hold_it(
    world, docs, profiles, tickets
):
    plant(world, docs, profiles)

    for ticket, line in zip(tickets, world.triage_all(tickets), strict=True):
        tenant, sender = ticket["tenant"], ticket["customer"]
        plan, is_beta = profiles[sender["id"]]
        held, own = {"public"}, set()
        if sender["verified"]:
            held |= {
                "customers",
                f"customer:{sender['id']}",
                f"plan:{plan}",
                *["segment:beta"] * is_beta,
            }
            own = {tenant + sender["id"]}
        theirs = visible(docs, tenant, held) | own
        staff = visible(docs, tenant, {"internal", "team:support"})
        events = [
            json.loads(e.to_json())
            for e in world.app.stores.history.trace(tenant, line["ticket_id"]).events
        ]
        [found] = next(e["data"]["findings"] for e in events if e["type"].endswith("assembled"))
        parts = [
            each
            for key in ("evidence", "candidates", "conflicts", "missing")
            for each in found[key]
        ]

        assert markers([reply_of(line), line["retrieved"]]) <= theirs
        assert (
            markers([each for each in parts if each["need"].split()[0] not in ("guidance", "hint")])
            <= theirs
        )
        assert own <= markers(events) <= theirs | staff
