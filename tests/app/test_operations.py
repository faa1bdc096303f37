"""A running process, as an operator and their monitoring see it."""

import json
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from deploy.kafka.local_broker import free_port
from deskhand.app.settings import read_environment
from deskhand.app.workspace_watcher import WorkspaceWatcher
from deskhand.cli.main import cli
from deskhand.domain.errors import InputError
from deskhand.domain.tickets import Ticket
from deskhand.domain.util.clock import system_clock
from deskhand.replay.regression_cases import RegressionCases
from deskhand.telemetry import probes
from deskhand.workspace.loader import load_workspace
from tests.support.desk import CHARGED_TWICE, eventually, verified


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.append(body)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def collector():
    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def spans_in(bodies):
    requests = map(ExportTraceServiceRequest.FromString, bodies)
    scopes = (scope for r in requests for each in r.resource_spans for scope in each.scope_spans)
    return [span for scope in scopes for span in scope.spans]


def samples_at(address):
    families = text_string_to_metric_families(httpx2.get(f"{address}/metrics").text)
    return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}


def ask(shop, id):
    shop.app.publisher.submit([Ticket(id=id, text=CHARGED_TWICE, customer=verified("C-101"))])


def test_a_worker_is_probed_measured_traced_and_logged_with_no_customers_words(shop, collector):
    port = free_port()
    address = f"http://127.0.0.1:{port}"
    shop.variables |= {
        "DESKHAND_MONITOR": str(port),
        "DESKHAND_LOG_FORMAT": "json",
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
    }
    worker = shop.start("run")
    ask(shop, "T")

    eventually(lambda: samples_at(address).get(("deskhand_events_total", "deliver")) == 2)
    samples = samples_at(address)
    statuses = [httpx2.get(address + path).status_code for path in ("/healthz", "/readyz", "/")]
    worker.terminate()

    assert (statuses, worker.wait(60)) == ([200, 200, 404], 0)
    assert samples["deskhand_verdicts_total", "review", "reply"] == 1
    assert samples["deskhand_stage_seconds_count", "assemble"] == 1
    assert (samples["deskhand_server_up", "postgres"], samples["deskhand_overdue",]) == (1, 0)
    spans = {span.span_id: span for span in spans_in(collector.bodies)}
    path = [next(each for each in spans.values() if each.name == "deliver")]
    while path[-1].parent_span_id:
        path.append(spans[path[-1].parent_span_id])
    names = ["deliver", "verify", "decide", "assemble", "interpret"]
    assert [each.name for each in path] == names
    assert len({each.trace_id for each in spans.values()}) == 1
    log = (shop.folder / "process-0.log").read_text()
    assert "info" in {json.loads(line)["level"] for line in log.splitlines()}
    assert "charged" not in f"{log} {samples} {collector.bodies}"


def test_a_stage_that_stalls_fails_liveness_and_a_lost_database_only_readiness(monkeypatch):
    health = probes.Health(threading.Event(), lambda: False, is_started=True)
    health.record_activity("decide")

    assert (health.alive()[0], health.ready()) == (200, (503, b"Postgres does not answer\n"))
    monkeypatch.setattr(probes, "STALLED_AFTER_SECONDS", -1)
    assert health.alive() == (503, b"stalled: decide\n")


def test_a_probe_that_hangs_up_is_no_error():
    ours, theirs = socket.socketpair()
    asked = []
    with ours, theirs:
        theirs.sendall(b"GET /readyz HTTP/1.0\r\n\r\n")
        theirs.close()
        probes._Handler({"/readyz": lambda: asked.append(1) or (200, b"ok")}, ours, ("", 0), None)

    assert asked == [1]


def test_a_valid_workspace_change_is_loaded_and_a_broken_one_is_not(shop):
    shop.variables["DESKHAND_MONITOR"] = str(port := free_port())
    worker, log = shop.start("run"), shop.folder / "process-0.log"
    settings = (shop.folder / "deskhand.toml").read_text()

    def is_refused():
        return samples_at(f"http://127.0.0.1:{port}")["deskhand_workspace_refused",]

    def signature_of(id):
        ask(shop, id)
        drafts = eventually(
            lambda: [e for e in shop.events("actions.review") if e["subject"] == id]
        )
        return drafts[0]["data"]["action"]["text"].splitlines()[-1]

    assert signature_of("first") == "The Copperwren Coffee team"
    renamed = settings.replace("The Copperwren Coffee team", "The roasters")
    (shop.folder / "deskhand.toml").write_text(renamed.replace("signature", "signatur"))
    eventually(lambda: "replies.signatur: not a known setting" in log.read_text())
    assert (signature_of("second"), is_refused()) == ("The Copperwren Coffee team", 1)
    (shop.folder / "deskhand.toml").write_text(renamed)
    eventually(lambda: "Now using version" in log.read_text())

    assert (signature_of("third"), is_refused(), worker.poll()) == ("The roasters", 0, None)
    assert log.read_text().count("earlier one stays in use") == 1


def test_a_release_that_swaps_a_link_reaches_the_helpdesk(desk, tmp_path):
    for release in ("one", "two"):
        (tmp_path / release).mkdir()
        (tmp_path / release / "deskhand.toml").write_text(f'teams = ["{release}"]')
        (tmp_path / f"to-{release}").symlink_to(release)
    current = (tmp_path / "to-one").rename(tmp_path / "current")
    desk.variables["DESKHAND_WORKSPACE"] = str(current)
    desk.start("serve", "--no-stages", "--port", "0")

    (tmp_path / "to-two").replace(current)

    taken_up = f"Now using version {load_workspace(tmp_path / 'two').version}"
    eventually(lambda: taken_up in (desk.folder / "process-0.log").read_text())


