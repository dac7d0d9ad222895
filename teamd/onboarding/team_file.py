"""Writing the team file. The YAML library writes every value, so that any name is quoted as it needs."""

import io
import sys
from collections.abc import Sequence

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from teamd.config.team import Command, Seat, lab_of
from teamd.onboarding.agents import Staff
from teamd.onboarding.projects import Plan

_HEADER = "# Keep this file in git. A change takes effect after `teamctl agree`; `teamctl prove` tries it.\n"
_FORGE = "\n# The close pushes to origin, and merges there. Or: gitea, or none to keep it all local.\n"
_SETUP = "\n# Prepares each worktree, and runs again in every round.\n"
_CHECKS = "\n# Nothing reaches the trunk unless this passes.\n"
_NO_CHECKS = """
# No test command was found, so nothing is tested. Fill in yours, and remove the '# ':
# checks:
#   full: make test
"""
_ONE_LAB = "\n# One lab: another seat reviews. Remove this once a seat is from a second lab.\n"
_SEATS = "\n# Harnesses: claude, codex, gemini, opencode, command, manual. A seat may name its `model`.\n"


def render(project: str, trunk: str, forge: str, plan: Plan, staff: Staff) -> str:
    parts = [_HEADER, _yaml(project=project, trunk=trunk)]
    if forge != "none":
        parts += [_FORGE, _yaml(forge=forge)]
    if plan.setup:
        parts += [_SETUP, _yaml(setup=_commands(plan.setup))]
    parts += [_CHECKS, _yaml(checks={"full": _commands(plan.checks)})] if plan.checks else [_NO_CHECKS]
    if staff.is_one_lab:
        parts += [_ONE_LAB, _yaml(settings=_on_one_line({"review-labs": 0}))]
    parts += [_SEATS, _yaml(seats={seat.name: _seat(seat) for seat in staff.seats})]
    return "".join(parts)


def _commands(commands: Sequence[Command]) -> object:
    values = [
        each.run
        if each.dir == "."
        else _on_one_line({"run": each.run, "dir": each.dir, "paths": list(each.paths) or None})
        for each in commands
    ]
    return values[0] if len(values) == 1 and commands[0].dir == "." else values


def _seat(seat: Seat) -> object:
    lab = None if seat.lab == lab_of(seat.harness, seat.model) else seat.lab
    return _on_one_line({"role": seat.role, "harness": seat.harness, "model": seat.model, "lab": lab})


def _on_one_line(fields: dict[str, object]) -> CommentedMap:
    mapping = CommentedMap({key: value for key, value in fields.items() if value is not None})
    mapping.fa.set_flow_style()
    return mapping


def _yaml(**fields: object) -> str:
    yaml = YAML()
    yaml.width = sys.maxsize
    yaml.indent(sequence=4, offset=2)
    text = io.StringIO()
    yaml.dump(fields, text)
    return text.getvalue()
