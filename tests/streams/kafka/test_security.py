"""Both clients, on a real broker's SASL_SSL and mutual TLS listeners."""

import subprocess
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, admin

from deploy.kafka.local_broker import Secured, free_port, local_broker
from tests.streams.kafka.test_runner import Cluster
from tests.support.desk import eventually

pytestmark = pytest.mark.kafka

PASSWORD = "open-sesame"
PROPERTIES = """
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
inter.broker.listener.name=PLAINTEXT
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location={both}
ssl.truststore.type=PEM
ssl.truststore.location={certificate}
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config={modules}.plain.PlainLoginModule required \
user_ann="{password}";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config={modules}.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={modules}.scram.ScramLoginModule required;
"""


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """The plaintext address, for the test to watch by, and the settings of each other listener."""
    folder = tmp_path_factory.mktemp("secured")
    key, certificate, both = (folder / name for name in ("key.pem", "ca.pem", "both.pem"))
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    both.write_text(key.read_text() + certificate.read_text())
    sasl, tls = (f"127.0.0.1:{free_port()}" for _ in range(2))
    modules = "org.apache.kafka.common.security"
    listeners = Secured(
        [f"SASL_SSL://{sasl}", f"SSL://{tls}"],
        PROPERTIES.format(both=both, certificate=certificate, password=PASSWORD, modules=modules),
        [f"SCRAM-SHA-{bits}=[name=ann,password={PASSWORD}]" for bits in (256, 512)],
    )
    login = {"": sasl, "_PROTOCOL": "SASL_SSL", "_USERNAME": "ann", "_PASSWORD": PASSWORD}
    ways = {
        each: login | {"_MECHANISM": each} for each in ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
    }
    ways["certificate"] = {"": tls, "_PROTOCOL": "SSL", "_CERTIFICATE": both}
    with local_broker(folder, secured=listeners) as plain:
        yield plain, {name: way | {"_CA": certificate} for name, way in ways.items()}


def use(desk, way):
    desk.variables |= {f"DESKHAND_KAFKA{name}": str(value) for name, value in way.items()}


def permit(cluster):
    """No more than docs/how-to/deploy.md asks for."""
    rights = [("TOPIC", "READ"), ("TOPIC", "WRITE"), ("TOPIC", "CREATE"), ("GROUP", "READ")]
    prefixed, allow = admin.ACLResourcePatternType.PREFIXED, admin.ACLPermissionType.ALLOW
    with closing(KafkaAdminClient(bootstrap_servers=cluster.address)) as client:
        for kind, right in rights:
            on = admin.ResourcePattern(admin.ResourceType[kind], cluster.prefix, prefixed)
            for user in ("User:ann", "User:CN=test"):
                client.create_acls([admin.ACL(user, "*", admin.ACLOperation[right], allow, on)])


def test_tickets_are_published_and_worked_on_by_each_way_of_signing_in(desk, secured):
    plain, ways = secured
    with closing(Cluster(plain, desk)) as cluster:
        use(desk, ways["PLAIN"])
        hello = desk.write("hello.jsonl", '{"text": "Hello"}')
        assert "AuthorizationFailed" in desk.command("publish", hello, expect=1).stderr
        permit(cluster)
        for number, (name, way) in enumerate(ways.items(), 1):
            desk.variables.pop("DESKHAND_KAFKA_USERNAME", None)
            use(desk, way)
            desk.command("publish", desk.write("t.jsonl", f'{{"id": "{name}", "text": "Hello"}}'))
            worker = desk.start("worker", "--stages", "interpret")
            eventually(lambda: len(cluster.consumed("intents")) == number)  # noqa: B023
            worker.terminate()
            assert worker.wait(60) == 0

        assert {each["subject"] for each in cluster.consumed("intents")} == ways.keys()
        assert "assemble has 0 workers, and 4 messages" in desk.command("doctor").stdout


@pytest.mark.parametrize("fault", [{"_PASSWORD": "not-the-password"}, {"_CA": ""}])
def test_a_wrong_password_or_an_unknown_authority_is_a_clear_error(desk, secured, fault):
    use(desk, secured[1]["SCRAM-SHA-512"] | fault)

    output = desk.command("worker", "--stages", "decide", expect=1).stderr

    assert "its protocol, certificate, password and permissions" in output
    assert PASSWORD not in output
    assert "not-the-password" not in output
