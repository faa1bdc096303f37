import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from kafka.admin import ConfigResource, KafkaAdminClient

from deskhand.app.tasks import remove_expired
from deskhand.cli.commands.demo import load_sample
from deskhand.cli.commands.forget import erasure_service
from deskhand.cli.commands.logs import add_logs
from deskhand.cli.commands.records import add_records
from deskhand.cli.doc_indexing import add_docs
from deskhand.domain.errors import InputError
from deskhand.domain.events import parse_event
from deskhand.domain.models import Example
from deskhand.domain.records import LogLine, Record
from deskhand.domain.tickets import Ticket
from deskhand.domain.topics import LOGS, RECORDS, REVIEWS, TICKETS, TOPICS
from deskhand.handlers.intake.events import ticket_event
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.insights.projections import Summaries
from deskhand.privacy.erasure import _Deletion
from deskhand.store.auth.audit import Audit
from deskhand.store.repositories.failures import Failures
from deskhand.store.repositories.remote_threads import RemoteThreads
from deskhand.streams.kafka.broker import Broker
from deskhand.streams.kafka.messages import KafkaMessage
from tests.support.database import everything, query, tables_with
from tests.support.desk import CHARGED_TWICE, eventually, verified
from tests.support.replay import differences, is_exact, replays

pytestmark = pytest.mark.replay

ADDRESS = "marta.kowalska@example.com"
MARTA = {"id": "C-101", "email": ADDRESS, "name": "Marta Kowalska", "verified": True}
TRACES = ("quokka", "kowalska", "C-101", "TX-88096")
QUESTION = "How should I store my quokka coffee beans to keep them fresh?"
UNREADABLE = json.dumps({"text": "quokka", "customer": {"id": "C-101"}}).encode()[:-2]


def forget(desk, name, tenant="default"):
    return erasure_service(desk.app).forget(
        tenant, desk.app.stores.erasures.find(tenant, name), "a test"
    )


def consume(desk, topic, *values):
    messages = [KafkaMessage(topic, 0, n, 1e9, each) for n, each in enumerate(values)]
    letters = desk.app.kafka_consumer().consume(topic.reader, messages)
    events = desk.app.stores.inbox.oldest([(topic.name, 0)], "default", [], len(messages))
    return letters + desk.app.processor().process(topic.reader, events)


def threads(desk):
    return {thread for (thread,) in query(desk.url, "select thread_id from conversations")}


def approve_reply(desk, ticket):
    drafts = desk.app.stores.event_store.conversation("default", ticket).drafts.values()
    [reply] = [each.action for each in drafts if each.action.type == "reply"]
    assert desk.review(ticket, "approve", action_id=reply.id).accepted


def live_a_life(shop):
    shop.send(f"{CHARGED_TWICE} Regards, Quokka", id="M-1", customer=MARTA)
    shop.review("M-1", "note", text="Ms Kowalska rang about her quokka.")
    shop.send(QUESTION, id="M-2", customer={"email": ADDRESS.upper()})
    approve_reply(shop, "M-2")
    shop.review("M-2", "correct", intent="shipping_question")
    shop.review("M-2", "resolve")
    shop.send(CHARGED_TWICE, id="D-1", customer=verified("C-102"))
    shop.send("Me too, says the quokka", id="M-3", thread_id="D-1", customer=MARTA)
    shop.triage("My quokka ate the invoice", id="D-1", customer=MARTA)
    consume(shop, TICKETS, UNREADABLE, b'{"text": "somebody else", "customer": {"id": "C-10"')
    terms = shop.write("hers/terms.md", "Quokka terms: free delivery on every order.")
    add_docs(shop.app, [terms.parent], ReadOptions(), "customer:C-101")
    renamed = Record(kind="customers", id="C-101", customer_id="C-101", values={"name": "Quokka"})
    shop.app.ingestor.add_records("default", [renamed])
    Audit(shop.app.database).record("default", "ann", "tried a ticket", ADDRESS)
    query(shop.url, "insert into regression_cases values ('default', 'M-1', 'ann')")
    query(
        shop.url,
        "insert into calls values ('default', 'k', 'a', 'M-0', 'C-101', 'w', 'done', now())",
    )
    Summaries(shop.app.database, shop.app.encoder).catch_up(shop.now)


