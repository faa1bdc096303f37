"""Against stand-ins that refuse and think as the vendors' servers are reported to."""

import json

import pytest

from deskhand.domain.models import LlmSettings
from deskhand.inference.llm.assistant import Assistant
from deskhand.inference.llm.request_options import THINKING_TOKENS
from tests.support.llm_servers import Http, Ledger, completion, stand_in

pytestmark = pytest.mark.slow

ANSWER = '{"query": "returns"}'
THOUGHT = 300


def open_session(server, ledger):
    settings = LlmSettings(url=server.url, roles=["rewrite"], small={"name": "small"}, retries=0)
    return Assistant(settings, ledger).session("shop")


def refusal(message):
    return Http(400, body=json.dumps({"error": {"message": message}}))


def thought_out(limit, **message):
    choice = {"message": {"content": "", **message}, "finish_reason": "length"}
    usage = {"prompt_tokens": 100, "completion_tokens": limit}
    return Http(200, body=json.dumps({"choices": [choice], "usage": usage}))


def openai(efforts, out_of_tokens=thought_out):
    def respond(body):
        effort, limit = body.get("reasoning_effort"), body.get("max_completion_tokens")
        if "max_tokens" in body:
            return refusal("'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if "temperature" in body:
            return refusal("'temperature' does not support 0 with this model.")
        if effort and effort not in efforts:
            return refusal(f"'reasoning_effort' does not support '{effort}' with this model.")
        return ANSWER if effort == "none" or limit > THOUGHT else out_of_tokens(limit)

    return respond


def ollama(can_stop_thinking):
    def respond(body):
        is_off = can_stop_thinking and body.get("reasoning_effort") == "none"
        if is_off or body["max_tokens"] > THOUGHT:
            return ANSWER
        return thought_out(body["max_tokens"], reasoning="The customer wants")

    return respond


def thinks_inline(body):
    if body["max_tokens"] > THOUGHT:
        return f'<think>Perhaps {{"query": "socks"}}.</think>\n{ANSWER}'
    return completion("<think>Perhaps", "length")


def limit_as_error(_limit):
    return refusal("Could not finish because max_tokens or model output limit was reached.")


@pytest.mark.parametrize(
    ("respond", "effort", "has_room"),
    [
        (openai(["none", "low"]), "none", False),
        (openai(["minimal", "low"]), "low", True),
        (openai(["low"], limit_as_error), "low", True),
        (openai([]), None, True),
        (ollama(can_stop_thinking=True), "none", False),
        (ollama(can_stop_thinking=False), "low", True),
        (thinks_inline, "low", True),
    ],
)
def test_a_reasoning_model_answers_and_the_next_ticket_takes_one_request(respond, effort, has_room):
    ledger = Ledger()
    with stand_in(respond) as server:
        llm = open_session(server, ledger)
        assert llm.rewrite("Can I send it back?") == "returns"
        first = len(server.requests)
        assert llm.rewrite("And the lid?") == "returns"
    [body] = server.requests[first:]
    limit = body.get("max_tokens") or body["max_completion_tokens"]
    assert (body.get("reasoning_effort"), limit > THINKING_TOKENS) == (effort, has_room)
    assert "response_format" in body
    assert llm.calls[-1].output == ANSWER
    wasted = [call for call in llm.calls if call.error == "invalid output: cut off while thinking"]
    assert wasted
    assert ledger.spent["shop"] == 240 + sum(c.input_tokens + c.output_tokens for c in wasted)


def test_room_to_think_must_fit_in_the_budget():
    ledger = Ledger(THINKING_TOKENS)
    with stand_in(ollama(can_stop_thinking=False)) as server:
        llm = open_session(server, ledger)
        assert [llm.rewrite("Can I send it back?") for _ in range(2)] == [None, None]
    assert [body["max_tokens"] < THOUGHT for body in server.requests] == [True, True]


def test_a_model_that_thinks_without_end_is_given_up_on():
    with stand_in(lambda body: thought_out(body["max_tokens"])) as server:
        llm = open_session(server, Ledger())
        assert [llm.rewrite("Can I send it back?") for _ in range(2)] == [None, None]
    assert len(server.requests) == 3 + 1


def test_an_answer_that_is_merely_too_long_is_not_taken_for_thinking():
    with stand_in(lambda _: completion('{"query": "returns of', "length")) as server:
        assert open_session(server, Ledger()).rewrite("Can I send it back?") is None
    assert len(server.requests) == 1


def test_thinking_that_only_the_total_counts_is_charged():
    ledger, usage = Ledger(), {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 700}
    with stand_in(lambda _: completion(ANSWER, usage=usage)) as server:
        open_session(server, ledger).rewrite("Can I send it back?")
    assert ledger.spent["shop"] == 700
