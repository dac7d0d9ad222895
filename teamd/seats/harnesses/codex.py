"""Codex CLI: its TUI, or `codex exec`.

Codex does not judge commands by name. Any command runs, in a sandbox that can write to the worktree,
the repository's git folder and the daemon's spool, and can reach Unix sockets but no network. A dialog
is the model asking to leave that sandbox.

There is no `push`. `codex queue` is polled for every ten seconds, holds its message back after an
interrupt, and keeps it for the next launch, where it would follow the daemon's second attempt as a double.
"""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

from teamd.config.repository import linked_git_dir
from teamd.seats.harnesses import codex_hooks, codex_transcript
from teamd.seats.harnesses.base import Harness, Launch, Moment, Reply, Result, Signal, Turn, Usage
from teamd.seats.harnesses.output import Event, conversation_at, parse_event, read_turn, text_at
from teamd.seats.harnesses.toml import toml
from teamproto.places import spool_path

_PROFILE = "teamd-seat"
_TERMINAL_SETTINGS = {
    # Each of these would stop at a question.
    "check_for_update_on_startup": False,
    "notice.hide_rate_limit_model_nudge": True,
    "tui.resume_cwd": "current",
    # Codex counts the tips that it has shown in the user's config.toml.
    "tui.show_tooltips": False,
    # An idle seat makes no requests.
    "tui.auto_recap": False,
    # Typed text is text, and Enter submits it however soon it follows.
    "tui.vim_mode_default": False,
    "tui.disable_paste_burst": True,
    # The screen patterns read these. By default both hold the model's words, and the status line can wrap.
    "tui.status_line": ["model-with-reasoning", "context-remaining"],
    "tui.terminal_title": ["activity", "run-state"],
}
# `exec` reports the usage of the whole conversation, and none for a turn that fails. The turn's own is in
# the transcript, so the log opens with a line that says where transcripts are.
_SAY_FIRST = ["sh", "-c", 'printf "%s\\n" "$0"; exec "$@"']
_TRANSCRIPTS = "teamd.transcripts"


class CodexHarness(Harness):
    program = "codex"
    install = "npm install -g @openai/codex"
    login = "codex login"

    def launch(self, turn: Turn) -> Launch:
        settings = _limits(turn) | codex_hooks.settings(turn)
        # A login shell may reset PATH, and lose teamctl.
        settings["allow_login_shell"] = False
        if turn.interactive:
            settings |= _TERMINAL_SETTINGS
        options = turn.options(model="--model")
        options += [f"--config={key}={toml(value)}" for key, value in settings.items()]
        resume = ["resume", turn.conversation] if turn.conversation else []
        if turn.interactive:
            prompt = ["--", turn.chat_prompt] if turn.prompt else []
            # In the shared daemon, a seat's hooks and commands would run with another seat's identity.
            return Launch([self.program, *resume, "--no-daemon", *options, *prompt])
        opening = json.dumps({"type": _TRANSCRIPTS, "path": str(_codex_home(turn) / "sessions")})
        # No hook carries the role here, because `exec` skips in silence one that it does not trust.
        # `developer_instructions` would displace the user's own, and is ignored on resuming.
        return Launch(
            [*_SAY_FIRST, opening, self.program, "exec", "--json", *options, *resume, "-"],
            f"<role>\n{turn.rules}\n</role>\n\n{turn.prompt}",
        )

    def read_result(self, output: Path) -> Result:
        events: dict[str, Event] = {}

        def advance(result: Result, event: Event) -> Result:
            if event.get("type") in (_TRANSCRIPTS, "turn.started"):
                events[event["type"]] = event
            return _advance(result, event)

        result = read_turn(output, advance)
        folder = text_at(events, _TRANSCRIPTS, "path")
        if not (result.conversation and folder and "turn.started" in events):
            return result
        transcript = codex_transcript.find(Path(folder), result.conversation)
        return result._replace(usage=codex_transcript.last_turns_usage(transcript) if transcript else None)

    def read_signal(self, payload: bytes) -> Signal | None:
        return codex_hooks.signal_of(parse_event(payload))

    def reply(self, moment: Moment, text: str) -> Reply | None:
        return codex_hooks.reply_at(moment, text)

    def read_usage(self, transcript: Path) -> Usage | None:
        return codex_transcript.total_usage(transcript)

    def overriding_key(self, environment: Mapping[str, str]) -> str | None:
        # A login outranks OPENAI_API_KEY.
        return "CODEX_API_KEY" if environment.get("CODEX_API_KEY") else None


def _codex_home(turn: Turn) -> Path:
    default = Path(turn.environment.get("HOME") or Path.home(), ".codex")
    return turn.worktree / (turn.environment.get("CODEX_HOME") or default)


def _advance(result: Result, event: Event) -> Result:
    match event.get("type"):
        case "thread.started":
            return Result(conversation_at(event, "thread_id"))
        case "error" | "turn.failed":
            message = text_at(event, "message") or text_at(event, "error", "message")
            # The message may be the API's whole JSON reply.
            return result._replace(error=text_at(parse_event(message), "error", "message") or message)
        # Retries are reported as errors.
        case "turn.completed":
            return result._replace(error="")
    return result


def _limits(turn: Turn) -> dict[str, object]:
    if turn.seat.bypass:
        return {"approval_policy": "never", "default_permissions": ":danger-full-access"}
    return {
        "approval_policy": "on-request" if turn.interactive else "never",
        "default_permissions": _PROFILE,
        f"permissions.{_PROFILE}": _permissions(turn),
        # The proxy lets through only the domains that the profile names, and it names none.
        "features.network_proxy": True,
    }


def _permissions(turn: Turn) -> dict[str, object]:
    spool = Path(spool_path(str(turn.home)))
    # Codex protects the folder with a linked worktree's index and HEAD unless it is named.
    writable = [turn.git_dir, (linked_git_dir(turn.worktree) or turn.git_dir).resolve(), spool]
    # These name programs that git would later run outside the sandbox.
    protected = [turn.git_dir / "config", turn.git_dir / "hooks"]
    return {
        "extends": ":workspace",
        "filesystem": {str(path): "write" for path in writable} | {str(path): "read" for path in protected},
        "network": {
            "enabled": True,
            "unix_sockets": {str(turn.socket): "allow"},
            # On Linux the sandbox cannot tell one socket from another.
            "dangerously_allow_all_unix_sockets": sys.platform == "linux",
        },
    }
