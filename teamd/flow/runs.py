"""A run: one subject's position in a graph, and its variables."""

from dataclasses import dataclass
from typing import Any

import msgspec

from teamd.config.projects import Project
from teamd.flow.graph import Graph, load_graph
from teamd.store.events import to_json


@dataclass
class Run:
    project: Project
    id: int
    graph: Graph
    subject: int
    """The number of the item, the round or whatever else this is the life of."""
    state: str
    entry: int
    """Counts the states entered, so that what belongs to an earlier visit can be told from this one's."""
    vars: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.vars[name] if name in self.vars else self.graph.vars[name]

    def save(self) -> None:
        self.project.store.run(
            "UPDATE runs SET state = ?, entry = ?, vars = ? WHERE id = ?",
            *(self.state, self.entry, to_json(self.vars), self.id),
        )

    def assign(self, **values: Any) -> None:
        self.vars.update(values)
        self.save()

    def emit(self, kind: str, **data: Any) -> None:
        data[self.graph.name] = self.subject
        self.project.emit(kind, **data)


def create(project: Project, graph: Graph, subject: int, vars: dict[str, Any]) -> Run:
    id = project.store.run(
        "INSERT INTO runs (project, workflow, subject, state, entry, vars) VALUES (?, ?, ?, ?, 0, ?)",
        *(project.id, graph.name, subject, graph.start, to_json(vars)),
    )
    return Run(project, id, graph, subject, graph.start, 0, vars)


def load(project: Project, id: int) -> Run:
    workflow, subject, state, entry, vars = project.store.row(
        "SELECT workflow, subject, state, entry, vars FROM runs WHERE id = ?", id
    )
    return Run(project, id, load_graph(workflow), subject, state, entry, msgspec.json.decode(vars))
