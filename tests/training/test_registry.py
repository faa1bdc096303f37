"""One tenant's model is trained, loaded and evicted without holding up another's."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from sklearn.svm import LinearSVC

from deskhand.domain.errors import UnavailableError
from deskhand.domain.models import Example
from deskhand.domain.ports import MoveCorrection
from deskhand.domain.util.clock import system_clock
from deskhand.handlers.interpret.corrected_moves import CorrectionIndex
from deskhand.inference import svm
from deskhand.inference.intent.training import train
from deskhand.inference.onnx.session import OnnxSession
from deskhand.inference.parallel import usable_cores
from deskhand.training.registry import IntentRegistry, ModelCache
from tests.privacy.test_erasure import MARTA, forget, history

NOW = system_clock()


@contextmanager
def held_in(monkeypatch, owner, method, work, *, threads=1):
    """Starts `work`, and holds its first calls of the method until the block ends."""
    original, tickets = getattr(owner, method), threading.Semaphore(threads)
    all_held, released = threading.Barrier(threads + 1), threading.Event()

    def hold(*arguments):
        if tickets.acquire(blocking=False):
            all_held.wait(60)
            released.wait()
        return original(*arguments)

    monkeypatch.setattr(owner, method, hold)
    with ThreadPoolExecutor() as pool:
        held = pool.submit(work)
        try:
            all_held.wait(60)
            yield pool, held
        finally:
            released.set()


def test_a_training_does_not_wait_for_another_and_gives_the_same_model(encoder, monkeypatch):
    def weights():
        return train(history(), encoder)[0].to_bytes()

    def fit_in_child(*arguments):
        fitted = in_child(*arguments)
        # Each further child would only add seconds to the test.
        monkeypatch.setattr(svm, "_fit_in_child", lambda model, *data: model.fit(*data))
        return fitted

    in_child = svm._fit_in_child
    monkeypatch.setattr(svm, "_fit_in_child", fit_in_child)
    monkeypatch.setattr(svm, "_MAX_WAIT_SECONDS", 0)
    with held_in(monkeypatch, LinearSVC, "fit", weights) as (pool, held):
        overtaking = pool.submit(weights).result(60)

    assert overtaking == held.result()


def test_tickets_are_encoded_while_a_training_encodes_its_examples(encoder, monkeypatch):
    def encode_examples():
        encoder.encode_many(["Where is my parcel? " * 60] * 2 * usable_cores())

    held = held_in(monkeypatch, OnnxSession, "_run", encode_examples, threads=usable_cores())
    with held as (pool, _):
        vectors = pool.submit(encoder.encode, ["An overtaking ticket", "And another"]).result(30)

    assert len(vectors) == 2


def test_one_tenants_corrections_are_encoded_while_anothers_are(encoder, monkeypatch):
    def move():
        corrections = [MoveCorrection("m", "T", None, "Cheers for all that", "thanks", False, NOW)]
        return CorrectionIndex(corrections, encoder).move_of("Cheers for all of that", "opening")

    with held_in(monkeypatch, type(encoder), "encode", move) as (pool, _):
        assert pool.submit(move).result(30) == "thanks"


def test_the_model_unused_for_longest_is_evicted_and_loads_again(desk):
    app, stores = desk.app, desk.app.stores
    app.models.train("a", history())
    candidate = app.models.candidate("a", 0)
    for tenant in "bc":
        app.models.adopt(tenant, candidate)
    cache = ModelCache(2 * len(stores.model_store.weights("a", 1)))
    models = IntentRegistry(
        stores.model_store, stores.reviewed_examples, app.workspace, app.encoder, cache
    )

    a, b = models.active("a"), models.active("b")
    assert models.active("a") is a
    models.active("c")

    assert models.active("a") is a
    assert models.active("b") is not b
    assert models.active("b").model.to_bytes() == b.model.to_bytes()


def test_an_erased_model_that_nothing_replaces_leaves_the_cache(desk):
    models, cache = desk.app.models, desk.app.resources.intent_models
    models.train("default", [Example(f"{each.text}, C-101", each.intent) for each in history()])
    assert models.active("default").model
    forget(desk, "C-101")

    assert models.active("default").model is None
    assert cache.get(["default"]) == {}


def test_a_worker_drops_a_model_whose_examples_were_erased_while_it_trained(desk, monkeypatch):
    store = desk.app.stores.model_store
    desk.app.models.train("default", history(Example("My quokka parcel is late", "delivery")))
    desk.send("My quokka parcel is late", customer=MARTA)
    models = desk.app.models
    monkeypatch.setattr(models, "_playbook_digest", "changed")

    with held_in(monkeypatch, store, "add", lambda: models.active("default")) as (_, refit):
        assert forget(desk, "C-101").new_model == 2

    with pytest.raises(UnavailableError, match="erased during training"):
        refit.result()
    assert [each.number for each in store.versions("default")] == [2]
