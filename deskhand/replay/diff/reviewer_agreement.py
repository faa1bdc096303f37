"""Whether a decision is what reviewers settled on."""

from deskhand.domain.actions import Call, Reply
from deskhand.replay.case import Judgement
from deskhand.replay.diff.decisions import ReplayedDecision, describe_call


def agreement(
    decision: ReplayedDecision, reviewed: ReplayedDecision, judgement: Judgement
) -> dict[str, bool]:
    """Whether `decision` agrees, for each aspect that the reviews of `reviewed` can settle."""
    found = {
        "intent": decision.intents[:1] == [judgement.intent] if judgement.intent else None,
        "route": decision.team == judgement.team if judgement.team else None,
        "reply": _reply_agrees(decision.response, reviewed.response, judgement),
    }
    return {aspect: agrees for aspect, agrees in found.items() if agrees is not None}


def _reply_agrees(
    ours: Reply | Call | None, reviewed: Reply | Call | None, judgement: Judgement
) -> bool | None:
    if judgement.reply is None:
        return None
    if _words(ours) == _words(reviewed):
        return judgement.reply == "right"
    if judgement.sent and _words(ours) == judgement.sent.split():
        return True
    if judgement.reply == "right":
        # Approving a hand-over does not show that no answer could be right.
        is_lost = not _hands_over(reviewed) and substance(ours) != substance(reviewed)
        return False if is_lost else None
    # An edited draft may have been nearly right, so dropping it is not known to be better.
    was_useless = judgement.reply != "edited" and not _hands_over(reviewed)
    return True if was_useless and _hands_over(ours) else None


def _words(response: Reply | Call | None) -> list[str]:
    if response is None:
        return []
    return (response.text if isinstance(response, Reply) else describe_call(response)).split()


def substance(response: Reply | Call | None) -> object:
    """A comparison key that ignores wording, since reviews cannot judge a rewording."""
    if isinstance(response, Reply):
        return response.purpose, response.citations[:1], response.asks
    return response and (response.workflow, response.arguments)


def _hands_over(response: Reply | Call | None) -> bool:
    return response is None or (isinstance(response, Reply) and response.purpose == "acknowledge")
