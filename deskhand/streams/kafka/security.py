"""TLS and SASL for Kafka, in the same terms for both clients."""

import ssl
from dataclasses import dataclass, field
from typing import Literal

KafkaProtocol = Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"]
Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]


@dataclass(frozen=True)
class Login:
    mechanism: Mechanism
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class KafkaSecurity:
    tls: ssl.SSLContext | None = None
    login: Login | None = None

    @property
    def options(self) -> dict[str, object]:
        """For kafka-python."""
        transport = "SSL" if self.tls else "PLAINTEXT"
        if self.login is None:
            return {"security_protocol": transport, "ssl_context": self.tls}
        return {
            "security_protocol": f"SASL_{transport}",
            "ssl_context": self.tls,
            "sasl_mechanism": self.login.mechanism,
            "sasl_plain_username": self.login.username,
            "sasl_plain_password": self.login.password,
        }
