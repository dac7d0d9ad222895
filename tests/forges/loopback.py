"""A small HTTP server on 127.0.0.1."""

import json
import threading
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    method: str
    target: str
    headers: Message
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        request = Request(self.command, self.path, self.headers, self._body())
        self.server.owner.requests.append(request)
        self._reply(*self.server.owner.answer(request))

    do_POST = do_PATCH = do_PUT = do_CONNECT = do_GET

    def log_message(self, *_):
        pass

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def _reply(self, status, body, headers=()):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response_only(status)
        usual = {"Content-Type": "application/json; charset=utf-8", "Content-Length": str(len(content))}
        for name, value in (usual | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


class Loopback:
    """`answer` takes a Request and returns (status, body) or (status, body, headers)."""

    def __init__(self, answer):
        self.answer = answer
        self.requests = []
        self._port = 0
        self.start()
        self.url = f"http://127.0.0.1:{self._port}"

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), _Handler)
        self._server.owner = self
        self._port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
