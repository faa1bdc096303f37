"""Reads agents' replies out of an export of past conversations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from deskhand.domain.tickets import Ticket
from deskhand.handlers.llm_session import personal_values
from deskhand.inference.llm.personal_data import names_in
from deskhand.insights.personal_details import without_personal_details
from deskhand.saved_replies.agent_replies import QUESTION_LENGTH, AgentReply, sender_key
from deskhand.templates.saved_replies import MAX_LENGTH
from deskhand.text.email.message_parts import split_message


def replies_in(messages: Iterable[Ticket]) -> Iterator[AgentReply]:
    """Private notes and machines' messages are left out. The messages may come in any order."""
    threads: dict[tuple[str, str], list[Ticket]] = defaultdict(list)
    for each in messages:
        if not (each.private or each.automated):
            threads[each.tenant, each.conversation_id].append(each)
    for (_, thread_id), thread in threads.items():
        yield from _replies(thread_id, thread)


def _replies(thread_id: str, thread: list[Ticket]) -> Iterator[AgentReply]:
    asked = [each for each in thread if each.author == "customer"]
    if len(asked) == len(thread):
        return
    question = "\n".join(split_message(each).text for each in asked)[:QUESTION_LENGTH]
    known = [*names_in(question), *(v for each in thread for v in personal_values(each.customer))]
    sender = sender_key((asked or thread)[0].customer, thread_id)
    for each in thread:
        if each.author == "agent" and len(text := split_message(each).text) <= MAX_LENGTH:
            yield AgentReply(thread_id, sender, question, without_personal_details(text, known))
