"""What `init` and `prove` tell the person who ran them."""

from collections.abc import Sequence

from teamd.config.team import TEAM_FILE
from teamd.onboarding.init import Written
from teamd.onboarding.prove import Proof, describe
from teamproto.text import one_line, table

MAX_NAMES = 10


def findings(written: Written) -> str:
    sections = {
        "trunk": [written.trunk],
        "found": [", ".join(written.stacks) or "no known kind of project"],
        "setup": [describe(command) for command in written.setup] or ["none"],
        "check": [describe(command) for command in written.checks] or ["none"],
        "agents": [", ".join(written.agents) or "none"],
        "seats": table([[seat.name, seat.harness, f"({seat.lab})"] for seat in written.seats]).split("\n"),
    }
    rows = [
        ["" if number else label, line]
        for label, lines in sections.items()
        for number, line in enumerate(lines)
    ]
    return "\n\n".join([f"Wrote {TEAM_FILE}.", table(rows, "  "), *map(one_line, written.notes)])


def next_steps(is_proved: bool) -> str:
    rows = [
        ["teamctl prove", "# runs the set-up and the checks in a fresh worktree"],
        ['teamctl item add "..."', "# what you want built"],
        ["teamctl round start", "# at a terminal, offers to agree to the team file"],
    ]
    return f"Next:\n{table(rows[1:] if is_proved else rows, '  ')}"


def verdict(proof: Proof) -> str:
    lines = [f"The set-up and the checks pass in a fresh worktree of {proof.trunk}."]
    if proof.untracked or proof.modified:
        lines.append("Warning: they leave it dirty, and a seat's `done` is refused while its worktree is.")
    if proof.untracked:
        lines.append(f"  Add to .gitignore on {proof.trunk}, or commit: {_some(proof.untracked)}")
    if proof.modified:
        lines.append(f"  Stop tracking, or stop the commands from changing: {_some(proof.modified)}")
    return "\n".join(lines)


def _some(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - MAX_NAMES} more" if len(paths) > MAX_NAMES else ""
    return one_line(", ".join(paths[:MAX_NAMES])) + more
