"""Each worktree's own number and ports, so that two never share a database or a port."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from string import Template

from teamd.config.projects import Project
from teamd.config.team import Team
from teamd.integration import editable

FIRST_PORT = 20_000
PORTS_EACH = 10
SLOTS_WITH_PORTS = 1200
"""They end below 32768, where Linux begins to hand out ports by itself."""


async def variables(project: Project, worktree: str) -> dict[str, str]:
    store, query = project.store, "SELECT id FROM slots WHERE project = ? AND worktree = ?"
    insert = partial(store.run, "INSERT INTO slots (project, worktree) VALUES (?, ?)", project.id, worktree)
    slot = store.value(query, project.id, worktree) or await store.write(insert)
    return of_slot(
        slot, project.team, project.environment, project.root, project.folder / "worktrees" / worktree
    )


def of_slot(
    slot: int, team: Team, inherited: Mapping[str, str], checkout: Path, worktree: Path
) -> dict[str, str]:
    """With the team's `env:`, in which these and any other variable may be named. Slot 0 is `prove`'s."""
    port = FIRST_PORT + PORTS_EACH * (slot % SLOTS_WITH_PORTS)
    found = {"TEAMD_SLOT": str(slot), "TEAMD_WORKTREE": str(worktree), "TEAMD_PORT": str(port)}
    found |= {f"TEAMD_PORT_{offset}": str(port + offset) for offset in range(1, PORTS_EACH)}
    found |= editable.python_path(inherited, checkout, worktree)
    for name, value in team.env.items():
        found[name] = Template(value).safe_substitute({**inherited, **found})
    return found
