from deskhand.inference.llm.circuit_breaker import CircuitBreaker


def test_after_a_rest_one_caller_tries_and_its_success_lets_the_others_in():
    now = [0]
    breaker = CircuitBreaker(lambda: now[0])
    breaker.failed()
    assert breaker.allows()
    breaker.failed()
    now[0] = 29
    assert not breaker.allows()
    now[0] = 31
    assert [breaker.allows(), breaker.allows()] == [True, False]
    breaker.succeeded()
    assert [breaker.allows(), breaker.allows()] == [True, True]


def test_a_server_cannot_ask_for_more_than_ten_minutes():
    now = [0]
    breaker = CircuitBreaker(lambda: now[0])
    breaker.failed(retry_after=86_400)
    now[0] = 599
    assert not breaker.allows()
    now[0] = 601
    assert breaker.allows()


def test_a_later_failure_does_not_shorten_the_wait_that_was_asked_for():
    now = [0]
    breaker = CircuitBreaker(lambda: now[0])
    breaker.failed(retry_after=120)
    breaker.failed()
    now[0] = 100
    assert not breaker.allows()
