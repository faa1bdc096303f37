from itertools import product

from deskhand.domain.models import Example
from deskhand.domain.ports import ReviewedExample
from deskhand.handlers.interpret.requests import predict

THINGS = ["kettle", "mug", "grinder", "filter", "scale", "jug", "press", "tin", "spoon", "tray"]
WORDINGS = {
    "delivery": ["Where is my {}?", "Has the {} shipped yet?", "When will my {} arrive?"],
    "billing": ["You charged me twice for the {}", "Send me an invoice for the {}"],
}
# The history has nothing like these, and this team files them where no model would guess.
COURIER = ["The courier left my {} outside", "Your courier was late delivering the {}"]


def examples(wordings, intent):
    return [Example(each.format(thing), intent) for each, thing in product(wordings, THINGS)]


def trained(desk):
    history = [each for intent, texts in WORDINGS.items() for each in examples(texts, intent)]
    return desk.app.models.train("default", history)[0]


def reviewed(desk, found, held_out, is_correction=True):
    for each in found:
        id = f"{each.text}/{held_out}"
        example = ReviewedExample(
            id, id, None, None, each.text, each.intent, is_correction, False, held_out
        )
        desk.app.retrainer.examples.add("default", example)


def test_a_model_that_is_better_on_held_out_reviews_takes_over(desk):
    first, corrections = trained(desk), examples(COURIER, "billing")
    reviewed(desk, corrections[::2], held_out=False)
    reviewed(desk, corrections[1::2], held_out=True)

    printed = desk.command("models", "retrain").stdout

    active = desk.app.models.active("default")
    assert f"Model {first + 1} is active" in printed
    assert predict(active.model, "The courier left my lamp outside").intent == "billing"
    assert not set(corrections[1::2]) & set(desk.app.models.training_examples("default", 1_000))


def test_one_that_is_no_better_is_dropped(desk):
    first = trained(desk)
    reviewed(desk, examples(COURIER, "delivery")[::2], held_out=False)
    reviewed(desk, examples(COURIER, "billing")[1::2], held_out=True)

    assert "The model stays: it gets" in desk.app.retrainer.retrain("default", "ada")
    assert desk.app.models.version("default") == first


def test_a_ticket_that_was_learned_from_is_no_test(desk):
    trained(desk)
    for held_out in (False, True):
        reviewed(desk, examples(COURIER, "billing"), held_out)

    assert "0 of 0 held-out" in desk.app.retrainer.retrain("default", "ada")


def test_retraining_is_due_after_enough_reviews_and_not_again_until_they_double(desk):
    retrainer, many = desk.app.retrainer, [Example(f"ticket {n}", "billing") for n in range(200)]
    reviewed(desk, many[:99], held_out=False)
    assert retrainer.due() == []

    reviewed(desk, many[:100], held_out=False)
    assert retrainer.due() == ["default"]
    retrainer.retrain("default", "ada")
    reviewed(desk, many[:199], held_out=False)
    assert retrainer.due() == []

    reviewed(desk, many, held_out=False)
    assert retrainer.due() == ["default"]
