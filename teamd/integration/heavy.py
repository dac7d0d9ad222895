"""Heavy slots: how many full suites may run at once on this machine, over all projects."""

import trio

from teamd.config.projects import Project

_slots = trio.CapacityLimiter(1)


def slot(project: Project) -> trio.CapacityLimiter:
    """The project that asks for the fewest decides."""
    teams = [each.team for each in project.all_projects() if each.agreed_team and each.git_dir.exists()]
    _slots.total_tokens = min((team.settings["heavy_slots"] for team in teams), default=1)
    return _slots