def test_nothing_of_them_is_left_in_any_table_and_nothing_brings_it_back(shop):
    live_a_life(shop)
    query(
        shop.url,
        "create table outbox (tenant text, thread_id text, words text);"
        "grant all on outbox to deskhand_restricted;"
        "insert into outbox values ('default', 'M-1', 'quokka'), ('other', 'M-1', 'kept')",
    )
    logged = shop.events(*TOPICS)
    assert tables_with(shop.url, *TRACES) >= {
        *("events", "conversations", "queue", "trials", "records", "log_lines", "approvals"),
        *("calls", "reviewed_examples", "questions", "audit", "documents", "doc_origins", "outbox"),
    }
    assert shop.app.resources.indexes.current("default").mentioning("quokka", ["customer:C-101"])

    assert "--yes" in shop.command("forget", ADDRESS, expect=1, input="").stderr
    output = shop.command("forget", ADDRESS, "--yes").stdout

    assert "Erased 2 conversations" in output
    assert tables_with(shop.url, *TRACES, "M-1,", "M-2,") == {"outbox"}
    assert everything(shop.url)["outbox"] == ["(other,M-1,kept)"]
    assert threads(shop) == {"D-1"}
    assert tables_with(shop.url, "somebody else") == {"events"}
    assert tables_with(shop.url, "erased a customer") == {"audit"}
    assert (
        "quokka" not in str(shop.app.resources.indexes.current("default").index.documents).lower()
    )

    count = len(everything(shop.url)["events"])
    for event in logged:
        if (topic := parse_event(event).topic).reader and not topic.timer:
            assert consume(shop, topic, json.dumps(event).encode()) == []
    too_large = next(e for e in logged if e["type"].endswith("assembled")) | {"dataref": "x"}
    assert consume(shop, TOPICS["contexts"], json.dumps(too_large | {"data": None}).encode()) == []
    late = {"ticket_id": "M-1", "reviewer": "ann", "decision": "reply", "text": "Dear quokka"}
    assert consume(shop, REVIEWS, json.dumps(late).encode()) == []
    assert consume(shop, TICKETS, UNREADABLE, UNREADABLE) == []
    consume(shop, RECORDS, b'{"kind": "orders", "id": "A-0", "customer_id": "C-101", "values": {}}')
    shop.app.stores.event_store.append([parse_event(each) for each in logged])
    load_sample(shop.app, shop.folder)
    add_docs(shop.app, [shop.folder / "hers"], ReadOptions(), None)
    shop.triage("My quokka ate the invoice", id="D-1", customer=MARTA)
    assert tables_with(shop.url, *TRACES) == set()
    assert len(everything(shop.url)["events"]) == count
    assert shop.review("D-1", "reply", text="We are looking into it.").accepted


def test_what_they_do_later_is_handled(desk):
    untimed = b'{"customer_id": "C-101", "message": "quokka"}'
    desk.configure('[context]\nlog_retention = "99999d"')
    consume(desk, LOGS, untimed)
    desk.send("About my quokka", id="T", customer=MARTA)
    forget(desk, "C-101")
    desk.wait(minutes=1)

    consume(desk, LOGS, untimed)
    desk.send("I am back", id="T", customer=MARTA, created_at="2020-01-01T00:00:00Z")
    order = Record(kind="orders", id="A-2", customer_id="C-101", updated_at=desk.now)
    desk.app.ingestor.add_records("default", [order])
    desk.app.ingestor.add_log_lines("default", [(0, LogLine(customer_id="C-101", time=desk.now))])

    assert desk.review("T", "reply", text="Welcome back.").accepted
    assert "Welcome back." in desk.sent()[-1]["text"]
    assert tables_with(desk.url, "C-101") >= {"records", "log_lines"}
    assert tables_with(desk.url, "quokka") == set()


