"""Keeps what a release stores, as fixtures that every later release must open.

Run it with that release importable, and name a new folder beside this file:

    python tests/upgrade/capture.py tests/upgrade/RELEASE PATH/TO/pg_dump
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

import psycopg

from deskhand.store.private.server import PrivateServer

MARTA = {"id": "C-101", "verified": True}
TICKETS = [
    {"id": "waiting", "text": "How do I descale the kettle?"},
    {"id": "answered", "text": "Where is my order A-1042?", "customer": MARTA},
    {"id": "asked", "text": "Where is my order?", "customer": MARTA},
    {"id": "escalated", "text": "I want to talk to a real person.", "customer": MARTA},
    {"id": "resolved", "text": "How should I store my coffee beans?", "message_id": "m-1"},
]
UNMARKED_DOC = "# Opening hours\n\nThe roastery shop is open from Tuesday to Saturday.\n"


def capture(target, pg_dump, scratch, url):
    folder = scratch / "workspace"

    def deskhand(*arguments, start=subprocess.check_output):
        variables = {**os.environ, "DESKHAND_WORKSPACE": str(folder), "DESKHAND_DATABASE_URL": url}
        command = [Path(sys.executable).with_name("deskhand"), *arguments]
        return start(command, env=variables, cwd=folder if folder.exists() else scratch)

    def query(text):
        with psycopg.connect(url, options="-c search_path=deskhand") as connection:
            return connection.execute(text).fetchone()[0]

    def run_until_idle():
        worker = deskhand("run", start=subprocess.Popen)
        while query("select count(*) from pending_events where topic not like 'timers.%'"):
            time.sleep(0.5)
        worker.terminate()
        worker.wait()

    def write_lines(name, rows):
        (scratch / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return scratch / name

    deskhand("init", folder, "--sample")
    (folder / "docs/opening-hours.md").write_text(UNMARKED_DOC)
    deskhand("docs", "add", "docs", "--audience", "public")
    deskhand("records", "add", *sorted((folder / "records").iterdir()))
    deskhand("logs", "add", "logs/app.jsonl")
    examples = [
        {"text": text, "intent": path.stem}
        for path in sorted((folder / "playbooks").iterdir())
        for text in tomllib.loads(path.read_text()).get("examples", [])[:2]
        if path.stem != "default"
    ]
    deskhand("train", write_lines("examples.jsonl", examples))
    deskhand("publish", write_lines("tickets.jsonl", TICKETS))
    run_until_idle()
    for thread in ("answered", "asked"):
        deskhand("review", thread, "approve")
    deskhand("review", "resolved", "resolve")
    run_until_idle()

    target.mkdir()
    deskhand("backup", target / "backup.zip")
    deskhand("record", target / "recording.zip")
    model = query("select model from intent_models where tenant = 'default' and active")
    (target / "intent-model.safetensors").write_bytes(model)
    options = ["--schema=deskhand", "--inserts", "--no-owner", "--no-privileges"]
    dump = subprocess.check_output([pg_dump, *options, url])
    (target / "database.sql.gz").write_bytes(gzip.compress(dump))
    shutil.copytree(folder, target / "workspace", ignore=shutil.ignore_patterns(".*", "tickets.*"))


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        PrivateServer(Path(scratch) / "postgres").running() as url,
    ):
        capture(Path(sys.argv[1]).resolve(), sys.argv[2], Path(scratch), url)
