"""Codex's hooks: registering them for one launch, and what they are given and may print."""

import hashlib
import json
import re
import shlex
from pathlib import Path

from teamd.seats.harnesses.base import INTERRUPTED, Moment, Reply, Signal, Turn
from teamd.seats.harnesses.codex_transcript import running_subagents
from teamd.seats.harnesses.output import Event, brief, conversation_at, text_at

# Seconds. Codex allows `Interrupt` no more than 3.
_TIMEOUTS = {
    "SessionStart": 30,
    "UserPromptSubmit": 30,
    "PreToolUse": 30,
    "PermissionRequest": 30,
    "PostToolUse": 30,
    "Stop": 30,
    "Interrupt": 3,
    "SubagentStart": 30,
    "SubagentStop": 30,
    "PreCompact": 30,
    "PostCompact": 30,
}
_SUBAGENT = "subagent"
_ADDS_CONTEXT = ("SessionStart", "PostToolUse")
# What Codex calls the file that `--config` options would be.
_SOURCE = "/<session-flags>/config.toml"


def settings(turn: Turn) -> dict[str, object]:
    """Trusts these hooks alone, by their hashes. Any others still need the user's own trust."""
    commands = {event: [turn.hook] for event in _TIMEOUTS}
    if turn.interactive:
        # This runs again after a resume, a compaction and a clear, each of which needs the role anew.
        role = turn.write("role.json", _context("SessionStart", turn.rules))
        commands["SessionStart"].insert(0, ["cat", str(role)])
    hooks: dict[str, object] = {}
    trust = {}
    for event, argvs in commands.items():
        name = re.sub(r"\B(?=[A-Z])", "_", event).lower()
        groups = [{"hooks": [_handler(event, argv)]} for argv in argvs]
        hooks[event] = groups
        for index, group in enumerate(groups):
            trust[f"{_SOURCE}:{name}:{index}:0"] = {"trusted_hash": _hash({"event_name": name, **group})}
    return {"features.hooks": True, "hooks": hooks | {"state": trust}}


def signal_of(event: Event) -> Signal | None:
    if text_at(event, "hook_event_name") not in _TIMEOUTS:
        return None
    signal = _subagents_signal(event) if text_at(event, "agent_id") else _own_signal(event)
    return signal._replace(conversation=conversation_at(event, "session_id"))


def reply_at(moment: Moment, text: str) -> Reply | None:
    match moment:
        case "before-tool":
            return Reply(_output("PreToolUse", permissionDecision="deny", permissionDecisionReason=text))
        case "after-tool":
            return Reply(_context("PostToolUse", text))
        case "forgot":
            return Reply(_context("SessionStart", text))
        case "turn-end":
            return Reply(json.dumps({"decision": "block", "reason": text}))
    return None


def _own_signal(event: Event) -> Signal:
    tool, transcript = brief(text_at(event, "tool_name")), text_at(event, "transcript_path")
    command = text_at(event, "tool_input", "command") if tool == "Bash" else ""
    match event["hook_event_name"]:
        case "SessionStart":
            signal = Signal(None, moment="forgot" if event.get("source") in ("compact", "clear") else None)
        case "UserPromptSubmit":
            signal = Signal("working", prompt=text_at(event, "prompt"))
        case "PreToolUse":
            signal = Signal("working", tool, "before-tool", command)
        case "PermissionRequest":
            signal = Signal("dialog", brief(command) or tool)
        case "PostToolUse":
            signal = Signal("working", tool, "after-tool")
        case "Stop" if running_subagents(Path(transcript)):
            signal = Signal("background", _SUBAGENT, "turn-end")
        case "Stop":
            signal = Signal("idle", moment="turn-end")
        case "Interrupt":
            signal = Signal("idle", INTERRUPTED)
        # `/compact` is a turn of its own, which no `Stop` ends.
        case "PostCompact" if event.get("trigger") == "manual":
            signal = Signal("idle")
        case "PreCompact" | "PostCompact":
            signal = Signal("working", "compacting")
        case _:
            signal = Signal(None)
    return signal._replace(transcript=transcript)


def _subagents_signal(event: Event) -> Signal:
    """Its commands are judged too, but the seat's mail is not for it, and its transcript is its own."""
    match event["hook_event_name"]:
        case "PreToolUse":
            return _own_signal(event)._replace(state="background", detail=_SUBAGENT, transcript="")
        case "PermissionRequest":
            return _own_signal(event)._replace(transcript="")
        case "SubagentStop":
            others = running_subagents(Path(text_at(event, "transcript_path"))) - {event["agent_id"]}
            # The parent is not woken. If its turn is over, `working` yields to its screen.
            return Signal(None if others else "working")
        case "SubagentStart" | "PostToolUse":
            return Signal("background", _SUBAGENT)
    return Signal(None)


def _handler(event: str, argv: list[str]) -> dict[str, object]:
    handler = {"type": "command", "command": shlex.join(argv), "timeout": _TIMEOUTS[event], "async": False}
    # Otherwise the middle of a text is cut out beyond 10,000 characters.
    return handler | ({"additionalContextLimit": 0} if event in _ADDS_CONTEXT else {})


def _hash(identity: dict[str, object]) -> str:
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


def _context(event: str, text: str) -> str:
    return _output(event, additionalContext=text)


def _output(event: str, **fields: str) -> str:
    return json.dumps({"hookSpecificOutput": {"hookEventName": event, **fields}})
