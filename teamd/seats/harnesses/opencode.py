"""OpenCode, through `opencode run` or its TUI. It has no hooks, so a plugin, `opencode.mjs`, runs them.

OpenCode allows every command by default, and the last rule that matches wins. Configuration given for
one run comes last, and would override the user's own denials. So the plugin also slips the seat's rules
in between the user's catch-all and their specific rules.
"""

import json
from pathlib import Path

from teamd.seats.harnesses.allowed import (
    OUTSIDE_REDIRECTION,
    OUTSIDE_REDIRECTION_ADVICE,
    TEXT_TOOLS,
    allowed_commands,
    rules_with_limits,
)
from teamd.seats.harnesses.base import (
    INTERRUPTED,
    Activity,
    Harness,
    Launch,
    Moment,
    Reply,
    Result,
    Signal,
    Turn,
    Usage,
)
from teamd.seats.harnesses.output import Event, brief, conversation_at, parse_event, read_turn, text_at

_PLUGIN = Path(__file__).with_suffix(".mjs")
_INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"
# This rule denies the shell until the plugin removes it, so a plugin that fails to load opens nothing.
_LOCK = "bash*"

_EVENTS: dict[str, tuple[Activity | None, Moment | None]] = {
    "start": (None, None),
    "prompt": ("working", None),
    "busy": ("working", None),
    "before-tool": ("working", "before-tool"),
    "after-tool": ("working", "after-tool"),
    "dialog": ("dialog", None),
    "retry": ("retrying", None),
    "forgot": (None, "forgot"),
    "end": ("idle", "turn-end"),
}


class OpenCodeHarness(Harness):
    program = "opencode"
    install = "npm install -g opencode-ai"
    login = "opencode auth login"
    listens = True

    def launch(self, turn: Turn) -> Launch:
        environment = _environment(turn)
        if not turn.interactive:
            argv = [
                *(self.program, "run", "--format=json", "--agent=build", f"--dir={turn.worktree}"),
                f"--title={_title(turn)}",
                *turn.options(model="--model", resume="--session"),
            ]
            return Launch(argv, turn.prompt, environment)
        # The plugin sets the model, because the TUI's `--model` becomes the user's own default.
        argv = [self.program, "--agent=build", *turn.options(resume="--session")]
        if turn.prompt and not turn.conversation:
            # Without the space, a last word that starts with `@` opens a menu and is never sent.
            argv.append(f"--prompt={turn.chat_prompt} ")
        return Launch(argv, environment=environment)

    def read_result(self, output: Path) -> Result:
        return read_turn(output, _advance)

    def read_usage(self, transcript: Path) -> Usage | None:
        return read_turn(transcript, _advance).usage

    def read_signal(self, payload: bytes) -> Signal | None:
        event = parse_event(payload)
        name = text_at(event, "event")
        if name not in _EVENTS:
            return None
        state, moment = _EVENTS[name]
        detail = text_at(event, "tool") or text_at(event, "detail")
        if name == "end":
            state, detail = _ending(event)
            moment = moment if event.get("continuable") else None
        if event.get("subagent"):
            # Its commands are the seat's, but a note in its results would never reach the seat.
            state, moment = None, moment if moment == "before-tool" else None
        return Signal(
            state,
            brief(detail),
            moment,
            text_at(event, "command"),
            text_at(event, "prompt"),
            conversation_at(event, "sessionID"),
            text_at(event, "transcript"),
        )

    def reply(self, moment: Moment, text: str) -> Reply:
        return Reply(text)


def _title(turn: Turn) -> str:
    """Given a title, OpenCode spends no request on making one up."""
    return f"teamd: {turn.seat.name}"


def _environment(turn: Turn) -> dict[str, str]:
    # A file, because OpenCode expands `{env:...}` and `{file:...}` anywhere in its configuration.
    seat = {
        "interactive": turn.interactive,
        "conversation": turn.conversation,
        # The TUI ignores `--prompt` when it resumes.
        "prompt": turn.prompt if turn.interactive and turn.conversation else "",
        "title": _title(turn),
        "model": turn.seat.model,
        "rules": str(turn.write("rules.md", rules_with_limits(turn))),
        "hook": turn.hook,
        "listener": turn.listener,
        "transcripts": str(turn.folder / "transcripts"),
        "bypass": turn.seat.bypass,
        "lock": _LOCK,
        # No pattern can spell a literal star. `?` is the narrowest that matches one.
        "commands": [f"{each.replace('*', '?')} *" for each in (*allowed_commands(turn), *TEXT_TOOLS)],
        "redirection": OUTSIDE_REDIRECTION,
        "advice": OUTSIDE_REDIRECTION_ADVICE,
    }
    users_config = turn.environment.get(_INLINE_CONFIG, "")
    config = parse_event(users_config)
    config["plugin"] = [*config.get("plugin", []), _PLUGIN.as_uri()]
    theirs = config.get("permission", {})
    config["permission"] = {**({"*": theirs} if isinstance(theirs, str) else theirs), _LOCK: "deny"}
    return {
        _INLINE_CONFIG: json.dumps(config),
        "TEAMD_OPENCODE_USERS_CONFIG": users_config,
        "TEAMD_OPENCODE_SEAT": str(turn.write("opencode-seat.json", json.dumps(seat, indent=2))),
        # The offer of an update is a dialog.
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
    }


def _ending(event: Event) -> tuple[Activity, str]:
    error = text_at(event, "error", "name")
    if error == "MessageAbortedError":
        return "idle", INTERRUPTED
    if not error:
        return "background" if event.get("background") else "idle", ""
    spent = _number_at(event, "error", "data", "statusCode") == 429
    return "limit" if spent else "error", _error_text(event)


def _error_text(event: Event) -> str:
    return text_at(event, "error", "data", "message") or text_at(event, "error", "name")


def _advance(result: Result, event: Event) -> Result:
    usage = _add_step(result.usage, event["part"]) if _is_counted_step(event) else result.usage
    # Every event names the conversation, and only an error that comes last has ended the turn.
    return Result(conversation_at(event, "sessionID") or result.conversation, _error_text(event), usage)


def _is_counted_step(event: Event) -> bool:
    return event.get("type") == "step_finish" and isinstance(event.get("part"), dict)


def _add_step(usage: Usage | None, step: Event) -> Usage:
    def tokens(*keys: str) -> int:
        return int(_number_at(step, "tokens", *keys))

    usage = usage or Usage()
    return Usage(
        usage.input + tokens("input") + tokens("cache", "read") + tokens("cache", "write"),
        usage.output + tokens("output") + tokens("reasoning"),
        # It says 0 for a model whose price it does not know.
        (usage.cost or 0) + _number_at(step, "cost") or None,
    )


def _number_at(value: object, *keys: str) -> float:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, int | float) and 0 <= value < 2**53 else 0
