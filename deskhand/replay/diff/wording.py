"""A diff in words, for the terminal, JUnit XML and the page alike."""

from collections import Counter
from collections.abc import Iterator
from textwrap import indent

from deskhand.replay.diff.comparison import Comparison
from deskhand.replay.diff.totals import Diff


def headline(diff: Diff) -> str:
    changed, unknown = diff.measures["changed"], diff.results["unknown"]
    told = f"{changed:,} would go differently" if changed else "no differences"
    untold = f", and for {unknown:,} the record cannot tell" if unknown else ""
    return f"{diff.tickets:,} ticket{'s' * (diff.tickets != 1)} replayed: {told}{untold}."


def totals(diff: Diff) -> Iterator[tuple[str, str]]:
    results = diff.results
    if diff.aspects:
        yield "Changed", _listed(diff.aspects)
        yield "First diverged in", _listed(diff.stages)
        judged = f"{results['better']:,} better, {results['worse']:,} worse"
        yield "Against reviews", f"{judged}, {results['changed']:,} that no review settles"
    if diff.reviewed:
        yield "Contradicts reviewers", f"{diff.measures['wrong']:,} of {diff.reviewed:,} reviewed"
    counts = [(kind, *pair) for kind, pair in diff.automation.items() if any(pair)]
    automatic = (f"{kind} {a:,}" + ("" if a == b else f" → {b:,}") for kind, a, b in counts)
    yield "Automatic", ", ".join(automatic) or "none"
    for what, count in diff.gaps.most_common():
        yield "Cannot tell", f"{count:,}: {what}"


def failures(diff: Diff) -> list[str]:
    return [
        f"{diff.measures[each.measure]:,} of {diff.tickets:,} is more than {each} allows."
        for each in diff.crossed
    ]


def status(comparison: Comparison) -> str:
    if comparison.result == "same" and comparison.wrong:
        return "still wrong"
    return "cannot tell" if comparison.result == "unknown" else comparison.result


def reasons(comparison: Comparison) -> Iterator[str]:
    yield from (f"{comparison.stage}: {each}" for each in comparison.why)
    yield from comparison.not_recorded
    if comparison.wrong:
        yield f"reviewers settled on another {' and '.join(comparison.wrong)}"


def details(comparison: Comparison) -> str:
    lines = list(reasons(comparison))
    for change in comparison.changes:
        lines.append(f"{change.what}:")
        for sign, text in (("-", change.before), ("+", change.after)):
            lines.append(indent(text or "none", f"  {sign} ", lambda _: True))
    return "\n".join(lines)


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
