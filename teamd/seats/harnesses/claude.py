"""Claude Code.

Edits inside the worktree are accepted, and the seat's commands are added to the user's own rules. Anything
else raises a dialog, or in print mode is denied. All of it is given for this run only, through `--settings`.
"""

import json
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from teamd.seats.harnesses import claude_usage
from teamd.seats.harnesses.allowed import allowed_commands, rules_with_limits
from teamd.seats.harnesses.base import Harness, Launch, Moment, Reply, Result, Signal, Turn, Usage
from teamd.seats.harnesses.output import Event, brief, conversation_at, parse_event, read_turn, text_at
from teamproto.places import spool_path

# PostToolBatch, unlike PostToolUse, also follows a tool that failed or was denied.
_HOOKS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolBatch"),
    *("Stop", "StopFailure"),
)
# Claude Code waits for each hook, so a stuck daemon must not cost it the default ten minutes.
_HOOK_TIMEOUT_SECONDS = 10
# A listener serves once, and an interrupted turn ends with no hook, so one starts with each prompt too.
_LISTENING_HOOKS = ("SessionStart", "UserPromptSubmit", "Stop")
# A listener is killed at its timeout. JavaScript's timers hold no more than 2**31 ms.
_LISTENER_TIMEOUT_SECONDS = 24 * 24 * 3600

# Claude Code presents a listener's text as a background event, which a model may ignore.
_WAKE_HEADING = "teamd has work for you. Do what follows now:"
_WAKE_RULE = (
    "teamd gives you tasks and messages through hooks: as hook feedback, or as a notification that starts"
    f' "{_WAKE_HEADING}". Act on them as you would on a prompt.'
)

_INTERACTIVE_SETTINGS = {
    # Or the left arrow moves the conversation to a process that outlives the seat.
    "disableAgentView": True,
    # In Vim's normal mode, a typed line would be commands.
    "editorMode": "normal",
    # The daemon resumes an account's seats itself, one after another.
    "autoContinueAtUsageLimit": False,
    # These cost model requests, for a reader who is not there.
    "promptSuggestionEnabled": False,
    "awaySummaryEnabled": False,
}
_ENVIRONMENT = {
    # No cap. By default, the ninth continuation in a row is dropped.
    "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "0",
    "CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY": "1",
}