def erase_during(desk, monkeypatch, stage):
    stages = desk.app.processor().pipeline.stages
    work = stages[stage]

    def interrupted(jobs, now):
        monkeypatch.setitem(stages, stage, work)
        forget(desk, "C-101")
        return work(jobs, now)

    monkeypatch.setitem(stages, stage, interrupted)


def test_work_under_way_is_discarded(desk, monkeypatch):
    for stage in ("interpret", "assemble", "decide", "verify", "deliver"):
        erase_during(desk, monkeypatch, stage)
        desk.send("About my quokka", id=stage, customer=MARTA)
        assert tables_with(desk.url, *TRACES) == set(), stage

    desk.send("About my quokka", id="T", customer=MARTA)
    erase_during(desk, monkeypatch, "learn")
    desk.review("T", "resolve")
    assert tables_with(desk.url, *TRACES) == set()


def test_a_new_message_that_races_the_erasure_starts_afresh(desk, monkeypatch):
    desk.send("About my quokka", id="T", customer=MARTA)
    erase_during(desk, monkeypatch, "interpret")

    unstored = ticket_event(Ticket(id="T", text="Any news?", customer=MARTA), desk.now)
    desk.app.processor().process("interpret", [unstored])

    assert desk.app.stores.event_store.conversation("default", "T").title == "Any news?"
    assert tables_with(desk.url, "quokka") == set()


def test_a_message_that_comes_while_it_asks_is_erased_too(desk):
    subject_data = desk.app.stores.erasures.find("default", "C-101")
    desk.send("About my quokka", customer=MARTA)

    erasure_service(desk.app).forget("default", subject_data, "a test")

    assert tables_with(desk.url, *TRACES) == set()


def test_it_waits_for_a_write_that_has_yet_to_commit(desk):
    line = "insert into log_lines values ('default', 'a', 'C-101', now(), '{}')"
    with ThreadPoolExecutor() as pool, desk.app.database.as_service(writes=["default"]) as writer:
        writer.execute(line)
        erasure = pool.submit(forget, desk, "C-101")
        eventually(lambda: query(desk.url, "select 1 from pg_locks where not granted"))

    assert erasure.result().erased.rows == {"log_lines": 1}


def test_it_holds_up_its_own_tenants_writes_and_no_other_tenants_ticket(desk, monkeypatch):
    desk.send("About my quokka", customer=MARTA)
    [hers] = map(parse_event, desk.events("tickets"))
    remove, late = _Deletion.remove_person, []

    def remove_slowly(*arguments):
        remove(*arguments)
        # More of them than the pool has connections.
        late.extend(pool.submit(desk.app.stores.event_store.append, [hers]) for _ in range(10))
        pool.submit(desk.send, "Hello", tenant="other").result(60)
        assert not any(each.done() for each in late)

    monkeypatch.setattr(_Deletion, "remove_person", remove_slowly)
    with ThreadPoolExecutor(11) as pool:
        forget(desk, "C-101")

    assert [each.result() for each in late] == [[]] * 10
    assert {each["tenant"] for each in desk.events("actions.proposed")} == {"other"}
    assert tables_with(desk.url, "quokka") == set()


