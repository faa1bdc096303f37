"""For the tests of insights, gaps and incidents."""

import re
from html import unescape

import psycopg

from deskhand.app.tasks import periodic_tasks


def run_tasks(desk, *names):
    for task in periodic_tasks(desk.app):
        if task.name in (names or ["update the insights"]):
            task.work()


def start_over(desk):
    """As after a restore: every event is read again."""
    with psycopg.connect(desk.url) as connection:
        connection.execute("delete from deskhand.followers")
        connection.execute(
            "insert into deskhand.unexamined_questions (tenant, thread_id, id, asked_at) "
            "select tenant, thread_id, id, asked_at from deskhand.questions"
        )


def words_of(response):
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


def waiting_reply(desk, thread_id):
    drafts = desk.app.stores.event_store.conversation("default", thread_id).drafts
    return next(id for id, each in drafts.items() if each.action.type == "reply")
