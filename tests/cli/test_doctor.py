import json
import socket
from contextlib import closing
from datetime import timedelta
from typing import get_args

import pytest

from deskhand.domain.models import LlmRole
from deskhand.domain.tickets import Ticket
from tests.streams.kafka.test_runner import Cluster
from tests.support.llm_servers import Http, role_of, stand_in


@pytest.mark.connectors
def test_it_names_what_fails_or_waits_and_what_to_do(desk):
    desk.now -= timedelta(minutes=10)
    desk.app.publisher.submit([Ticket(id="T", text="Hello")])
    desk.variables["HOOK"] = "c2VjcmV0" * 4
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        desk.configure(f'[connections.out]\ntype = "webhook"\nsecret_env = "HOOK"\nurl = "{url}"')
        desk.configure('[connections.other]\ntype = "webhook"\nsecret_env = "UNSET_HOOK"')

        printed = desk.command("doctor", expect=1).stdout

    assert "ok       models: the encoder" in printed
    assert (
        "warning  database: 1 event for interpret, waiting up to 10 min. Start a worker" in printed
    )
    assert "no docs to answer from" in printed
    assert "failed   out: it cannot be reached" in printed
    assert "UNSET_HOOK is not set" in printed
    assert printed.endswith("2 checks failed.\n")


@pytest.mark.kafka
def test_it_shows_the_lag_on_kafka(desk, kafka):
    with closing(Cluster(kafka, desk)):
        desk.command("publish", desk.write("tickets.jsonl", '{"text": "One"}\n{"text": "Two"}\n'))

        printed = desk.command("doctor").stdout

    assert "warning  kafka: interpret has 0 workers, and 2 messages to read. Start" in printed
    assert "ok       kafka: assemble has 0 workers, and 0 messages to read" in printed


def configure_llm(desk, server, roles, more=""):
    desk.configure(
        f'[llm]\nurl = "{server.url}"\nroles = {json.dumps(roles)}\nretries = 0\n'
        f'small = {{ name = "tiny" }}\n{more}'
    )


def test_it_tries_each_role_on_each_model_and_says_why_one_fails(desk):
    answers = {
        "interpret": {"intent": "password"},
        "rewrite": Http(400, body='{"error": "temperature is wrong"}'),
        "index": {"summary": "Returns.", "questions": ["When?"]},
        "draft": {"answered": True, "reply": "Within 30 days. [source 1]"},
        "translate": {"translation": "Innerhalb von 30 Tagen."},
        "brief": {"summary": "Asks about returns."},
        "judge": "Certainly!",
    }
    with stand_in(lambda b: answers[role_of(b)] if b["model"] == "tiny" else Http(404)) as server:
        configure_llm(desk, server, get_args(LlmRole), 'large = { name = "absent" }')

        printed = desk.command("doctor", expect=1).stdout

    for role in ("index", "draft", "translate", "brief"):
        assert f"ok       llm {role}: tiny answers, for 120 tokens" in printed
    assert "warning  llm interpret: tiny answers in the right form, but" in printed
    assert "failed   llm rewrite: tiny: HTTP 400, about temperature" in printed
    assert "failed   llm judge: tiny: invalid output: not the JSON" in printed
    assert printed.count("absent: HTTP 404; check llm.url and the model's name") == len(answers)


def test_it_keeps_to_the_budget(desk):
    with stand_in(lambda _: "returns") as server:
        configure_llm(desk, server, ["rewrite"], "daily_tokens = 10")

        printed = desk.command("doctor", expect=1).stdout

    assert "tiny was not asked, with 10 tokens left of llm.daily_tokens" in printed
    assert server.requests == []
