"""Gemini CLI, headless.

A policy file allows edits and the seat's commands, at the lowest priority so that the user's own
policies outrank it. Headless, whatever no policy allows is denied.
"""

import os
import re
from pathlib import Path

from teamd.seats.harnesses.allowed import (
    OUTSIDE_REDIRECTION,
    OUTSIDE_REDIRECTION_ADVICE,
    TEXT_TOOLS,
    allowed_commands,
    rules_with_limits,
)
from teamd.seats.harnesses.base import Harness, Launch, Result, Turn
from teamd.seats.harnesses.output import Event, conversation_at, parse_event, read_turn, text_at
from teamd.seats.harnesses.toml import toml

_STRING_OR_COMMENT = re.compile(rb'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


class GeminiHarness(Harness):
    program = "gemini"

    def launch(self, turn: Turn) -> Launch:
        policy = turn.write("gemini-policy.toml", _policy(turn))
        role = turn.write("gemini-role/GEMINI.md", _fenced(rules_with_limits(turn)))
        argv = [
            *(self.program, "--output-format=stream-json", "--approval-mode=default", "--skip-trust"),
            *(f"--policy={path}" for path in (*_users_policies(turn), _listed(policy, turn))),
            f"--include-directories={_listed(role.parent, turn)}",
            *turn.options(model="--model", resume="--resume"),
        ]
        return Launch(argv, turn.chat_prompt)

    def read_result(self, output: Path) -> Result:
        return read_turn(output, _advance)


def _advance(result: Result, event: Event) -> Result:
    match event:
        case {"type": "init"}:
            return Result(conversation_at(event, "session_id"))
        case {"type": "error", "severity": "error"}:
            return result._replace(error=text_at(event, "message"))
        case {"type": "result", "status": "success"}:
            return result._replace(error="")
        case {"type": "result"}:
            return result._replace(error=text_at(event, "error", "message") or result.error)
    return result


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


def _users_policies(turn: Turn) -> list[str]:
    """What Gemini would load if there were no `--policy`, which replaces it."""
    home = turn.environment.get("GEMINI_CLI_HOME") or turn.environment.get("HOME") or Path.home()
    folder = Path(home, ".gemini")
    try:
        settings = parse_event(_STRING_OR_COMMENT.sub(rb"\1", (folder / "settings.json").read_bytes()))
    except FileNotFoundError:
        settings = {}
    return settings.get("policyPaths") or [_listed(folder / "policies", turn)]


def _listed(path: Path, turn: Turn) -> str:
    """Gemini splits a list of paths at commas. A relative path leaves out any in the folders above."""
    return os.path.relpath(path.resolve(), turn.worktree.resolve())
