"""Codex CLI, through `codex exec`.

Codex does not judge commands by name. Any command runs, in a sandbox that can write to the worktree,
the repository's git folder and the daemon's spool, and can reach Unix sockets but no network.
"""

import os
import sys
from pathlib import Path

from teamd.seats.harnesses.base import Harness, Launch, Result, Turn
from teamd.seats.harnesses.output import Event, conversation_at, parse_event, read_turn, text_at
from teamd.seats.harnesses.toml import toml
from teamproto.places import spool_path

_PROFILE = "teamd-seat"


class CodexHarness(Harness):
    program = "codex"

    def launch(self, turn: Turn) -> Launch:
        settings = {
            "approval_policy": "never",
            "default_permissions": _PROFILE,
            f"permissions.{_PROFILE}": _permissions(turn),
            # The proxy lets through only the domains that the profile names, and it names none.
            "features.network_proxy": True,
            # A login shell may reset PATH, and lose teamctl.
            "allow_login_shell": False,
        }
        argv = [self.program, "exec", "--json", *turn.options(model="--model")]
        argv += [f"--config={key}={toml(value)}" for key, value in settings.items()]
        if turn.conversation:
            argv += ["resume", turn.conversation]
        # `developer_instructions` would displace the user's own, and is ignored on resuming.
        return Launch([*argv, "-"], f"<role>\n{turn.rules}\n</role>\n\n{turn.prompt}")

    def read_result(self, output: Path) -> Result:
        return read_turn(output, _advance)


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


def _permissions(turn: Turn) -> dict[str, object]:
    spool = Path(spool_path(str(turn.home)))
    writable = [turn.git_dir, _own_git_dir(turn.worktree), spool]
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


def _own_git_dir(worktree: Path) -> Path:
    """The folder with a linked worktree's index and HEAD, which Codex protects unless it is named."""
    link = os.fsdecode((worktree / ".git").read_bytes())
    return (worktree / link.removeprefix("gitdir: ").rstrip("\n")).resolve()
