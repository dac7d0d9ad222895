"""Claude Code, in print mode.

Edits inside the worktree are accepted, the seat's commands are added to the user's own rules, and
whatever else would raise a dialog is denied. All of it is given for this run only, through `--settings`.
"""

import json
import re
import shlex
from pathlib import Path

from teamd.seats.harnesses.allowed import allowed_commands, rules_with_limits
from teamd.seats.harnesses.base import Harness, Launch, Result, Signal, Turn
from teamd.seats.harnesses.output import Event, brief, conversation_at, parse_event, read_turn, text_at
from teamproto.places import spool_path

# Each hook, with the state that it shows and the field that says more.
_HOOKS = {
    "SessionStart": ("working", ""),
    "UserPromptSubmit": ("working", ""),
    "PreToolUse": ("working", "tool_name"),
    "PostToolUse": ("working", "tool_name"),
    "PostToolUseFailure": ("working", "tool_name"),
    # The only hook that follows a denial.
    "PostToolBatch": ("working", ""),
    "PermissionRequest": ("blocked", "tool_name"),
    "StopFailure": ("blocked", "last_assistant_message"),
    "Stop": ("idle", ""),
    "SessionEnd": ("idle", ""),
}
# Claude Code waits for each hook, so a stuck daemon must not cost it the default ten minutes.
_HOOK_TIMEOUT_SECONDS = 10


class ClaudeHarness(Harness):
    program = "claude"

    def launch(self, turn: Turn) -> Launch:
        argv = [
            *(self.program, "--print", "--output-format=stream-json", "--verbose"),
            *("--permission-mode", "acceptEdits"),
            *("--settings", str(turn.write("claude-settings.json", json.dumps(_settings(turn), indent=2)))),
            *("--append-system-prompt-file", str(turn.write("rules.md", rules_with_limits(turn)))),
            # Or a resumed conversation keeps the role that it began with.
            *("--system-prompt-snapshot", "off"),
            *turn.options(model="--model", resume="--resume"),
        ]
        return Launch(argv, turn.chat_prompt)

    def read_result(self, output: Path) -> Result:
        return read_turn(output, _advance)

    def read_signal(self, payload: bytes) -> Signal | None:
        event = parse_event(payload)
        hook = text_at(event, "hook_event_name")
        if hook not in _HOOKS:
            return None
        if hook == "Stop" and event.get("background_tasks"):
            return Signal("working", "background tasks")
        state, detail = _HOOKS[hook]
        return Signal(state, brief(text_at(event, detail)))


def _settings(turn: Turn) -> dict[str, object]:
    hook = {"type": "command", "command": shlex.join(turn.hook), "timeout": _HOOK_TIMEOUT_SECONDS}
    commands = [_literal(command) for command in allowed_commands(turn)]
    return {
        "permissions": {"allow": [f"Bash({command}{more})" for command in commands for more in ("", " *")]},
        # Read only where the user has turned the sandbox on. Linux cannot allow one socket alone, and
        # allowing them all is for the user to choose.
        "sandbox": {
            "network": {"allowUnixSockets": [str(turn.socket)]},
            "filesystem": {"allowWrite": [spool_path(str(turn.home))]},
        },
        "hooks": {name: [{"hooks": [hook]}] for name in _HOOKS},
    }


def _literal(command: str) -> str:
    return re.sub(r"[\\()*]", r"\\\g<0>", command)


def _advance(result: Result, event: Event) -> Result:
    match event:
        # A failed resume names the conversation in its result too, but has no `init`.
        case {"type": "system", "subtype": "init"}:
            return Result(conversation_at(event, "session_id"))
        case {"type": "result", "is_error": True, "errors": [str(error), *_]}:
            return result._replace(error=error)
        case {"type": "result", "is_error": True}:
            return result._replace(error=text_at(event, "result") or text_at(event, "subtype"))
        case {"type": "result"}:
            return result._replace(error="")
    return result
