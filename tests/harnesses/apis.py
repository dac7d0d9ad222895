"""Each CLI's model API, as far as the scripted model needs it.

An API reads a request as a transcript of ("system" | "prompt" | "result", text), and encodes a reply.
"""

import json
import re
import uuid
from typing import NamedTuple


class Shell(NamedTuple):
    """Run a command with the CLI's shell tool."""

    command: str


class Write(NamedTuple):
    """Create a file, relative to the working directory, with the CLI's own editing tool."""

    path: str
    text: str


class Failure(NamedTuple):
    """Answer with an HTTP error. No CLI retries a 400."""

    status: int
    message: str


class Api:
    added_by_cli = ()
    """How the messages start that the CLI sends in the user's name."""

    def __init__(self, path, body):
        self.path = path
        self.body = body

    def model(self):
        return self.body["model"]

    def has_tools(self):
        return bool(self.body.get("tools"))

    def encode(self, reply):
        lines = []
        for event in self.events(reply):
            name = f"event: {event['type']}\n" if "type" in event else ""
            lines.append(f"{name}data: {json.dumps(event)}\n\n")
        return "text/event-stream", "".join(lines)

    def said(self, role, text):
        is_prompt = role == "user" and not text.lstrip().startswith(self.added_by_cli)
        return "prompt" if is_prompt else "system", text


class Messages(Api):
    """Claude Code."""

    added_by_cli = ("<system-reminder>",)

    def transcript(self):
        yield "system", _text(self.body["system"])
        for message in self.body["messages"]:
            for block in _blocks(message["content"]) if message["role"] != "assistant" else ():
                if block["type"] == "tool_result":
                    yield "result", _text(block["content"])
                elif block["type"] == "text":
                    yield self.said(message["role"], block["text"])

    def events(self, reply):
        match reply:
            case Shell(command):
                block, delta = self._call("Bash", command=command)
            case Write(path, text):
                block, delta = self._call("Write", file_path=path, content=text)
            case _:
                block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": _id("msg"), "role": "assistant", "model": self.model(), "content": []}
        stop = "end_turn" if isinstance(reply, str) else "tool_use"
        yield {"type": "message_start", "message": {**message, "type": "message", "usage": usage}}
        yield {"type": "content_block_start", "index": 0, "content_block": block}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
        yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
        yield {"type": "message_stop"}

    def _call(self, tool, **arguments):
        block = {"type": "tool_use", "id": _id("toolu"), "name": tool, "input": {}}
        return block, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}


_APIS = {
    r"/v1/messages(\?.*)?": Messages,
}


def api_for(path, body):
    for pattern, api in _APIS.items():
        if re.fullmatch(pattern, path):
            return api(path, json.loads(body))
    return None


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content):
    return "\n".join(block.get("text", "") for block in _blocks(content))


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"