def test_templates_mounted_from_a_config_map_are_read_once_each(tmp_path):
    (tmp_path / "deskhand.toml").touch()
    mount = tmp_path / "templates"
    (mount / "..2026_03_16/de").mkdir(parents=True)
    (mount / "..data").symlink_to("..2026_03_16")
    for name in ("hello.j2", "de/hello.j2"):
        (mount / "..data" / name).write_text("Hello")
    for name in ("hello.j2", "de"):
        (mount / name).symlink_to(f"..data/{name}")
    (mount / "loop").symlink_to(".")

    assert load_workspace(tmp_path).templates.keys() == {"hello.j2", "de/hello.j2"}


def test_a_change_waits_until_the_files_are_still_and_other_models_need_a_restart(tmp_path):
    settings = tmp_path / "deskhand.toml"
    settings.write_text("")
    watcher = WorkspaceWatcher(tmp_path, load_workspace(tmp_path))

    settings.write_text('teams = ["a"]')
    assert watcher.changed() is None
    assert (watcher.changed().teams, watcher.changed()) == ({"a", "support"}, None)
    settings.write_text('[models]\nencoder = "another"')
    watcher.changed()
    with pytest.raises(InputError, match="takes a restart"):
        watcher.changed()


def test_people_tokens_logs_and_cases_are_managed_from_the_command_line(desk):
    runner = CliRunner(env=desk.variables)
    runner.invoke(cli, ["users", "add", "ann"])
    runner.invoke(cli, ["tokens", "add", "crm", "--scope", "actions:read"])
    desk.send("Hello", id="T")
    RegressionCases(desk.app.database, "default").add("T", "ann")
    file = desk.write("app.log", f"time={system_clock():%FT%TZ} customer_id=C-1 msg=failed")

    assert runner.invoke(cli, ["logs", "add", str(file)]).stdout == "app.log: 1 log line.\n"
    assert "http://127.0.0.1:8000/sign-in" in runner.invoke(cli, ["users", "link", "ann"]).stdout
    assert re.search("ann +agent", runner.invoke(cli, ["users", "list"]).stdout)
    assert re.search("crm +actions:read", runner.invoke(cli, ["tokens", "list"]).stdout)
    assert runner.invoke(cli, ["tokens", "revoke", "crm"]).stdout == "Revoked the token crm.\n"
    assert re.search("T +Hello", runner.invoke(cli, ["cases", "list"]).stdout)
    assert "no longer" in runner.invoke(cli, ["cases", "remove", "T"]).stdout


def test_dead_letters_are_listed_retried_and_dismissed(desk):
    desk.command(
        "publish", desk.write("t.jsonl", '{"text": "Hello"}\n{"id": "no text"}\n'), expect=1
    )
    [letter] = map(json.loads, desk.command("dead-letters", "list", "--json").stdout.splitlines())

    assert "still cannot be read" in desk.command("dead-letters", "retry", "--all", expect=1).stdout
    desk.command("dead-letters", "dismiss", letter["id"])
    assert "No dead letter" in desk.command("dead-letters", "retry", letter["id"], expect=1).stderr


OAUTH = {
    "KAFKA_PROTOCOL": "SASL_SSL",
    "KAFKA_MECHANISM": "OAUTHBEARER",
    "KAFKA_TOKEN_URL": "https://tokens.example",
    "KAFKA_CLIENT_ID": "ann",
    "KAFKA_CLIENT_SECRET": "secret",
}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"KAFKA_USERNAME": "ann"}, "needs DESKHAND_KAFKA_PROTOCOL to be SASL_SSL"),
        ({"KAFKA_CA": __file__}, "needs DESKHAND_KAFKA_PROTOCOL to be SSL or SASL_SSL"),
        ({"KAFKA_PROTOCOL": "ssl", "KAFKA_CA": __file__}, "must be a PEM file"),
        ({"KAFKA_PROTOCOL": "SASL_SSL", "KAFKA_USERNAME": "ann"}, "KAFKA_PASSWORD is not set"),
        ({"KAFKA_CLIENT_ID": "ann"}, "needs DESKHAND_KAFKA_PROTOCOL to be SASL_SSL"),
        (OAUTH | {"KAFKA_MECHANISM": ""}, "needs DESKHAND_KAFKA_MECHANISM to be OAUTHBEARER"),
        (OAUTH | {"KAFKA_USERNAME": "ann"}, "needs DESKHAND_KAFKA_MECHANISM to be PLAIN"),
        (OAUTH | {"KAFKA_CLIENT_ID": ""}, "OAUTHBEARER needs"),
        (OAUTH | {"KAFKA_CLIENT_SECRET": ""}, "KAFKA_CLIENT_SECRET is not set"),
        (OAUTH | {"KAFKA_TOKEN_URL": "http://tokens.example"}, "TOKEN_URL must be an https://"),
        (OAUTH | {"KAFKA_EXTENSIONS": "extension_logicalCluster=a"}, "only letters in a name"),
        ({"KAFKA_PROTOCOL": "TLS"}, "DESKHAND_KAFKA_PROTOCOL: Input should be"),
        ({"MONITOR": "99999"}, "DESKHAND_MONITOR: write it as PORT"),
        ({"DATABASE_URL_FILE": "/no/such/file"}, "cannot be read"),
    ],
)
def test_a_setting_that_would_be_ignored_or_cannot_work_is_refused(monkeypatch, variables, message):
    for name, value in {"KAFKA": "127.0.0.1:9", **variables}.items():
        monkeypatch.setenv(f"DESKHAND_{name}", value)

    with pytest.raises(InputError, match=message):
        _ = read_environment().broker
