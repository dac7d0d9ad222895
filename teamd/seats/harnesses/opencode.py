"""OpenCode, through `opencode run`.

OpenCode allows every command by default, and the last rule that matches wins. Configuration given for
one run comes last, and would override the user's own denials. So a small plugin slips the seat's rules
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
from teamd.seats.harnesses.base import Harness, Launch, Result, Turn
from teamd.seats.harnesses.output import Event, conversation_at, parse_event, read_turn, text_at

_INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"

_PLUGIN = """
function layer(theirs, fallback, allowed) {
  if (theirs === "deny") return theirs
  const { "*": rest = fallback, ...specific } = typeof theirs === "string" ? { "*": theirs } : (theirs ?? {})
  const ours = allowed.filter((pattern) => !(pattern in specific)).map((pattern) => [pattern, "allow"])
  return { "*": rest, ...Object.fromEntries(ours), ...specific }
}

export const teamd = async () => ({
  async config(config) {
    const { [seat.lock]: _, bash, edit, ...others } = config.permission
    config.permission = {
      ...others,
      bash: layer(bash, others["*"] ?? "ask", seat.commands),
      edit: layer(edit, "allow", ["*"]),
    }
    config.instructions = [...(config.instructions ?? []), seat.rules]
    // Or the first refusal ends the turn.
    config.experimental = { ...config.experimental, continue_loop_on_deny: true }
  },
  async "tool.execute.before"({ tool }, { args }) {
    if (tool === "bash" && new RegExp(`^"${seat.redirection}`).test(JSON.stringify(args.command)))
      throw new Error(seat.advice)
  },
})
"""
# This rule denies the shell until the plugin removes it, so a plugin that fails to load opens nothing.
_LOCK = "bash*"


class OpenCodeHarness(Harness):
    program = "opencode"

    def launch(self, turn: Turn) -> Launch:
        seat = {
            "lock": _LOCK,
            # No pattern can spell a literal star. `?` is the narrowest that matches one.
            "commands": [f"{each.replace('*', '?')} *" for each in (*allowed_commands(turn), *TEXT_TOOLS)],
            "redirection": OUTSIDE_REDIRECTION,
            "advice": OUTSIDE_REDIRECTION_ADVICE,
            "rules": str(turn.write("rules.md", rules_with_limits(turn))),
        }
        plugin = turn.write("opencode-plugin.mjs", f"const seat = {json.dumps(seat, indent=2)}\n{_PLUGIN}")
        config = parse_event(turn.environment.get(_INLINE_CONFIG, ""))
        config["plugin"] = [*config.get("plugin", []), plugin.as_uri()]
        theirs = config.get("permission", {})
        config["permission"] = {**({"*": theirs} if isinstance(theirs, str) else theirs), _LOCK: "deny"}
        argv = [
            *(self.program, "run", "--format=json", "--agent=build", f"--dir={turn.worktree}"),
            # Given a title, it spends no request on making one up.
            f"--title=teamd: {turn.seat.name}",
            *turn.options(model="--model", resume="--session"),
        ]
        return Launch(argv, turn.prompt, {_INLINE_CONFIG: json.dumps(config)})

    def read_result(self, output: Path) -> Result:
        return read_turn(output, _advance)


def _advance(result: Result, event: Event) -> Result:
    # Every event names the conversation, and only an error that comes last has ended the turn.
    error = text_at(event, "error", "data", "message") or text_at(event, "error", "name")
    return Result(conversation_at(event, "sessionID") or result.conversation, error)
