"""Decides whether an action that passed its checks is automatic or waits for review."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from deskhand.automation.config_fingerprint import ConfigFingerprints
from deskhand.automation.modes import chosen_mode, may_announce_call
from deskhand.domain.actions import Action, Assign, Call, Classify, Reply
from deskhand.domain.grants import AutomationKind, Grant, Mode, Policy, stable_random
from deskhand.domain.payloads import Context, Request
from deskhand.domain.ports import Policies
from deskhand.handlers.verify.checks import CheckContext

ModeDecision = tuple[Mode, str]


@dataclass(frozen=True)
class Granter:
    policies: Policies
    fingerprints: ConfigFingerprints

    def __call__(self, action: Action, check_context: CheckContext) -> Grant | None:
        """An action with no assembled context gets no grant, and waits for review."""
        if (context := check_context.context) is None:
            return None
        main, notes = _main_request(action, context, check_context), check_context.reads
        policy = notes.policy = notes.policy or self.policies.current(check_context.tenant)
        kind: AutomationKind | None = None
        basis, confidence = None, main.confidence
        if decision := _fixed_rule(action, context, check_context):
            mode, why = decision
        elif isinstance(action, Call):
            kind, model = "call", context.interpretation.intent_model
            mode, why = self._for_call(policy, action, main, context, check_context)
            if _is_original(context, check_context):
                basis = self.fingerprints.of(kind, main.intent, model)
        else:
            kind = _kind_of(action)
            mode, why = self._by_policy(policy, kind, action, context, check_context)
            confidence = min(
                each.confidence for each in _rated_requests(kind, context, check_context)
            )
            if _is_representative(kind, action, context, check_context):
                basis = self.fingerprints.of(kind, main.intent, context.interpretation.intent_model)
        # The queue shows `call_made`. A sample's reason stays, because samples are counted by it.
        is_waiting = isinstance(action, Reply) and mode != "automatic" and why != "sample"
        if is_waiting and check_context.workflows_called:
            why = "call_made"
        return Grant(
            mode=mode,
            why=why,
            intent=main.intent,
            confidence=confidence,
            policy=policy.version,
            kind=kind,
            basis=basis,
        )

    def _for_call(
        self,
        policy: Policy,
        call: Call,
        request: Request,
        context: Context,
        check_context: CheckContext,
    ) -> ModeDecision:
        workspace, reading = check_context.workspace, context.interpretation
        workflow = workspace.settings.workflows.get(call.workflow)
        if (choice := workflow.autonomy if workflow else "review") != "earned":
            return choice, "forced"
        if not _is_original(context, check_context):
            return "review", "with_person" if reading.redone_for else "changed"
        basis_of = partial(self.fingerprints.of, model=reading.intent_model)
        # The answers to other requests would go out in the same reply, and have not earned that.
        if len(reading.requests) > 1 or not may_announce_call(
            policy, workspace, request.intent, basis_of("reply", request.intent)
        ):
            return "review", "its_reply"
        return earned(policy, "call", call.id, [request], partial(basis_of, "call"))

    def _by_policy(
        self,
        policy: Policy,
        kind: AutomationKind,
        action: Action,
        context: Context,
        check_context: CheckContext,
    ) -> ModeDecision:
        requests = _rated_requests(kind, context, check_context)
        choices = [
            chosen_mode(policy, check_context.workspace, kind, each.intent)[0] for each in requests
        ]
        if "shadow" in choices:
            return "shadow", "forced"
        if _is_generated(action, check_context):
            return "review", "model_answer"
        if not _is_confident(kind, context, check_context):
            return "review", "unsure"
        if "review" in choices:
            return "review", "forced"
        to_earn = [each for each, mode in zip(requests, choices, strict=True) if mode == "earned"]
        if not to_earn:
            return "automatic", "forced"
        # A person corrected the intent. Their review of the new route grades the first one.
        if context.interpretation.redone_for:
            return "review", "with_person"
        if context.workspace_version != check_context.workspace.version:
            return "review", "changed"
        model = context.interpretation.intent_model
        return earned(
            policy, kind, action.id, to_earn, lambda i: self.fingerprints.of(kind, i, model)
        )


def earned(
    policy: Policy,
    kind: AutomationKind,
    action_id: str,
    requests: Sequence[Request],
    fingerprint_of: Callable[[str], str],
) -> ModeDecision:
    """A reply to several requests needs a clearance for each."""
    sample = 0.0
    for request in requests:
        clearance = policy.cleared.get(kind, {}).get(request.intent)
        if clearance is None or request.confidence < clearance.floor:
            return "review", "not_earned"
        if clearance.basis != fingerprint_of(request.intent):
            return "review", "changed"
        sample = max(sample, clearance.sample)
    if stable_random(action_id) < sample:
        return "review", "sample"
    return ("review", "unwatched") if kind in policy.unwatched else ("automatic", "earned")


def _fixed_rule(
    action: Action, context: Context, check_context: CheckContext
) -> ModeDecision | None:
    conversation = check_context.conversation
    if not isinstance(action, Reply | Call):
        return None
    if isinstance(action, Reply) and action.text == conversation.approved_reply:
        return "automatic", "approved"
    if conversation.is_with_person or conversation.is_redone:
        return "review", "with_person"
    # The message may be a producer's late retry, which must not get a second reply.
    if context.interpretation.repeated:
        return "review", "repeated"
    if conversation.replies and conversation.has_newer_request(context.interpretation.written_at):
        return "review", "late"
    if isinstance(action, Call):
        is_sure = all(each.confident for each in context.interpretation.requests)
        is_guessed = not is_sure or any(each.inferred for each in context.findings)
        # The customer's yes to the summary settles what they want, and which row they mean.
        # A later step was settled at the first one, by that yes or by a reviewer.
        is_settled = action.needs_consent or context.follows_call
        return ("review", "unsure") if is_guessed and not is_settled else None
    # No check here can tell whether a translation is faithful.
    if check_context.wording.is_translation(action):
        return "review", "translated"
    return ("automatic", "announces") if _follows_earned_call(check_context) else None


def _follows_earned_call(check_context: CheckContext) -> bool:
    """That call was automatic only because its reply could be too."""
    call = check_context.conversation.proposals.get("call")
    is_earned = call is not None and call.grant is not None and call.grant.why == "earned"
    return is_earned and bool(check_context.workflows_called)


def _main_request(action: Action, context: Context, check_context: CheckContext) -> Request:
    """A call belongs to the request whose playbook makes it, which need not be the first."""
    requests, playbook = context.interpretation.requests, check_context.workspace.playbook
    workflow = action.workflow if isinstance(action, Call) else None
    return next((e for e in requests if workflow in playbook(e.playbook).workflows), requests[0])


def _kind_of(action: Action) -> AutomationKind:
    if isinstance(action, Classify | Assign):
        return action.type
    is_holding = isinstance(action, Reply) and action.purpose in ("clarify", "acknowledge")
    return "holding" if is_holding else "reply"


def _relevant_requests(kind: AutomationKind, context: Context) -> Sequence[Request]:
    requests = context.interpretation.requests
    return requests[:1] if kind in ("classify", "route") else requests


def _rated_requests(
    kind: AutomationKind, context: Context, check_context: CheckContext
) -> Sequence[Request]:
    """A request that a quotation answers gets the confidence in that answer, not in its intent."""
    requests = _relevant_requests(kind, context)
    if kind != "reply":
        return requests
    docs = (each.quoted for each in check_context.wording.plan.parts)
    quoted = {(doc.need, doc.source_id) for doc in docs if doc}
    rated = []
    for request, findings in zip(requests, context.findings, strict=True):
        answers = (e for e in findings.candidates if e.kept and (e.need, e.source_id) in quoted)
        confidence = next((each.confidence or 0 for each in answers), request.confidence)
        rated.append(request.model_copy(update={"confidence": confidence}))
    return rated


def _is_generated(action: Action, check_context: CheckContext) -> bool:
    """Whether the language model found an answer that the playbooks did not have."""
    return isinstance(action, Reply) and check_context.wording.is_generated(action)


def _is_confident(kind: AutomationKind, context: Context, check_context: CheckContext) -> bool:
    """An answer from the default playbook rests on the docs, whatever the intent was."""
    is_label, playbooks = kind in ("classify", "route"), check_context.workspace.playbooks
    return all(
        each.confident or not (is_label or each.intent in playbooks)
        for each in _relevant_requests(kind, context)
    )


def _is_representative(
    kind: AutomationKind, action: Action, context: Context, check_context: CheckContext
) -> bool:
    """Whether its review is evidence about the actions that would be automatic."""
    is_usual = _is_original(context, check_context) and not _is_generated(action, check_context)
    return is_usual and _is_confident(kind, context, check_context)


def _is_original(context: Context, check_context: CheckContext) -> bool:
    """Whether it is a first attempt, under the workspace that is in use now."""
    is_current = context.workspace_version == check_context.workspace.version
    return is_current and context.interpretation.redone_for is None