def test_nobody_else_is_erased(desk):
    home = {"email": "home@example.com"}
    couple = [Record(kind="customers", id=id, customer_id=id, values=home) for id in ("1", "2")]
    desk.app.ingestor.add_records("default", couple)
    desk.send("Hello", id="hers", customer={"id": "1", **home})
    desk.send("Hello", id="claimed", customer={"id": "1", "email": "eve@example.com"})
    desk.send("Hello", id="his", customer={"id": "2", **home})
    desk.send("Write to home@example.com", id="eve's", customer={"email": "eve@example.com"})
    desk.send("Hello", id="elsewhere", tenant="other", customer={"id": "1"})
    unread = [Ticket(id=id, thread_id="unread", text="Hi", customer={"id": id}) for id in "21"]
    desk.app.publisher.submit(unread)
    consume(desk, TICKETS, b'{"id": 1, "text": "1 kettle', b'{"customer_id": 1, "text": "quokka')

    with pytest.raises(InputError, match="Several customers have used that address: 1, 2"):
        forget(desk, "Home@example.com")
    assert not forget(desk, "%' (.*").erased.rows
    mentions = forget(desk, "1").erased.mentions

    desk.runner.drain()
    assert threads(desk) == {"his", "eve's", "elsewhere", "unread"}
    assert list(mentions) == ["eve's", "his"]
    assert query(desk.url, "select id from records") == [("2",)]
    assert tables_with(desk.url, "1 kettle") == {"events"}
    assert tables_with(desk.url, "quokka") == set()


def history(*more):
    topics = [("parcel", "delivery"), ("password", "login")]
    starts = ["Where is my", "I lost my", "Help with my", "A question on my"]
    return [*(Example(f"{s} {thing}", intent) for thing, intent in topics for s in starts), *more]


def test_models_that_learned_from_them_are_replaced(desk):
    models, store = desk.app.models, desk.app.stores.model_store
    models.train("default", history())
    hers = ["my  QUOKKA parcel is late", "Marta Kowalska cannot log in", f"Mail {ADDRESS}."]
    models.train("default", history(*(Example(text, "login") for text in hers)))
    desk.send("My quokka parcel is late", customer=MARTA)
    query(desk.url, "update intent_models set encoder = 'tuned' where version = 2")

    forgotten = forget(desk, "C-101")

    assert (forgotten.dropped_models, forgotten.new_model, forgotten.lost_tuning) == ([2], 3, True)
    assert models.active("default").version == 3
    assert store.weights("default", 3) == store.weights("default", 1)
    models.train("default", history(*(Example(text, "login") for text in hers)))
    assert store.weights("default", 4) == store.weights("default", 1)
    assert tables_with(desk.url, *TRACES) == set()


def test_a_model_is_found_even_after_its_example_has_expired(desk):
    desk.write("deskhand.toml", 'retention = "30d"')
    models = desk.app.models
    models.train("default", history())
    desk.send("My quokka parcel is late", id="T", customer=MARTA)
    desk.review("T", "correct", intent="login")
    desk.review("T", "resolve")
    query(desk.url, "update reviewed_examples set held_out = false")
    models.adopt("default", models.candidate("default", 1))
    desk.app.stores.model_store.activate("default", 1)
    desk.wait(days=31)
    remove_expired(desk.app)
    assert everything(desk.url)["reviewed_examples"] == []

    forgotten = forget(desk, ADDRESS)

    assert (forgotten.dropped_models, forgotten.new_model) == ([2], None)
    assert models.train("default", history())[0] == 3


