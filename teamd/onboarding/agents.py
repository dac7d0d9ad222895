"""Finding the agent CLIs, and seating them. No CLI is run: starting one may update it or open a login."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from teamd.config.team import Seat, lab_of
from teamd.onboarding.tree import parsed

CLIS = ("claude", "codex", "gemini", "opencode")
"""Each is both a program and a harness. The first one found builds, and the next lab reviews."""
LEAST_BUILDERS = 2

# Strings come first and are kept, so that the // of a URL is no comment.
_STRING = r'("(?:\\.|[^"\\])*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")


class Agent(NamedTuple):
    harness: str
    lab: str | None
    model: str | None = None


class Staff(NamedTuple):
    seats: list[Seat]
    notes: list[str]

    @property
    def is_one_lab(self) -> bool:
        return len({seat.lab for seat in self.seats}) == 1


def find_agents(root: Path, environment: Mapping[str, str]) -> list[Agent]:
    agents = []
    for cli in CLIS:
        if shutil.which(cli, path=environment.get("PATH")):
            model = _opencode_model(root, environment) if cli == "opencode" else None
            agents.append(Agent(cli, lab_of(cli, model), model))
    return agents


def staff(agents: list[Agent]) -> Staff:
    """A team in which one lab only reviews, so that it may review every commit."""
    by_lab: dict[str, Agent] = {}
    for agent in agents:
        if agent.lab:
            by_lab.setdefault(agent.lab, agent)
    if not by_lab:
        by_lab = {"unknown": agents[0]} if agents else {"human": Agent("manual", None)}

    labs = list(by_lab)
    reviewing = labs.pop(1) if len(labs) > 1 else labs[0]
    building = labs if len(labs) >= LEAST_BUILDERS else labs * LEAST_BUILDERS
    places = [(f"builder-{number}", "builder", lab) for number, lab in enumerate(building, 1)]
    seats = [
        Seat(name, role, by_lab[lab].harness, lab, by_lab[lab].model)
        for name, role, lab in [*places, ("reviewer", "reviewer", reviewing)]
    ]

    notes = [
        f"{agent.harness} has no seat: "
        + (f"its lab, {agent.lab}, is seated already." if agent.lab else "its model's lab is unknown.")
        for agent in agents
        if agent not in by_lab.values()
    ]
    if not agents:
        notes.append(
            f"No agent CLI ({', '.join(CLIS)}) is on PATH, so the seats are manual, with review-labs: 0. "
            "You work one with `teamctl seat exec builder-1 -- teamctl next`. "
            "To add agents, install a CLI and run: teamctl init --force"
        )
    elif len(by_lab) == 1:
        notes.append(
            "The team is of one lab, so the file says review-labs: 0. "
            "A separate seat still reviews, but it is not from another lab."
        )
    return Staff(seats, notes)


def _opencode_model(root: Path, environment: Mapping[str, str]) -> str | None:
    for text in _opencode_configs(root, environment):
        plain = _TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))
        model = parsed(json.loads, plain).get("model")
        if isinstance(model, str) and model.strip():
            # OpenCode fills in {env:NAME} and {file:PATH} itself, so such a model is not known here.
            return model if model.isprintable() and "{" not in model else None
    return None


def _opencode_configs(root: Path, environment: Mapping[str, str]) -> Iterator[str]:
    """OpenCode's configurations, the one that wins first."""
    yield environment.get("OPENCODE_CONFIG_CONTENT", "")
    home = Path(environment.get("HOME") or Path.home())
    user = Path(environment.get("XDG_CONFIG_HOME") or home / ".config") / "opencode"
    names = ("opencode.jsonc", "opencode.json")
    custom = [Path(path)] if (path := environment.get("OPENCODE_CONFIG")) else []
    for file in (*(root / name for name in names), *custom, *(user / name for name in names)):
        with suppress(OSError):
            yield file.read_text(encoding="utf-8-sig", errors="replace")
