"""A model that holds NaN is never trained, stored or served."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from deskhand.domain.errors import InputError
from deskhand.inference.intent import serialization, training
from deskhand.inference.intent.model import TrainedIntentModel
from deskhand.inference.intent.training import train
from tests.inference.intent.test_model import EXAMPLES

pytestmark = pytest.mark.slow


def spoiled(model, value=np.nan):
    classifier = model.parameters.classifier
    classifier = replace(classifier, term_bias=np.full_like(classifier.term_bias, value))
    return replace(model, parameters=replace(model.parameters, classifier=classifier))


def as_an_older_release_stored_it(model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(serialization, "check_model", lambda model: None)
        return spoiled(model).to_bytes()


def make_training_diverge(monkeypatch):
    fit = training.fit

    def diverging(*arguments, **options):
        fitted = fit(*arguments, **options)
        return replace(fitted, landmark_weights=fitted.landmark_weights * np.nan)

    monkeypatch.setattr(training, "fit", diverging)


def served(desk):
    active = desk.app.models.active("default")
    return active.version, active.model.predict(["Where has my order got to?"])[0].intent


def test_it_is_neither_saved_nor_loaded(encoder):
    model = train(EXAMPLES, encoder)[0]

    for value in (np.nan, np.inf):
        with pytest.raises(InputError, match="NaN or infinity"):
            spoiled(model, value).to_bytes()
    with pytest.raises(InputError, match="NaN or infinity"):
        TrainedIntentModel.from_bytes(as_an_older_release_stored_it(model), encoder)


def test_an_encoder_that_gives_nan_is_named(encoder, monkeypatch):
    encode = encoder.encode_many
    monkeypatch.setattr(encoder, "encode_many", lambda *given: encode(*given) * np.nan)

    with pytest.raises(InputError, match="NaN or infinity in its embeddings"):
        train(EXAMPLES, encoder)


def test_the_earlier_model_serves_when_training_diverges(desk, monkeypatch):
    desk.app.models.train("default", EXAMPLES)
    make_training_diverge(monkeypatch)

    with pytest.raises(InputError, match="NaN or infinity"):
        desk.app.models.train("default", EXAMPLES)
    desk.write("playbooks/hours.toml", 'examples = ["When do you open?"]')

    assert served(desk) == (1, "order_status")
    assert len(desk.app.stores.model_store.versions("default")) == 1


@pytest.mark.parametrize("has_earlier", [True, False])
def test_one_that_is_already_stored_gives_way(desk, has_earlier):
    store = desk.app.stores.model_store
    desk.app.models.train("default", EXAMPLES)
    good = store.active("default")
    bad = as_an_older_release_stored_it(desk.app.models.active("default").model)
    store.add("default", good.recipe, good.report_json, bad)
    if not has_earlier:
        with desk.app.database.as_tenant("default") as connection:
            connection.execute("delete from intent_models where version = 1")
    desk.restart()

    assert served(desk) == (1 if has_earlier else 3, "order_status")
    assert "NaN" in desk.command("models", "rollback", 2, expect=1).stderr
    assert desk.app.stores.model_store.active("default").number == (1 if has_earlier else 3)


def test_trainings_side_by_side_give_the_same_model_and_leave_blas_alone(encoder):
    with threadpool_limits(2, "blas"):
        alone = train(EXAMPLES, encoder)[0].to_bytes()
        with ThreadPoolExecutor(3) as pool:
            together = list(pool.map(lambda _: train(EXAMPLES, encoder)[0].to_bytes(), range(3)))
        threads = {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    assert ([each == alone for each in together], threads) == ([True] * 3, {1})
