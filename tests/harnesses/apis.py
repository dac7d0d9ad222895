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


class Call(NamedTuple):
    """Call any tool, by the CLI's own name for it."""

    tool: str
    arguments: dict


class Failure(NamedTuple):
    """Answer with an HTTP error. No CLI retries a 400."""

    status: int
    message: str
    fields: dict | None = None
    """Added to the `error` object."""
    headers: dict | None = None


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

    def said(self, role, text):
        # What a hook says to start or continue a turn comes in a reminder too.
        from_hook = role == "user" and re.search(r"</task-notification>\n|\nStop hook feedback:\n", text)
        return ("prompt", text) if from_hook else super().said(role, text)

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
            case Call(tool, arguments):
                block, delta = self._call(tool, **arguments)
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


class Responses(Api):
    """Codex."""

    added_by_cli = ("<environment_context>", "# AGENTS.md")

    def has_tools(self):
        if "format" in self.body.get("text", {}):  # A title.
            return False
        return super().has_tools() or any(item.get("tools") for item in self.body["input"])

    def transcript(self):
        for item in self.body["input"]:
            if "output" in item:
                yield "result", _text(item["output"])
            elif "content" in item and item.get("role") != "assistant":
                for block in _blocks(item["content"]):
                    # The adapter sends the seat's role ahead of each prompt.
                    role, text = re.fullmatch(
                        r"(<role>.*?</role>\n\n)?(.*)", block.get("text", ""), re.S
                    ).groups("")
                    yield "system", role
                    yield self.said(item.get("role"), text)

    def events(self, reply):
        match reply:
            case Shell(command):
                item = self._call("exec_command", {"cmd": command, "yield_time_ms": 30_000})
            case Write(path, text):
                added = "".join(f"+{line}\n" for line in text.splitlines())
                item = self._call(
                    "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch"
                )
            case Call(tool, arguments):
                namespace, _, name = tool.rpartition(".")
                item = self._call(name, arguments) | ({"namespace": namespace} if namespace else {})
            case _:
                content = [{"type": "output_text", "text": reply}]
                item = {"type": "message", "role": "assistant", "content": content}
        response = {"id": _id("resp"), "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}
        yield {"type": "response.created", "response": response}
        yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": response}

    def _call(self, tool, given):
        call = {"call_id": _id("call"), "name": tool}
        if isinstance(given, str):
            return {**call, "type": "custom_tool_call", "input": given}
        return {**call, "type": "function_call", "arguments": json.dumps(given)}


class GenerateContent(Api):
    """Gemini CLI."""

    added_by_cli = ("<session_context>", "<hook_context>")

    def model(self):
        return re.search(r"models/(.*):", self.path)[1]

    def transcript(self):
        yield "system", _text(self.body["systemInstruction"]["parts"])
        for message in self.body["contents"]:
            for part in message["parts"] if message["role"] == "user" else ():
                if "functionResponse" in part:
                    yield "result", "\n".join(map(str, part["functionResponse"]["response"].values()))
                elif "--- Content from referenced files ---" in part["text"]:
                    break  # What follows is the files that the prompt names with `@`.
                else:
                    yield self.said("user", part["text"])

    def encode(self, reply):
        if "stream" in self.path:
            return super().encode(reply)
        return "application/json", json.dumps(next(self.events(reply)))

    def events(self, reply):
        match reply:
            case Shell(command):
                part = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
            case Write(path, text):
                part = {"functionCall": {"name": "write_file", "args": {"file_path": path, "content": text}}}
            case Call(tool, arguments):
                part = {"functionCall": {"name": tool, "args": arguments}}
            case _:
                part = {"text": reply}
        yield {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
        }


class ChatCompletions(Api):
    """OpenCode."""

    def transcript(self):
        for message in self.body["messages"]:
            if message["role"] == "tool":
                yield "result", _text(message["content"])
            elif message["role"] != "assistant":
                yield self.said(message["role"], _text(message["content"]))

    def encode(self, reply):
        content_type, events = super().encode(reply)
        return content_type, f"{events}data: [DONE]\n\n"

    def events(self, reply):
        match reply:
            case Shell(command):
                delta = self._call("bash", command=command, description="Scripted")
            case Write(path, text):
                delta = self._call("write", filePath=path, content=text)
            case Call(tool, arguments):
                delta = self._call(tool, **arguments)
            case _:
                delta = {"content": reply}
        finish = "stop" if isinstance(reply, str) else "tool_calls"
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        yield {
            "id": _id("chat"),
            "usage": usage,
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        }

    def _call(self, tool, **arguments):
        function = {"name": tool, "arguments": json.dumps(arguments)}
        return {"tool_calls": [{"index": 0, "id": _id("call"), "type": "function", "function": function}]}


_APIS = {
    r"/v1/messages(\?.*)?": Messages,
    r"/v1/responses": Responses,
    r"/v1beta/models/.*:(streamG|g)enerateContent.*": GenerateContent,
    r"/v1/chat/completions": ChatCompletions,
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