def test_finished_conversations_expire_and_are_not_answered_again(desk):
    for id in ("done", "case", "doubt", "waiting", "recent", "unsent"):
        desk.send(f"About my {id}-quokka", id=id, customer=MARTA)
    for id in ("done", "case", "doubt", "unsent"):
        desk.review(id, "resolve")
    query(desk.url, "insert into regression_cases values ('default', 'case', 'ann')")
    query(
        desk.url,
        "insert into calls values ('default', 'k', 'a', 'doubt', 'C', 'w', 'in_doubt', now())",
    )
    query(
        desk.url,
        "insert into dispatches (tenant, mark, connection, thread_id, event_id, kind, due_at, "
        "waiting_since) values ('default', 'm', 'mail', 'unsent', 'e', 'reply', now(), now())",
    )
    dismissed, _ = consume(desk, TICKETS, b"dismissed-quokka", b"unseen-quokka")
    Failures(desk.app.database, "default").settle_letter(
        dismissed, "ann", "dismissed a dead letter"
    )
    desk.wait(days=20)
    desk.review("recent", "resolve")
    desk.now += timedelta(days=11)
    remove_expired(desk.app)
    assert len(threads(desk)) == 6

    desk.write("deskhand.toml", 'retention = "30d"')
    remove_expired(desk.app)
    desk.send("About my done-quokka", id="done", customer=MARTA)

    assert threads(desk) == {"case", "doubt", "waiting", "recent", "unsent"}
    assert tables_with(desk.url, "done-quokka", "dismissed-quokka", "default,done") == set()
    assert tables_with(desk.url, "unseen-quokka") == {"events"}


@pytest.mark.kafka
def test_new_topics_keep_messages_for_a_week(kafka):
    broker = Broker((kafka,), f"{uuid.uuid4().hex}.", 1)
    broker.ensure_topics()

    with closing(KafkaAdminClient(bootstrap_servers=kafka)) as admin:
        topic = ConfigResource("TOPIC", broker.name_of(TICKETS))
        settings = eventually(lambda: admin.describe_configs([topic])["topic"][topic.name])

    assert settings["retention.ms"]["value"] == "604800000"
    assert settings["segment.ms"]["value"] == "86400000"


@pytest.mark.parametrize("name", ["C-101", ADDRESS, ADDRESS.title()])
def test_an_address_that_serves_as_an_id_goes_too(desk, name):
    spelled, thread = ADDRESS.title(), f"17.{ADDRESS}"
    rows = [
        Record(kind="customers", id="C-101", customer_id="C-101", values={"email": ADDRESS}),
        Record(kind="orders", id="A-1", customer_id=ADDRESS.upper()),
    ]
    desk.app.ingestor.add_records("default", rows)
    desk.app.ingestor.add_log_lines("default", [(0, LogLine(customer_id=ADDRESS, time=desk.now))])
    desk.send(QUESTION, id=thread, customer=verified(spelled))
    desk.review(thread, "resolve")
    desk.send("How should I store my coffee beans to keep them fresh?", id="other")
    desk.triage("How should I store coffee beans to keep them fresh?")
    assert thread in str(desk.events("contexts")[-1])
    RemoteThreads(desk.app.database, "default", "mail").add(thread, thread)

    forget(desk, name)

    assert tables_with(desk.url, *TRACES) == set()
    assert list(map(is_exact, replays(desk))) == [True]


def test_a_conversation_that_lost_a_message_is_not_replayed_without_it(desk):
    desk.send(QUESTION, id="T", customer=verified("C-102"))
    desk.send("Me too", id="hers", thread_id="T", customer=MARTA)
    desk.send("Any news?", id="later", thread_id="T", customer=verified("C-102"))

    forget(desk, "C-101")

    assert {id: each.not_recorded for id, each in differences(desk).items()} == {
        "later": ("earlier messages of its conversation have been erased",)
    }


def test_an_import_does_not_count_what_stays_erased(desk, capsys):
    forget(desk, "C-101")
    time = (desk.now - timedelta(hours=1)).isoformat()
    orders = desk.write("orders.csv", "id,customer_id\nA-1,C-101\nA-2,C-102\n")
    lines = desk.write("log.csv", f"time,customer_id,message\n{time},C-101,a\n{time},C-102,b\n")

    for _ in range(2):
        add_records(desk.app, [orders], ReadOptions())
        add_logs(desk.app, [lines], ReadOptions())

        output = capsys.readouterr()
        assert output.out == "orders.csv: 1 record of kind orders.\nlog.csv: 1 log line.\n"
        assert output.err.count("of customers who have been erased") == 2


