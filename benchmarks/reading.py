"""New words in e-mails, concerns on held-out sentences, false alarms, and the cost of reading."""

import re
import time
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path

from workbench import Bench, show_beside, show_share

from deskhand.cli.output import show
from deskhand.evaluation.estimates import mean_of
from deskhand.evaluation.observed import Observed
from deskhand.evaluation.report import scored
from deskhand.evaluation.scoring import ScoredTicket
from deskhand.inference.onnx.encoder import OnnxEncoder
from deskhand.inference.signals import SignalReader
from deskhand.ingestion.readers.labelled import ExpectedLabels, Labelled
from deskhand.text.email.auto_replies import reads_like_auto_reply
from deskhand.text.email.quoted_history import new_words
from deskhand.text.email.undecoded import is_undecoded
from deskhand.text.fields.extractor import FieldExtractor
from deskhand.text.redaction.masking import mask_secrets

_TENANT = "reading"
_HELD_OUT = Path(__file__).resolve().with_name("signals_held_out.csv")
_ROUTINE = (
    "banking77/train.csv",
    "clinc150/train.csv",
    "hint3-sofmattress/train.csv",
    "it-tickets/train.csv",
    "techqa/questions.jsonl",
    "wixqa/questions.jsonl",
)
# Intents about fraud, theft or being called back, where a concern is no false alarm.
_FOR_A_PERSON = re.compile(r"fraud|compromised|not_recognised|lost|stolen|LEAD_GEN")
_TIMED_ROWS = 200


def measure_mail(bench: Bench, name: str) -> None:
    report = bench.evaluate(bench.tickets(f"{name}/cases.jsonl", _TENANT))
    show_beside(name, {"Deskhand": report})
    for each in report.wrong:
        show(f"  {each.ticket_id}")


def measure_signals(bench: Bench, name: str) -> None:
    files = {file: bench.tickets(file, _TENANT) for file in _ROUTINE}
    held_out = bench.tickets(_HELD_OUT, _TENANT)
    show(f"\n{name}", "bold")
    for concerns in dict.fromkeys(labels.concerns for _, labels in held_out):
        report = bench.evaluate([each for each in held_out if each[1].concerns == concerns])
        raised = report.scores["concerns_raised" if concerns else "false_concerns"]
        show_share(f"Held out, {concerns[0] if concerns else 'look-alikes'}, raised", raised)
    for file, tickets in files.items():
        false_alarms(SignalReader(bench.app.encoder), file, tickets)
    for file in ("banking77/train.csv", "techqa/questions.jsonl"):
        cost(file, [ticket.text for ticket, _ in files[file]])


def false_alarms(reader: SignalReader, file: str, tickets: Sequence[Labelled]) -> None:
    """Only the reader is run: the other stages would add minutes, and nothing to these figures."""
    texts = [ticket.text for ticket, _ in tickets]
    signals = [reader.read(text) for text in texts]
    routine = [
        ScoredTicket(ExpectedLabels(concerns=()), Observed(concerns=read.concerns))
        for read, (_, labels) in zip(signals, tickets, strict=True)
        if not _FOR_A_PERSON.search(labels.intent or "")
    ]
    show(file)
    show_share("  routine, with a concern", scored(routine).scores["false_concerns"])
    show_share("  called foreign", mean_of(each.language != "en" for each in signals))
    show_share(
        "  taken for an auto-reply", mean_of(reads_like_auto_reply("", text) for text in texts)
    )
    show_share("  taken for undecoded", mean_of(map(is_undecoded, texts)))
    show_share("  masked", mean_of(mask_secrets(text) != text for text in texts))


def cost(file: str, texts: Sequence[str]) -> None:
    """Against encoding the same tickets, which also caches their vectors as a worker would."""
    texts, encoder = texts[:: max(len(texts) // _TIMED_ROWS, 1)], OnnxEncoder()
    reader, extractor = SignalReader(encoder), FieldExtractor({}, [], None)
    reader.read("Is anybody senior around?")
    encoding = seconds(lambda text: encoder.encode([text]), texts)
    steps: dict[str, Callable[[str], object]] = {
        "masking": mask_secrets,
        "quoting": new_words,
        "fields": lambda text: extractor.extract(text, date(2026, 1, 1)),
        "signals": reader.read,
    }
    costs = (f"{step} {seconds(work, texts) / encoding:.2f}" for step, work in steps.items())
    show(f"{file}: time as a share of one encoding: {', '.join(costs)}")


def seconds(work: Callable[[str], object], texts: Sequence[str]) -> float:
    started = time.process_time()
    for text in texts:
        work(text)
    return time.process_time() - started
