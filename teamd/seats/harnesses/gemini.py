"""Gemini CLI.

A policy file allows edits and the seat's commands, at the lowest priority so that the user's own
policies outrank it. Whatever no policy allows raises a dialog, or headless is denied.

No hook fires while it is idle, on an interrupt, or while it retries or shows its menu for a spent quota.
"""

import json
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from teamd.seats.harnesses.allowed import (
    OUTSIDE_REDIRECTION,
    OUTSIDE_REDIRECTION_ADVICE,
    TEXT_TOOLS,
    allowed_commands,
    rules_with_limits,
)
from teamd.seats.harnesses.base import Harness, Launch, Moment, Reply, Result, Signal, Turn, Usage
from teamd.seats.harnesses.gemini_home import User, make_home, repository_of
from teamd.seats.harnesses.gemini_transcript import (
    SUBAGENT_TOOL,
    is_delegating,
    just_compacted,
    last_error,
    total_usage,
)
from teamd.seats.harnesses.output import (
    Event,
    amount,
    brief,
    conversation_at,
    parse_event,
    read_turn,
    text_at,
)
from teamd.seats.harnesses.toml import toml

_SETTINGS = {
    "hooksConfig": {"enabled": True},
    # In vim's normal mode, a typed line would be commands. An update would replace the other seats' program.
    "general": {"vimMode": False, "enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "ide": {"enabled": False, "hasSeenNudge": True},
    # With a terminal of its own, a command would wait for someone to type in it.
    "tools": {"shell": {"enableInteractiveShell": False}},
    # What the screen patterns rely on.
    "ui": {
        "hideWindowTitle": False,
        "dynamicWindowTitle": True,
        "hideFooter": False,
        "showCompatibilityWarnings": False,
        "useAlternateBuffer": False,
        "accessibility": {"screenReader": False},
    },
}

_LIMIT = re.compile(r"\b429\b|RESOURCE_EXHAUSTED|quota|rate limit|spend(?:ing)? cap", re.IGNORECASE)


class GeminiHarness(Harness):
    program = "gemini"
    install = "npm install -g @google/gemini-cli"
    login = "gemini"
    greets = True

    def launch(self, turn: Turn) -> Launch:
        user = User(turn.environment)
        role = _fenced(rules_with_limits(turn))
        environment = make_home(turn, user, {**_SETTINGS, "hooks": _hooks(turn)}, role)
        environment["GEMINI_CLI"] = ""  # In case teamd itself was started from Gemini's shell tool.
        # Gemini trusts by path, and does not know that the worktree belongs to the repository.
        trusted = user.trusts(repository_of(turn))
        if trusted:
            environment["GEMINI_CLI_TRUST_WORKSPACE"] = "true"

        argv = [self.program, *_permissions(turn, user), *turn.options(model="--model", resume="--resume")]
        if not turn.interactive:
            return Launch(
                [*argv, "--output-format=stream-json", "--skip-trust"], turn.chat_prompt, environment
            )
        # Gemini would send it before it has loaded the history, or from behind a question of trust or login.
        if turn.prompt and (turn.conversation or not trusted or not user.has_login):
            return Launch(argv, environment=environment, carries_prompt=False)
        prompt = [f"--prompt-interactive={turn.chat_prompt}"] if turn.prompt else []
        return Launch([*argv, *prompt], environment=environment)

    def read_result(self, output: Path) -> Result:
        return read_turn(output, _advance)

    def read_signal(self, payload: bytes) -> Signal | None:
        hook = parse_event(payload)
        signal = _signal(hook)
        if signal is None:
            return None
        return signal._replace(
            detail=brief(signal.detail),
            conversation=conversation_at(hook, "session_id"),
            transcript=text_at(hook, "transcript_path"),
        )

    def reply(self, moment: Moment, text: str) -> Reply | None:
        match moment:
            case "before-tool" | "turn-end":
                return Reply(json.dumps({"decision": "deny", "reason": text}))
            case "after-tool" | "forgot":
                return Reply(json.dumps({"hookSpecificOutput": {"additionalContext": text}}))
        return None

    def read_usage(self, transcript: Path) -> Usage | None:
        return total_usage(transcript)

    def overriding_key(self, environment: Mapping[str, str]) -> str | None:
        # A key does not outrank the way of logging in that the settings name.
        user = User(environment)
        by_google = environment.get("GOOGLE_GENAI_USE_GCA") == "true"
        by_key = user.login_method == "gemini-api-key" or not (user.login_method or by_google)
        logged_in = (user.folder / "oauth_creds.json").exists()
        return "GEMINI_API_KEY" if by_key and logged_in and environment.get("GEMINI_API_KEY") else None


def _signal(hook: Event) -> Signal | None:
    tool = text_at(hook, "tool_name")
    match hook.get("hook_event_name"):
        case "SessionStart":
            return Signal(None, moment="forgot" if hook.get("source") == "clear" else None)
        case "PreCompress" if hook.get("trigger") == "manual":
            return Signal(None, moment="forgot")
        case "BeforeAgent":
            prompt = text_at(hook, "prompt")
            return Signal("working", moment="forgot" if just_compacted(hook) else None, prompt=prompt)
        case "BeforeTool":
            command = text_at(hook, "tool_input", "command") if tool == "run_shell_command" else ""
            return Signal("working", tool, "before-tool", command)
        case "AfterTool" if _reaches_the_seat(hook):
            return Signal("working", tool, "forgot" if just_compacted(hook) else "after-tool")
        case "AfterTool":
            return Signal("working", tool)
        case "Notification" if hook.get("notification_type") == "ToolPermission":
            return Signal("dialog", text_at(hook, "details", "command") or text_at(hook, "details", "title"))
        case "AfterAgent":
            if error := last_error(hook):
                return Signal("limit" if _LIMIT.search(error) else "error", error)
            return Signal("idle", moment="turn-end")
    return None


def _reaches_the_seat(hook: Event) -> bool:
    """A note is lost with a result that failed or was interrupted, or that goes to a subagent."""
    match hook:
        case {"tool_response": {"error": dict()} | {"returnDisplay": "Command cancelled by user."}}:
            return False
    return hook.get("tool_name") == SUBAGENT_TOOL or not is_delegating(hook)


def _hooks(turn: Turn) -> Event:
    """Gemini ignores what a hook prints at `/clear` and `/compress`, so those wait for the next prompt."""
    hook, waiting = _quoted(*turn.hook), _quoted(str(turn.folder / "gemini-forgot.json"))
    send, put_off = f"exec {hook}", f"cat > {waiting}"
    catch_up = f"if [ -e {waiting} ]; then {hook} < {waiting}; rm {waiting}; fi"

    def on(matcher: str, command: str) -> Event:
        # Its shell tool sets GEMINI_CLI. A Gemini that the seat starts has these hooks, and is not the seat.
        guarded = f"((GEMINI_CLI)) && exit 0; {command}"
        return {"matcher": matcher, "hooks": [{"type": "command", "name": "teamd", "command": guarded}]}

    return {
        "SessionStart": [on("startup", send), on("resume", send), on("clear", put_off)],
        "PreCompress": [on("manual", put_off)],
        "BeforeAgent": [on("*", send), on("*", catch_up)],
        **{event: [on("*", send)] for event in ("BeforeTool", "Notification", "AfterTool", "AfterAgent")},
    }


def _quoted(*words: str) -> str:
    """Gemini expands `$NAME` in its settings, even inside quotes. It leaves `$'` alone."""
    return shlex.join(words).replace("$", "$''")


def _permissions(turn: Turn, user: User) -> list[str]:
    # `--policy` replaces what Gemini would load by itself.
    policies = [turn.worktree / path for path in user.paths("policyPaths")] or [user.folder / "policies"]
    if not turn.seat.bypass:
        policies.append(turn.write("gemini-policy.toml", _policy(turn)))
    mode = "yolo" if turn.seat.bypass else "default"
    return [f"--approval-mode={mode}", *(f"--policy={_listed(path, turn)}" for path in policies)]


def _advance(result: Result, event: Event) -> Result:
    match event:
        case {"type": "init"}:
            return Result(conversation_at(event, "session_id"))
        case {"type": "error", "severity": "error"}:
            return result._replace(error=text_at(event, "message"))
        case {"type": "result"}:
            error = text_at(event, "error", "message") or result.error
            return Result(
                result.conversation, "" if event.get("status") == "success" else error, _usage(event)
            )
    return result


def _usage(result: Event) -> Usage | None:
    stats = result.get("stats")
    if not isinstance(stats, dict):
        return None
    # Its `output_tokens` leaves out thinking.
    return Usage(
        int(amount(stats, "input_tokens")),
        max(0, int(amount(stats, "total_tokens")) - int(amount(stats, "input_tokens"))),
    )


def _fenced(rules: str) -> str:
    """Outside a code fence, Gemini takes `@word` for a file to import."""
    fence = "```" + max(re.findall("`+", rules), key=len, default="")
    return f"These are your standing instructions:\n\n{fence}\n{rules}\n{fence}\n"


def _policy(turn: Turn) -> str:
    allow = {"decision": "allow", "priority": 0}
    rules = [
        {"toolName": ["write_file", "replace"], **allow},
        {
            "toolName": "run_shell_command",
            "commandPrefix": [*allowed_commands(turn), *TEXT_TOOLS],
            # For here-documents. A substituted command must be allowed in its own right.
            "allowRedirection": True,
            "allowCommandSubstitution": True,
            **allow,
        },
        {
            "toolName": "run_shell_command",
            "commandRegex": OUTSIDE_REDIRECTION,
            "decision": "deny",
            "denyMessage": OUTSIDE_REDIRECTION_ADVICE,
            "priority": 1,
        },
    ]
    return f"rule = {toml(rules)}\n"


def _listed(path: Path, turn: Turn) -> str:
    """Gemini splits a list of paths at commas. A relative path leaves out any in the folders above."""
    return os.path.relpath(path.resolve(), turn.worktree.resolve())