def add_customer(desk, id, **values):
    row = Record(kind="customers", id=id, customer_id=id, values=values)
    desk.app.ingestor.add_records("default", [row])


def test_their_address_with_a_tag_goes_unless_someone_else_uses_it(desk):
    def tagged(tag):
        return ADDRESS.replace("@", f"+{tag}@")

    add_customer(desk, "C-101", name="Marta Kowalska", email=ADDRESS)
    add_customer(desk, "C-102", name="Jan Kowalski", email=tagged("jan"))
    desk.send("My quokka", id="hers", customer={"email": tagged("Shop").title(), "name": "Marta"})
    desk.send("My quokka", id="hers by id", customer=verified(tagged("app")))
    desk.send("Hello", id="an account", customer={"email": tagged("jan")})
    desk.send("Hello", id="an id", customer={"id": "C-103", "email": tagged("work")})
    desk.send("Hello", id="a name", customer={"email": tagged("ola"), "name": "Ola Kowalska"})
    desk.send("Hello", id="a domain", customer={"email": "marta.kowalska+shop@example.org"})
    desk.send("Hello", id="longer", customer={"email": f"anna.{tagged('shop')}"})

    mentions = forget(desk, "C-101").erased.mentions

    assert threads(desk) == {"an account", "an id", "a name", "a domain", "longer"}
    assert tables_with(desk.url, "quokka") == set()
    assert query(desk.url, "select id from records") == [("C-102",)]
    tags = {thread for thread, signs in mentions.items() if "address with another +tag" in signs}
    assert tags == {"an account", "an id", "a name"}


def test_one_tag_of_a_shared_mailbox_takes_no_other_with_it(desk):
    add_customer(desk, "1", email="home+ann@example.com")
    add_customer(desk, "2", email="both@example.com")
    add_customer(desk, "3", email="both@example.com")
    for name in ("home+ann", "home+bob", "home", "both+shop"):
        desk.send("Hello", id=name, customer={"email": f"{name}@example.com"})

    assert list(forget(desk, "1").erased.mentions) == ["home", "home+bob"]
    assert list(forget(desk, "2").erased.mentions) == ["both+shop"]
    assert threads(desk) == {"home+bob", "home", "both+shop"}


def test_conversations_with_their_name_or_phone_are_listed_and_can_be_erased(desk):
    add_customer(
        desk, "C-101", name="Zoë Müller Ortega", Handy="+49 (0)171 555-0142", born="1990-04-17"
    )
    both, name, phone = ["full name", "phone number"], ["full name"], ["phone number"]
    texts = {
        "both": ("My quokka is ill.\nZOE MULLER\n0171/5550142", both),
        "reversed": ("Müller, Zoë", name),
        "middle": ("This is Zoë A. Müller's order", name),
        "spaces": ("Ring 0049 171 555 01 42 12 times", phone),
        "dots": ("tel:+49.171.555.0142", phone),
        "local": ("Ring ５５５‑０１４２", phone),
        "neither": ("Zoë wrote on 1990-04-17. Ring 0171 555 0143 and ask for Herr Müller", None),
    }
    for id, (text, _) in texts.items():
        desk.send(text, id=id)
    desk.send("Hello", id="text message", customer={"id": "+491715550142"})

    output = desk.command("forget", "C-101", "--yes").stderr

    listed = {id: signs for id, (_, signs) in texts.items() if signs} | {"text message": phone}
    lines = {f"  {id}: has their {', '.join(signs)}" for id, signs in listed.items()}
    assert {line for line in output.splitlines() if line.startswith("  ")} == lines
    assert threads(desk) == {*texts, "text message"}

    with pytest.raises(InputError, match="no conversation bath"):
        desk.app.stores.erasures.find("default", "C-101", ["both", "bath"])
    desk.command("forget", "C-101", "--also", "both", "--yes")
    assert threads(desk) == {*texts, "text message"} - {"both"}
    assert tables_with(desk.url, "quokka") == set()
