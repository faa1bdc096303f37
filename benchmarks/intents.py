"""Trains the intent model on a public set, with the defaults, and scores its test file."""

import random
import time
from collections import defaultdict
from collections.abc import Sequence

import baseline
from workbench import Bench, show_beside, show_share

from deskhand.cli.output import Problems, show
from deskhand.domain.models import OUT_OF_SCOPE, Example, IntentModel
from deskhand.evaluation.estimates import mean_of
from deskhand.inference.intent.model import TrainedIntentModel
from deskhand.inference.intent.requests import further_requests
from deskhand.ingestion.readers.examples import read_examples
from deskhand.ingestion.readers.labelled import ExpectedLabels, Labelled
from deskhand.ingestion.readers.options import ReadOptions

_SEPARATORS = (". ", ". Also, ", " and ", "\n\n")
_PAIRS, _BURIED, _TIMED = 500, 200, 300
_STORY = (
    "I am writing from my sister's house in the mountains, where we are staying until spring. "
    "The weather has been dreadful and the road was closed for two days. "
) * 10


def measure(bench: Bench, name: str) -> None:
    """Each set is a tenant. `-ten` learns from ten examples an intent, as does `-tuned`."""
    folder = name.removesuffix("-ten").removesuffix("-tuned")
    examples = list(
        Problems().report_skipped(read_examples(bench.file(f"{folder}/train.csv"), ReadOptions()))
    )
    examples = examples if name == folder else ten_of_each(examples)
    tickets, started = bench.tickets(f"{folder}/test.csv", name), time.process_time()
    bench.app.models.train(name, examples, tune=name.endswith("-tuned"))
    training = time.process_time() - started
    model = bench.app.models.active(name).model
    assert isinstance(model, TrainedIntentModel)
    cost = predicting_cost(model, [ticket.text for ticket, _ in tickets[:_TIMED]])
    report, plain = bench.evaluate(tickets), baseline.intents(examples, tickets, bench.app.encoder)
    show_beside(name, {"Deskhand": report, baseline.TITLE: plain})
    show(f"Training takes {training:.0f} s of processor time. {cost}")
    if folder == "banking77":
        several_requests(model, tickets)
        long_tickets(bench, tickets, name)


def ten_of_each(examples: Sequence[Example]) -> list[Example]:
    groups = defaultdict(list)
    for each in examples:
        groups[each.intent].append(each)
    rng = random.Random(0)
    return [each for group in groups.values() for each in rng.sample(group, 10)]


def predicting_cost(model: TrainedIntentModel, texts: Sequence[str]) -> str:
    model.predict(["loads the model"])
    started = time.process_time()
    model.encoder.encode(texts)
    encoded = time.process_time()
    model.predict(texts)  # The encoder remembers, so this times only the rest.
    share = (time.process_time() - encoded) / (encoded - started)
    return f"Predicting adds {share:.0%} to encoding, with {len(model.to_bytes()) / 1e6:.1f} MB."


def several_requests(model: IntentModel, tickets: Sequence[Labelled]) -> None:
    """The stages split off only the intents that have playbooks, so this asks the model."""

    def intents_in(text: str) -> list[str]:
        (main,) = model.predict([text])
        return [main.intent, *(each.intent for _, each in further_requests(model, text, main))]

    rng = random.Random(0)
    both: list[bool] = []
    while len(both) < _PAIRS:
        (first, one), (second, other) = rng.sample(tickets, 2)
        if one.intent != other.intent:
            text = first.text.rstrip(".?! ") + rng.choice(_SEPARATORS) + second.text
            both.append({one.intent, other.intent} <= set(intents_in(text)))
    split = (len(intents_in(ticket.text)) > 1 for ticket, _ in tickets)
    show_share("Single tickets in which a further request is found", mean_of(split))
    show_share("Two tickets joined, both intents found", mean_of(both))


def long_tickets(bench: Bench, tickets: Sequence[Labelled], tenant: str) -> None:
    buried = [
        (ticket.model_copy(update={"text": _STORY + ticket.text}), labels)
        for ticket, labels in random.Random(0).sample(tickets, _BURIED)
    ]
    foreign = [
        (ticket, ExpectedLabels(intent=OUT_OF_SCOPE))
        for ticket, _ in bench.tickets("techqa/questions.jsonl", tenant)
    ]
    show_share("Right after a long story", bench.evaluate(buried).scores["intent_accuracy"])
    show_share("TechQA called out of scope", bench.evaluate(foreign).scores["intent_accuracy"])