class ClaudeHarness(Harness):
    program = "claude"
    install = "npm install -g @anthropic-ai/claude-code"
    login = "claude auth login"
    listens = True

    def launch(self, turn: Turn) -> Launch:
        rules = f"{rules_with_limits(turn)}\n\n{_WAKE_RULE}"
        argv = [
            self.program,
            *("--permission-mode", "bypassPermissions" if turn.seat.bypass else "acceptEdits"),
            *("--settings", str(turn.write("claude-settings.json", json.dumps(_settings(turn), indent=2)))),
            *("--append-system-prompt-file", str(turn.write("rules.md", rules))),
            # Or a resumed conversation keeps the role that it began with.
            *("--system-prompt-snapshot", "off"),
            *turn.options(model="--model", resume="--resume"),
        ]
        if turn.interactive:
            # Even after `--`, a bare word such as `update` would be a subcommand.
            first = ["--", f"{turn.chat_prompt}\n"] if turn.prompt else []
            return Launch([*argv, *first], environment=_ENVIRONMENT)
        argv += ["--print", "--output-format=stream-json", "--verbose"]
        return Launch(argv, turn.chat_prompt, _ENVIRONMENT)

    def read_result(self, output: Path) -> Result:
        return read_turn(output, _advance)

    def read_signal(self, payload: bytes) -> Signal | None:
        event = parse_event(payload)
        signal = _signal(event)
        if signal is None:
            return None
        if "agent_id" in event and signal.moment != "before-tool":
            # What is said here would reach the subagent and not the seat.
            signal = signal._replace(moment=None, prompt="")
            if signal.state not in ("working", "dialog"):
                signal = Signal(None)
        return signal._replace(
            conversation=conversation_at(event, "session_id"), transcript=text_at(event, "transcript_path")
        )

    def reply(self, moment: Moment, text: str) -> Reply:
        match moment:
            case "before-tool":
                return _hook_output("PreToolUse", permissionDecision="deny", permissionDecisionReason=text)
            case "after-tool":
                return _hook_output("PostToolBatch", additionalContext=text)
            case "forgot":
                return _hook_output("SessionStart", additionalContext=text)
            case "turn-end":
                return Reply(json.dumps({"decision": "block", "reason": text}))
            case "wake":
                return Reply(text, exit=2)

    def read_usage(self, transcript: Path) -> Usage | None:
        return claude_usage.of_conversation(transcript)

    def overriding_key(self, environment: Mapping[str, str]) -> str | None:
        key = next(filter(environment.get, ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")), None)
        return key if key and _is_logged_in(environment) else None


def _settings(turn: Turn) -> dict[str, object]:
    commands = [_literal(command) for command in allowed_commands(turn)]
    return {
        "permissions": {"allow": [f"Bash({command}{more})" for command in commands for more in ("", " *")]},
        # Read only where the user has turned the sandbox on. Linux cannot allow one socket alone, and
        # allowing them all is for the user to choose.
        "sandbox": {
            "network": {"allowUnixSockets": [str(turn.socket)]},
            "filesystem": {"allowWrite": [spool_path(str(turn.home))]},
        },
        "hooks": _hooks(turn),
        **(_INTERACTIVE_SETTINGS if turn.interactive else {}),
        # The owner has answered that question in the team file.
        **({"skipDangerousModePermissionPrompt": True} if turn.seat.bypass else {}),
    }


def _hooks(turn: Turn) -> dict[str, object]:
    hook = _command(turn.hook, _HOOK_TIMEOUT_SECONDS)
    listener = _command(turn.listener, _LISTENER_TIMEOUT_SECONDS) | {
        "asyncRewake": True,
        # By default the text is shown, to the person and to the model, as a hook's error.
        "rewakeSummary": "Message from teamd",
        "rewakeMessage": _WAKE_HEADING,
    }
    listening = _LISTENING_HOOKS if turn.interactive else ()
    return {name: [{"hooks": [hook, listener] if name in listening else [hook]}] for name in _HOOKS}


def _command(argv: list[str], timeout: int) -> dict[str, object]:
    # With no shell left in between, a listener can tell that Claude Code has gone.
    return {"type": "command", "command": f"exec {shlex.join(argv)}", "timeout": timeout}


def _literal(command: str) -> str:
    return re.sub(r"[\\()*]", r"\\\g<0>", command)


def _hook_output(hook: str, **fields: str) -> Reply:
    return Reply(json.dumps({"hookSpecificOutput": {"hookEventName": hook, **fields}}))


def _signal(event: Event) -> Signal | None:
    tool, command = brief(text_at(event, "tool_name")), text_at(event, "tool_input", "command")
    match event.get("hook_event_name"):
        case "SessionStart":
            return Signal(None, moment="forgot" if event.get("source") in ("compact", "clear") else None)
        case "UserPromptSubmit":
            return Signal("working", prompt=text_at(event, "prompt"))
        case "PreToolUse":
            return Signal("working", tool, "before-tool" if command else None, command)
        case "PermissionRequest":
            return Signal("dialog", brief(command) or tool)
        case "PostToolBatch":
            return Signal("working", moment="after-tool")
        case "Stop" if event.get("background_tasks"):
            return Signal("background", "background tasks", "turn-end")
        case "Stop":
            return Signal("idle", moment="turn-end")
        case "StopFailure":
            kind = text_at(event, "error")
            words = brief(text_at(event, "last_assistant_message") or kind)
            return Signal("limit" if kind in ("rate_limit", "billing_error") else "error", words)
    return None


def _advance(result: Result, event: Event) -> Result:
    if event.get("type") == "result":
        result = result._replace(usage=claude_usage.add_result(result.usage, event))
    match event:
        # A failed resume names the conversation in its result too, but has no `init`.
        case {"type": "system", "subtype": "init"}:
            return result._replace(conversation=conversation_at(event, "session_id"), error="")
        case {"type": "result", "is_error": True, "errors": [str(error), *_]}:
            return result._replace(error=error)
        case {"type": "result", "is_error": True}:
            return result._replace(error=text_at(event, "result") or text_at(event, "subtype"))
        case {"type": "result"}:
            return result._replace(error="")
    return result


def _is_logged_in(environment: Mapping[str, str]) -> bool:
    if environment.get("CLAUDE_CODE_OAUTH_TOKEN"):
        return True
    # The login itself may be in a keychain, but this file names its account.
    state = Path(environment.get("CLAUDE_CONFIG_DIR") or environment.get("HOME", ""), ".claude.json")
    try:
        return re.search(rb'"oauthAccount":\s*\{', state.read_bytes()) is not None
    except OSError:
        return False
