"""The other systems, on one loopback server: a helpdesk, an inbox, a workflow and a live source.

The inbox and the workflow are not idempotent. They keep whatever they are sent, however often.
"""

import json
import threading
from collections import defaultdict
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.faults.traffic import refunds_of

_PAGE = 50
_ANSWERS_LOST = 100
"""After one reply or call in so many, the server hangs up without a word."""


class ExternalServices(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.inbox, self.arrivals, self.threads = [], [], defaultdict(list)
        self.cancelled = []
        self.source_answers, self.source_was_missed = threading.Event(), threading.Event()
        self.source_answers.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.source_answers.set()
        self.shutdown()
        self.server_close()

    def write(self, message):
        if message.way == "mail":
            self.arrivals.append({"mail": message.raw.hex()})
            return
        if message.is_ticket:
            self.threads[message.thread].append(json.loads(message.raw))
        self.arrivals.append({"thread": message.thread})

    def receive(self, reply):
        self.inbox.append(reply)
        if reply["thread"] in self.threads:
            stamp = {"id": f"reply-{len(self.inbox)}", "created_at": datetime.now(UTC).isoformat()}
            self.threads[reply["thread"]].append(reply | stamp)
        return len(self.inbox) % _ANSWERS_LOST != 0

    def cancel(self, call):
        self.cancelled.append(call["arguments"]["order"])
        return len(self.cancelled) % _ANSWERS_LOST != 0

    def look_up(self, path):
        match path.split("/")[1:]:
            case ["arrivals", cursor]:
                return self.arrivals[int(cursor) :][:_PAGE]
            case ["threads", id]:
                return self.threads.get(id)
            case ["refunds", customer_id]:
                if not self.source_answers.wait(2):
                    self.source_was_missed.set()
                    self.source_answers.wait()
                return refunds_of(customer_id)

    def handle_error(self, request, client_address):
        """Its clients are killed in mid-request all the time."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(self.server.look_up(self.path))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if (self.server.cancel if self.path == "/cancel" else self.server.receive)(body):
            self._answer({})

    def _answer(self, value):
        self.send_response(200)
        self.send_header("content-length", str(len(body := json.dumps(value).encode())))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
