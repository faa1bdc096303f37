"""What an intent model learns from."""

from collections.abc import Iterable, Sequence

from deskhand.domain.base import digest
from deskhand.domain.models import OUT_OF_SCOPE, Example
from deskhand.workspace.playbooks import DEFAULT_PLAYBOOK
from deskhand.workspace.settings import Workspace

DEFAULT_PRECISION = 0.98


def examples_digest(workspace: Workspace) -> str:
    return digest([vars(example) for example in workspace.examples])


def combine_examples(
    workspace: Workspace, history: Sequence[Example], reviewed: Iterable[Example]
) -> list[Example]:
    """Leaves out reviewed examples whose intent no longer exists."""
    playbook_intents = workspace.playbooks.keys() - {DEFAULT_PLAYBOOK}
    intents = {OUT_OF_SCOPE, *playbook_intents, *(each.intent.strip() for each in history)}
    return [*history, *workspace.examples, *(each for each in reviewed if each.intent in intents)]
