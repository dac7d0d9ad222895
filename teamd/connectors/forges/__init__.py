"""Forges, by the `kind` that the team file gives. Making one costs nothing, and it holds nothing open."""

from teamd.connectors.forges.base import Forge
from teamd.connectors.forges.gitea import Gitea
from teamd.connectors.forges.github import GitHub

FORGES: dict[str, type[Forge]] = {"gitea": Gitea, "github": GitHub}
