"""Each worktree's own number and ports, so that two never share a database or a port."""

from functools import partial
from pathlib import Path
from string import Template

from teamd.config.projects import Project
from teamd.integration import editable

FIRST_PORT = 20_000
PORTS_EACH = 10
SLOTS_WITH_PORTS = 1200
"""They end below 32768, where Linux begins to hand out ports by itself."""


async def variables(project: Project, worktree: str) -> dict[str, str]:
    """With the team's `env:`, in which these and any other variable may be named."""
    store, query = project.store, "SELECT id FROM slots WHERE project = ? AND worktree = ?"
    insert = "INSERT INTO slots (project, worktree) VALUES (?, ?)"
    slot = store.value(query, project.id, worktree) or await store.write(
        partial(store.run, insert, project.id, worktree)
    )
    port = FIRST_PORT + PORTS_EACH * (slot % SLOTS_WITH_PORTS)
    found = {"TEAMD_SLOT": str(slot), "TEAMD_PORT": str(port)}
    found |= {f"TEAMD_PORT_{offset}": str(port + offset) for offset in range(1, PORTS_EACH)}
    found["TEAMD_WORKTREE"] = str(project.folder / "worktrees" / worktree)
    found |= editable.python_path(project.environment, project.root, Path(found["TEAMD_WORKTREE"]))
    for name, value in project.team.env.items():
        found[name] = Template(value).safe_substitute(project.environment | found)
    return found
