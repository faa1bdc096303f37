"""Makes the HTTP request of a `call` action."""

from collections.abc import Mapping
from contextlib import closing

import httpx2

from deskhand.connectors.http_client import HttpClient
from deskhand.domain.errors import InputError
from deskhand.domain.ports import CallState, Invocation
from deskhand.domain.util.secrets import from_environment
from deskhand.workspace.settings import Workflow


class HttpWorkflows:
    def __init__(self, workflows: Mapping[str, Workflow]) -> None:
        self._workflows = workflows

    def invoke(self, invocation: Invocation) -> tuple[CallState, str]:
        workflow = self._workflows[invocation.workflow]
        seconds = workflow.timeout.total_seconds()
        body = {name: getattr(invocation, name) for name in ("tenant", "customer_id", "arguments")}
        try:
            headers = {name: from_environment(each) for name, each in workflow.headers_env.items()}
            headers["Idempotency-Key"] = invocation.key
            with closing(HttpClient(headers)) as client:
                return client.request("POST", workflow.url, seconds, _outcome, json=body)
        except InputError as error:
            return "failed", str(error)
        except (httpx2.LocalProtocolError, httpx2.InvalidURL, UnicodeEncodeError):
            return "failed", "its url or a header is not valid"
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            return "failed", "it could not be reached"
        except httpx2.ReadTimeout:
            return "in_doubt", f"it gave no answer within {seconds:g} s"
        except httpx2.HTTPError as error:
            return "in_doubt", f"it gave no answer ({type(error).__name__})"


async def _outcome(response: httpx2.Response) -> tuple[CallState, str]:
    """Only the status is waited for, and no body is read."""
    return _state_of(response), f"it answered with HTTP status {response.status_code}"


def _state_of(response: httpx2.Response) -> CallState:
    """202 only says that the work was accepted, so nobody may be told that it is done."""
    if response.is_success and response.status_code != httpx2.codes.ACCEPTED:
        return "done"
    return "failed" if response.is_client_error else "in_doubt"
