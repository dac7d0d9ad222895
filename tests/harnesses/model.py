"""A scripted model on 127.0.0.1, which speaks the API of each agent CLI.

    def script(request):
        steps = [Write("a.txt", "hello"), Shell("git add -A && git commit -m 'Add a'"), "Done."]
        return steps[len(request.results)]

    with ScriptedModel(script) as model:
        ...  # run a CLI in the environment that `offline.environment` gives for `model.url`

A script is given a `Request`, and returns `Shell`, `Write`, `Failure` or the turn's final text. It is
called on the server's threads, at once for CLIs that run at once. What it raises ends that turn with an
API error, and is raised again on leaving the `with` block.
"""

import contextlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.harnesses.apis import Call, Failure, Shell, Write, api_for
from tests.harnesses.offline import KEY

__all__ = ["Call", "Failure", "Request", "ScriptedModel", "Shell", "Write", "steps"]


@dataclass(frozen=True)
class Request:
    model: str
    system: str
    """The system text, and whatever else the CLI adds that is no prompt."""
    prompt: str
    earlier: tuple[str, ...]
    """The prompts of the conversation's earlier turns."""
    results: tuple[str, ...]
    """What each tool call since `prompt` gave back, in the CLI's own framing."""


def steps(*replies):
    """A script that gives these replies in order in every turn, and then ends the turn."""
    return lambda request: (*replies, "Done.")[len(request.results)]


class ScriptedModel:
    """Has a `url`, a `script` that may be replaced between turns, and the `requests` that it was given."""

    def __init__(self, script):
        self.script = script
        self.requests = []
        self._errors = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.answer = self._answer
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        if self._errors:
            raise self._errors[0]

    def _answer(self, api):
        # The CLIs also ask for titles and summaries, with no tools. Those are no part of a turn.
        if not api.has_tools():
            return "{}"  # Gemini asks again until it gets JSON.
        try:
            request = _request(api)
            self.requests.append(request)
            return self.script(request)
        except Exception as error:
            self._errors.append(error)
            return Failure(400, f"The script failed: {error!r}")


def _request(api):
    texts = {"system": [], "prompt": [], "result": []}
    for kind, text in api.transcript():
        texts[kind].append(text)
        if kind == "prompt":
            texts["result"].clear()
    *earlier, prompt = texts["prompt"]
    return Request(api.model(), "\n".join(texts["system"]), prompt, tuple(earlier), tuple(texts["result"]))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        api = api_for(self.path, self.rfile.read(int(self.headers["Content-Length"])))
        if api is None:
            self.send_error(404)
            return
        reply = self.server.answer(api) if KEY in str(self.headers) else Failure(401, "No API key.")
        if isinstance(reply, Failure):
            error = {"type": "api_error", "code": reply.status, "message": reply.message}
            body = json.dumps({"type": "error", "error": error | (reply.fields or {})})
            self._send(reply.status, "application/json", body, reply.headers)
        else:
            self._send(200, *api.encode(reply))

    def _send(self, status, content_type, text, headers=None):
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        # The CLIs that retry an error then do so at once.
        for name, value in ({"Retry-After-Ms": "1"} if headers is None else headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def handle(self):
        with contextlib.suppress(ConnectionError):  # A test may kill a CLI in the middle of a request.
            super().handle()

    def log_message(self, *_):
        pass
