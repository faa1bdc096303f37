"""A web server on a free local port, whose pages a test changes as it goes."""

import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    status: int
    at: float


def article(title, *links, head="", text=None):
    menu = "".join(f'<a href="{each}">More</a>' for each in links)
    text = text or f"This page explains {title.lower()} in a few plain words."
    return (
        f"<!doctype html><html><head>{head}</head><body><nav>{menu}</nav>"
        f"<main><h1>{title}</h1><p>{text}</p></main></body></html>"
    )


def sitemap(*urls, index=False):
    root, entry = ("sitemapindex", "sitemap") if index else ("urlset", "url")
    entries = "".join(f"<{entry}><loc>{each}</loc></{entry}>" for each in urls)
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    return f'<?xml version="1.0"?><{root} xmlns="{namespace}">{entries}</{root}>'


def typed(body, media_type, **headers):
    return 200, {"Content-Type": media_type, **headers}, body


def redirect(target, status=302):
    return status, {"Location": target}, ""


class Website(ThreadingHTTPServer):
    """A page is HTML, a status, (status, headers, body), or a function that gives one of those."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.pages, self.requests = {}, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def paths(self, status=None):
        return [each.path for each in self.requests if status in (None, each.status)]

    def handle_error(self, request, client_address):
        """A client may hang up on a page that is too large."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.pages.get(self.path, 404)
        page = page() if callable(page) else page
        page = (page, {}, "") if isinstance(page, int) else page
        status, headers, body = typed(page, "text/html") if isinstance(page, str) else page
        body = body.encode() if isinstance(body, str) else body
        if status == 200:
            if modified := headers.get("Last-Modified"):
                is_same = self.headers["If-Modified-Since"] == modified
            else:
                headers = {**headers, "ETag": f'"{hashlib.sha256(body).hexdigest()}"'}
                is_same = self.headers["If-None-Match"] == headers["ETag"]
            status, body = (304, b"") if is_same else (status, body)
        self.server.requests.append(Request(self.path, status, time.monotonic()))
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
